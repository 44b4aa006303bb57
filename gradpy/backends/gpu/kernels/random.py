"""Launches the counter-based random number generator."""

from __future__ import annotations

from functools import lru_cache

from gradpy.backends.array import Array
from gradpy.backends.base import Distribution
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan, make_plan
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core.layout import Layout
from gradpy.core.shapes import ceil_div


def random(gpu: Runtime, distribution: Distribution, seed: int, draw: int, out: Array) -> None:
    gpu.launch(_plan(gpu.limits, distribution, out.layout), [out], [seed, draw])


@lru_cache(maxsize=CACHE_SIZE)
def _plan(limits: Limits, distribution: Distribution, out: Layout) -> LaunchPlan:
    # The last thread may write past the last element: a new buffer is padded to a multiple of 256 bytes.
    return make_plan(
        limits,
        "random",
        [Operand("out", out, 4, writable=True)],
        name=distribution,
        jobs=ceil_div(out.numel, 4),
        constants={"distribution": distribution},
        params={},
        scalars={"seed": "u64", "draw": "u64"},
    )
