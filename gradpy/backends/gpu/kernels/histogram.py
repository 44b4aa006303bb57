"""Launches counts of small integers: each tile's in fast memory, and then their sum."""

from __future__ import annotations

from functools import lru_cache

from gradpy.backends.array import Array
from gradpy.backends.gpu.kernels.reduce import reduce
from gradpy.backends.gpu.kernels.teams import team_plan, tile_length, words
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan, run_width
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core.layout import Layout
from gradpy.core.shapes import ceil_div

MOST_BINS = 4096  # fill the workgroup memory of a small GPU


def histogram(gpu: Runtime, x: Array, out: Array) -> None:
    counts = words(gpu, ceil_div(x.layout.numel, _tile(gpu.limits, x.layout)), out.layout.numel)
    gpu.launch(_plan(gpu.limits, x.layout, counts.layout), [x, counts])
    reduce(gpu, "sum", counts, (0,), out.reshaped((1, out.layout.numel)))


def _tile(limits: Limits, x: Layout) -> int:
    return tile_length(limits) * (3 if x.numel >= 2**21 else 1)


@lru_cache(maxsize=CACHE_SIZE)
def _plan(limits: Limits, x: Layout, counts: Layout) -> LaunchPlan:
    tiles, size = counts.shape
    return team_plan(
        limits,
        "histogram",
        [Operand("x", x, run_width(limits, x, x.numel, _tile(limits, x))), Operand("out", counts, writable=True)],
        teams=tiles,
        visits=min(_tile(limits, x), x.numel),
        bins=next(bins for bins in (256, 1024, MOST_BINS) if bins >= size),
        constants={},
        params={"length": x.numel, "tile": _tile(limits, x), "size": size},
    )
