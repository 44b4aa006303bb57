"""Launches a stable radix sort of (key, position) pairs, a byte at a time: count, scan, and move."""

from __future__ import annotations

from functools import lru_cache

from gradpy.backends.array import Array
from gradpy.backends.gpu.kernels.scan import scan
from gradpy.backends.gpu.kernels.teams import team_plan, tile_length, words
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core.layout import Layout
from gradpy.core.shapes import ceil_div


def sort_pairs(gpu: Runtime, pairs: Array, bits: int, out: Array | None = None) -> Array:
    """Sort the rows of int32 (rows, length, 2) pairs by the lowest `bits` of their keys, and overwrite them.

    Returns the sorted pairs, or else `out`, an int64 array that gets only the positions.
    """
    rows, length, _ = pairs.layout.shape
    shares = rows, 256 * ceil_div(length, tile_length(gpu.limits)), 1
    counts, ends, spare = words(gpu, *shares), words(gpu, *shares), gpu.empty(pairs.layout)
    for shift in range(0, bits, 8):
        moved = out if out and shift + 8 >= bits else spare
        gpu.launch(_plan(gpu.limits, pairs.layout, counts.layout), [pairs, counts], [shift])
        scan(gpu, "sum", counts, ends)
        gpu.launch(_plan(gpu.limits, pairs.layout, moved.layout, ends.layout), [pairs, moved, ends], [shift])
        pairs, spare = moved, pairs
    return pairs


@lru_cache(maxsize=CACHE_SIZE)
def _plan(limits: Limits, pairs: Layout, out: Layout, ends: Layout | None = None) -> LaunchPlan:
    rows, length, _ = pairs.shape
    tile = tile_length(limits)
    tiles = ceil_div(length, tile)
    operands = [Operand("pairs", pairs, 2), Operand("out", out, 2 if out == pairs else 1, writable=True)]
    return team_plan(
        limits,
        "sort_radix",
        operands + ([Operand("ends", ends)] if ends else []),
        teams=rows * tiles,
        visits=min(tile, length),
        bins=256,
        claimable=256 if ends else 0,
        constants={},
        params={"length": length, "tile": tile, "tiles": tiles},
        scalars={"shift": "u32"},
    )
