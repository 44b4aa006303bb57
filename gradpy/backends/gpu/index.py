"""Launches gathers and scatters."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from gradpy.backends.array import Array
from gradpy.backends.base import Lookup
from gradpy.backends.gpu.limits import Limits
from gradpy.backends.gpu.plan import CACHE_SIZE, Operand, Plan, Space, ceil_div, make_plan
from gradpy.backends.gpu.runtime import Runtime
from gradpy.core.layout import Layout

_WANTED_THREADS = 8192


def gather(gpu: Runtime, source: Array, lookup: Lookup, indices: Sequence[Array], out: Array) -> None:
    plan = _gather_plan(gpu.limits, source.layout, lookup, tuple(each.layout for each in indices), out.layout)
    gpu.launch(plan, [source, out, *indices])


def scatter(
    gpu: Runtime, target: Array, lookup: Lookup, indices: Sequence[Array], values: Array, accumulate: bool
) -> None:
    layouts = tuple(each.layout for each in indices)
    plan, starts = _scatter_plan(gpu.limits, target.layout, lookup, layouts, values.layout, accumulate)
    for start in starts:
        gpu.launch(plan, [target, values, *indices], [start])


def _space(name: str, dims: Sequence[int], lookup: Lookup, indices: Sequence[Layout], values: Layout) -> Space:
    layouts = {"table": lookup.base, "values": values} | {f"index{i}": each for i, each in enumerate(indices)}
    strides = {operand: each.permute(dims).strides for operand, each in layouts.items()}
    return Space.of(name, values.permute(dims).shape, **strides)


def _width(limits: Limits, spaces: Sequence[Space], table: Layout, lookup: Lookup, values: Layout) -> int:
    """Whole runs can move at once if the indices stay the same along the last dimension of `spaces[0]`."""
    space, *others = spaces
    if any(space.strides[f"index{i}"][-1] for i in range(len(lookup.axes))):
        return 1
    jumps = [stride for _, stride in lookup.axes]
    return min(
        space.width(limits, "table", table, *jumps, *(s for each in others for s in each.strides["table"])),
        space.width(limits, "values", values, *(s for each in others for s in each.strides["values"])),
    )


def _axes(lookup: Lookup) -> dict[str, int]:
    params: dict[str, int] = {}
    for i, (size, stride) in enumerate(lookup.axes):
        params |= {f"axis{i}_size": size, f"axis{i}_stride": stride}
    return params


@lru_cache(maxsize=CACHE_SIZE)
def _gather_plan(limits: Limits, source: Layout, lookup: Lookup, indices: tuple[Layout, ...], out: Layout) -> Plan:
    space = _space("space", range(len(out.shape)), lookup, indices, out)
    width = _width(limits, [space], source, lookup, out)
    operands = [Operand("table", source, width), Operand("values", out, width, writable=True)]
    return make_plan(
        limits,
        "gather",
        operands + [Operand(f"index{i}", each) for i, each in enumerate(indices)],
        jobs=out.numel // width,
        constants={"indices": len(indices), "wrap": lookup.wrap},
        params=_axes(lookup),
        spaces=[space],
        work=128 * out.numel,
        indices_of=lookup.op,
    )


@lru_cache(maxsize=CACHE_SIZE)
def _scatter_plan(
    limits: Limits, target: Layout, lookup: Lookup, indices: tuple[Layout, ...], values: Layout, accumulate: bool
) -> tuple[Plan, range]:
    """Also returns where each launch starts among the indices.

    Only elements that differ in the indexed dimensions alone can meet. One thread visits those in order,
    so sums need no float atomics and come out the same on every run.
    """
    indexed = [dim for dim, stride in enumerate(lookup.base.strides) if stride == 0]
    apart = _space("apart", [d for d in range(len(values.shape)) if d not in indexed], lookup, indices, values)
    ordered = _space("ordered", indexed, lookup, indices, values)
    width = _width(limits, [apart, ordered], target, lookup, values)
    length = values.permute(indexed).numel
    rows = values.numel // max(length, 1) // width
    if accumulate or length <= limits.loop or target.dtype.itemsize == 1:  # racing byte writes would mix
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
        params=_axes(lookup) | {"rows": rows, "length": length, "chunk": chunk, "shares": shares},
        spaces=[apart, ordered],
        scalars={"start": "u32"},
        work=128 * values.numel // max(len(starts), 1),
        indices_of=lookup.op,
    )
    return plan, starts
