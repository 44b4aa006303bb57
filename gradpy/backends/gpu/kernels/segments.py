"""Launches a scatter that sorts its indices, so that the values which meet lie side by side and fold in parallel."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache

from gradpy.backends.array import Array
from gradpy.backends.base import Lookup
from gradpy.backends.gpu.kernels.gather import lookup_axes, lookup_space, lookup_width
from gradpy.backends.gpu.kernels.radix import sort_pairs
from gradpy.backends.gpu.kernels.teams import words
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan, Space, make_plan
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core import dtypes
from gradpy.core.layout import Layout, contiguous
from gradpy.core.shapes import ceil_div

_CHUNK = 32  # pairs for one thread, and so how much shorter each launch leaves the scatter


def scatter_sorted(
    gpu: Runtime, op: str, target: Array, lookup: Lookup, indices: Sequence[Array], values: Array
) -> None:
    layouts = tuple(each.layout for each in indices)
    keys, unsorted, bits, levels = _plans(gpu.limits, op, target.layout, lookup, layouts, values.layout)
    pairs = words(gpu, *unsorted.shape)
    gpu.launch(keys, [pairs, *indices])
    pairs = sort_pairs(gpu, pairs, bits)
    for plan, *left_open in levels:
        open_values, open_pairs = map(gpu.empty, left_open)
        gpu.launch(plan, [target, values, pairs, open_values, open_pairs])
        values, pairs = open_values, open_pairs


@lru_cache(maxsize=CACHE_SIZE)
def _plans(
    limits: Limits, op: str, target: Layout, lookup: Lookup, indices: tuple[Layout, ...], values: Layout
) -> tuple[LaunchPlan, Layout, int, list[tuple[LaunchPlan, Layout, Layout]]]:
    """The plan that makes the pairs, their layout and their keys' bits; then each fold, with what it leaves open.

    Each row has indices of its own to sort. Its columns share them, as an embedding's features do.
    """
    indexed = [dim for dim, stride in enumerate(lookup.base.strides) if stride == 0]
    others = [dim for dim in range(len(values.shape)) if dim not in indexed]
    row_dims = [dim for dim in others if any(each.strides[dim] for each in indices)]
    apart_dims = row_dims + [dim for dim in others if dim not in row_dims]
    rows, length, apart = (values.permute(dims).numel for dims in (row_dims, indexed, apart_dims))

    # Destinations count in the largest unit that they can, as each byte of them takes a pass to sort.
    unit = math.gcd(*(stride for _, stride in lookup.axes)) or 1
    slots = lookup._replace(axes=tuple((size, stride // unit) for size, stride in lookup.axes))
    nowhere = 1 + sum((size - 1) * stride for size, stride in slots.axes)
    ordered = lookup_space("ordered", indexed, lookup, indices, values)
    pairs = unsorted = contiguous(dtypes.int32, (rows, length, 2))
    keys = make_plan(
        limits,
        "scatter_keys",
        [Operand("pairs", pairs, 2, writable=True)] + [Operand(f"index{i}", each) for i, each in enumerate(indices)],
        jobs=rows * length,
        constants={"indices": len(indices), "wrap": lookup.wrap},
        params=lookup_axes(slots) | {"length": length, "nowhere": nowhere},
        spaces=[lookup_space("rows", row_dims, lookup, indices, values), ordered],
        work=128 * rows * length,
        indices_of=lookup.op,
    )

    spaces = [lookup_space("apart", apart_dims, lookup, indices, values), ordered]
    width = lookup_width(limits, spaces, target, lookup, values)
    table = lookup.base.permute(apart_dims)
    chunk = 1 if op == "assign" else min(_CHUNK, limits.loop)
    strides, levels = values.permute(apart_dims).strides, []
    while True:
        chunks = ceil_div(length, chunk)
        left = 0 if op == "assign" or chunks == 1 else chunks
        open_values = contiguous(target.dtype, (left, *table.shape))
        open_pairs = contiguous(dtypes.int32, (rows, left, 2))
        operands = [
            Operand("table", target, width, writable=True),
            Operand("values", values, width),
            Operand("pairs", pairs, 2),
            Operand("open", open_values, width, writable=True),
            Operand("open_pairs", open_pairs, 2, writable=True),
        ]
        sizes = {"length": length, "chunk": chunk, "chunks": chunks, "apart": apart, "columns": apart // rows}
        plan = make_plan(
            limits,
            "scatter_segments",
            operands,
            jobs=chunks * apart // width,
            constants={"op": op},
            params=sizes | {"unit": unit, "nowhere": nowhere},
            spaces=[Space.of("apart", table.shape, table=table.strides, values=strides)],
            work=128 * length * apart,
            steps=min(length, chunk),
        )
        levels.append((plan, open_values, open_pairs))
        if not left:
            return keys, unsorted, nowhere.bit_length(), levels
        values, pairs, length, strides = open_values, open_pairs, chunks, open_values.strides[1:]
