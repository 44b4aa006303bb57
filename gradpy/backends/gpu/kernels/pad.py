"""Launches padding."""

from __future__ import annotations

from functools import lru_cache

from gradpy.backends.array import Array
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan, make_plan, run_width
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core.layout import Layout
from gradpy.core.shapes import Shape

_LARGE = 2**16  # elements whose wide stores win back the time that they take to compile


def pad(gpu: Runtime, x: Array, before: Shape, how: str, value: float, out: Array) -> None:
    gpu.launch(_plan(gpu.limits, x.layout, before, how, out.layout), [x, out], [value])


@lru_cache(maxsize=CACHE_SIZE)
def _plan(limits: Limits, x: Layout, before: Shape, how: str, out: Layout) -> LaunchPlan:
    rank, params = len(before), dict[str, int]()
    for dim in range(rank):
        params |= {
            f"before{dim}": before[dim],
            f"size{dim}": x.shape[dim - rank],
            f"padded{dim}": out.shape[dim - rank],
        }
    width = run_width(limits, out, out.numel) if out.numel >= _LARGE else 1
    return make_plan(
        limits,
        "pad",
        [Operand("x", x), Operand("out", out, width, writable=True)],
        jobs=out.numel // width,
        constants={"rank": rank, "how": how},
        params=params,
        scalars={"value": "f32"},
    )
