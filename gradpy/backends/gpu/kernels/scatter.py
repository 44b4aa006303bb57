"""Launches scatters."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from gradpy.backends.array import Array
from gradpy.backends.base import Lookup
from gradpy.backends.gpu.kernels.gather import lookup_axes, lookup_space, lookup_width
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan, make_plan
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core.layout import Layout
from gradpy.core.shapes import ceil_div

_WANTED_THREADS = 8192


def scatter(
    gpu: Runtime, target: Array, lookup: Lookup, indices: Sequence[Array], values: Array, accumulate: bool
) -> None:
    layouts = tuple(each.layout for each in indices)
    plan, starts = _scatter_plan(gpu.limits, target.layout, lookup, layouts, values.layout, accumulate)
    for start in starts:
        gpu.launch(plan, [target, values, *indices], [start])


@lru_cache(maxsize=CACHE_SIZE)
def _scatter_plan(
    limits: Limits, target: Layout, lookup: Lookup, indices: tuple[Layout, ...], values: Layout, accumulate: bool
) -> tuple[LaunchPlan, range]:
    """Also returns where each launch starts among the indices.

    Only elements that differ in the indexed dimensions alone can meet. One thread visits those in order,
    so sums need no float atomics and come out the same on every run.
    """
    if not accumulate:
        target, values = target.as_bits(), values.as_bits()
    indexed = [dim for dim, stride in enumerate(lookup.base.strides) if stride == 0]
    apart = lookup_space("apart", [d for d in range(len(values.shape)) if d not in indexed], lookup, indices, values)
    ordered = lookup_space("ordered", indexed, lookup, indices, values)
    width = lookup_width(limits, [apart, ordered], target, lookup, values)
    length = values.permute(indexed).numel
    rows = values.numel // max(length, 1) // width
    if accumulate or length <= limits.loop or target.dtype.itemsize < 4:  # racing writes of part of a word mix
        chunk, chunks, starts = limits.loop, 1, range(0, length, limits.loop)
    else:  # which of several equal indices wins an assignment is left open, as in PyTorch
        chunk, chunks, starts = 16, ceil_div(length, 16), range(1)
    # Hardware would idle while a few threads each waited for one element after another.
    idle = 0 if limits.software or chunks > 1 or length < 32 else min(_WANTED_THREADS // max(rows, 1), 1024)
    shares = 1 << max(idle.bit_length() - 1, 0)
    operands = [Operand("table", target, width, writable=True), Operand("values", values, width)]
    plan = make_plan(
        limits,
        "scatter",
        operands + [Operand(f"index{i}", each) for i, each in enumerate(indices)],
        jobs=rows * chunks * shares,
        constants={"indices": len(indices), "wrap": lookup.wrap, "accumulate": accumulate},
        params=lookup_axes(lookup) | {"rows": rows, "length": length, "chunk": chunk, "shares": shares},
        spaces=[apart, ordered],
        scalars={"start": "u32"},
        work=(128 + 8 * shares) * values.numel // max(len(starts), 1),
        steps=min(length, chunk),
        indices_of=lookup.op,
    )
    return plan, starts
