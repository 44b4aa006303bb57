"""Launches scatters. There are no float atomics, so that sums come out the same on every run.

Only elements that differ in the indexed dimensions alone can meet. They are kept from racing in one of three ways:

- One thread visits them in order, if they are few or there are enough other dimensions to keep the adapter busy.
- Each chunk of them goes into its own copy of a small table. A processor's caches suit that, and it needs few threads.
- They are sorted by destination. See `segments.py`.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from gradpy.backends.array import Array
from gradpy.backends.base import COPY, Fold, Lookup
from gradpy.backends.gpu.kernels.gather import lookup_axes, lookup_space, lookup_width
from gradpy.backends.gpu.kernels.pointwise import pointwise
from gradpy.backends.gpu.kernels.segments import scatter_sorted
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan, make_plan, run_width
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core import dtypes
from gradpy.core.layout import Layout, contiguous
from gradpy.core.shapes import ceil_div

_WANTED_THREADS = 8192
_SOFTWARE_THREADS = 64  # the fewest for a large scatter
_SHORT = 256  # indices that are not worth sorting, however many rows of them there are
_SMALL = 2**18  # elements that take less time than the launches of a sort
_MOST_COPIES, _MOST_COPIED_BYTES = 256, 2**26


class _Walk(NamedTuple):
    plan: LaunchPlan
    starts: range  # of each launch among the indices
    copies: Layout | None  # of the table, if the walk writes to those


def scatter(
    gpu: Runtime,
    target: Array,
    lookup: Lookup,
    indices: Sequence[Array],
    values: Array,
    accumulate: bool,
    op: Fold = "sum",
) -> None:
    fold = op if accumulate else "assign"
    if not accumulate:
        target, values = (Array(each.storage, each.layout.as_bits()) for each in (target, values))
    walk = _walk(gpu.limits, fold, target.layout, lookup, tuple(each.layout for each in indices), values.layout)
    if not walk:
        return scatter_sorted(gpu, fold, target, lookup, indices, values)
    table = target
    if walk.copies:
        table, dtype = gpu.empty(walk.copies), target.layout.dtype
        target = Array(target.storage, Layout(dtype, walk.copies.shape[1:], (1,), target.layout.offset))
        # Adding -0.0 changes nothing, and nor does meeting an extreme twice.
        pointwise(gpu, COPY, dtype, [table], [dtypes.wrap_scalar(-0.0, dtype) if op == "sum" else target])
    for start in walk.starts:
        gpu.launch(walk.plan, [table, values, *indices], [start])
    if walk.copies:
        gpu.launch(_copies_plan(gpu.limits, op, target.layout, walk.copies), [target, table])


@lru_cache(maxsize=CACHE_SIZE)
def _walk(
    limits: Limits, op: str, target: Layout, lookup: Lookup, indices: tuple[Layout, ...], values: Layout
) -> _Walk | None:
    """How threads walk the indices as they come, unless those must be sorted."""
    indexed = [dim for dim, stride in enumerate(lookup.base.strides) if stride == 0]
    apart = lookup_space("apart", [d for d in range(len(values.shape)) if d not in indexed], lookup, indices, values)
    ordered = lookup_space("ordered", indexed, lookup, indices, values)
    width = lookup_width(limits, [apart, ordered], target, lookup, values)
    length = values.permute(indexed).numel
    rows = values.numel // max(length, 1) // width

    # Which of several equal indices wins a long assignment is left open, as in PyTorch. Parts of a word would mix.
    may_race = op == "assign" and target.dtype.itemsize >= 4
    in_subgroups = limits.software and width == 1 and op != "assign" and target.dtype.itemsize == 4 and length > _SHORT
    lanes = limits.subgroup if in_subgroups else 1
    chunk, chunks, copies = limits.loop * lanes, 1, None
    if may_race and (length > limits.loop or (length > _SHORT and not any(ordered.strides["values"]))):
        chunk = 16 if limits.software else 1
        chunks = ceil_div(length, chunk)
    elif values.numel and not _suits_one_walk(limits, rows * lanes, ceil_div(length, lanes), values.numel):
        chunks = _copy_count(limits, op, target, rows * lanes, length, values.numel)
        if not chunks:
            return None
        chunk = min(ceil_div(length, chunks) | 16, chunk)  # not a power of two: see `tile_length`
        copies = contiguous(target.dtype, (chunks, target.numel))
        width = min(width, run_width(limits, copies, target.numel))
        rows = values.numel // length // width
    starts = range(0, length, chunk * chunks)

    # Hardware would idle while a few threads each waited for one element after another.
    idle = 0 if limits.software or chunks > 1 or length < 32 else min(_WANTED_THREADS // max(rows, 1), 1024)
    shares = 1 << max(idle.bit_length() - 1, 0)
    operands = [Operand("table", copies or target, width, writable=True), Operand("values", values, width)]
    sizes = {"rows": rows, "length": length, "chunk": chunk, "shares": shares, "copy": target.numel if copies else 0}
    plan = make_plan(
        limits,
        "scatter",
        operands + [Operand(f"index{i}", each) for i, each in enumerate(indices)],
        jobs=rows * chunks * shares * lanes,
        threads=16 if lanes > 1 else None,
        constants={"indices": len(indices), "wrap": lookup.wrap, "op": op, "lanes": lanes},
        params=lookup_axes(lookup) | sizes,
        spaces=[apart, ordered],
        scalars={"start": "u32"},
        work=(128 + 8 * shares) * values.numel // max(len(starts), 1),
        steps=min(length, chunk),
        indices_of=lookup.op,
    )
    return _Walk(plan, starts, copies)


def _suits_one_walk(limits: Limits, rows: int, length: int, elements: int) -> bool:
    if limits.software:
        return length <= _SHORT or (length <= limits.loop and (elements <= _SMALL or rows >= _SOFTWARE_THREADS))
    return length <= _SHORT or (length <= limits.loop // 2 and (elements <= _SMALL or rows >= 4 * _WANTED_THREADS))


def _copy_count(limits: Limits, op: str, target: Layout, rows: int, length: int, elements: int) -> int:
    """How many copies of the table to use, or 0 if filling and folding enough of them would cost more than a sort."""
    if not limits.software or op == "assign" or not target.is_dense:
        return 0
    least = ceil_div(_SOFTWARE_THREADS, rows)
    room = _MOST_COPIED_BYTES // target.dtype.itemsize
    if least * target.numel > min(max(8 * length, elements // 4), room):  # a sort's cost goes by the indices alone
        return 0
    spare = min(elements // 4, room) // target.numel
    return max(least, min(spare, length // _SHORT, _MOST_COPIES))


@lru_cache(maxsize=CACHE_SIZE)
def _copies_plan(limits: Limits, op: str, target: Layout, copies: Layout) -> LaunchPlan:
    count, size = copies.shape
    width = run_width(limits, target, size)
    return make_plan(
        limits,
        "scatter_copies",
        [Operand("table", target, width, writable=True), Operand("copies", copies, width)],
        jobs=size // width,
        constants={"op": op},
        params={"count": count, "size": size},
        steps=count,
    )
