"""The primitives that move elements."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from gradpy.backends.base import Sampling
from gradpy.core import dtypes
from gradpy.core.layout import Layout, contiguous
from gradpy.onnx.graph import Graph, UntranslatableError, Value, for_products, widened
from gradpy.primitives.bind import Primitive
from gradpy.primitives.concat import CONCAT
from gradpy.primitives.gather_scatter import EXTREMES_AT, GATHER, SCATTER, Selection
from gradpy.primitives.grid_sample import GRID_SAMPLE
from gradpy.primitives.pad import NUMPY_MODES, PAD, Amounts


def _concat(g: Graph, out: Layout, dim: int, new: bool, dtype: dtypes.dtype, *parts: Value) -> Value:
    alike = [g.cast(each, dtype) for each in parts]
    return g.op("Concat", *[g.along("Unsqueeze", each, [dim]) if new else each for each in alike], axis=dim)


def _gather(g: Graph, out: Layout, x: Value, selection: Selection, *indices: Value) -> Value:
    if len(indices) == 1:
        (dim,), shape, index = selection.indexed, selection.shape, g.cast(indices[0], dtypes.int64)
        end = dim + len(shape) - x.rank + 1
        if selection.follows == (*range(dim), *[None] * (end - dim), *range(dim + 1, x.rank)):
            sizes = (1,) * (len(shape) - index.rank) + index.shape
            if selection.op in ("gather", "take_along_dim"):
                return g.op("GatherElements", x, index, axis=dim)
            if sizes == (1,) * dim + shape[dim:end] + (1,) * (len(shape) - end):  # it picks whole slices
                return g.op("Gather", x, g.reshape(index, shape[dim:end]), axis=dim)
    return g.op("Gather", g.reshape(x, (-1,)), _addresses(g, x, selection, indices))


def _addresses(g: Graph, x: Value, selection: Selection, indices: Sequence[Value]) -> Value:
    """The row-major position in `x` of each picked element."""
    lookup = selection.lookup(contiguous(x.dtype, x.shape))
    total = g.addresses(selection.shape, lookup.base.strides)
    for index, (size, stride) in zip(indices, lookup.axes):
        index = g.cast(index, dtypes.int64)
        if selection.wrap:
            negative = g.op("Less", index, g.constant(0), dtype=dtypes.bool_)
            index = g.op("Where", negative, g.op("Add", index, g.constant(size)), index, dtype=dtypes.int64)
        total = g.op("Add", total, g.op("Mul", index, g.constant(stride)))
    return g.expand(total, selection.shape)


def _scattered(g: Graph, x: Value, selection: Selection, indices: Sequence[Value], values: Value, fold: str) -> Value:
    dtype = widened(x.dtype) if fold else x.dtype
    spread = g.expand(g.cast(values, dtype), selection.shape)
    flat = [g.reshape(each, (-1,)) for each in (g.cast(x, dtype), _addresses(g, x, selection, indices), spread)]
    if not fold:
        return g.reshape(g.op("ScatterElements", *flat), x.shape)
    g.require(16 if fold == "add" else 18)
    return g.reshape(g.op("ScatterElements", *flat, reduction=fold), x.shape)


def _scatter(g: Graph, out: Layout, x: Value, selection: Selection, add: bool, values: Value, *indices: Value) -> Value:
    return _scattered(g, x, selection, indices, values, "add" if add else "")


def _extremes_at(g: Graph, out: Layout, x: Value, op: str, selection: Selection, index: Value, values: Value) -> Value:
    return _scattered(g, x, selection, [index], values, op)


def _pad(g: Graph, out: Layout, x: Value, amounts: Amounts, how: str, value: float) -> Value:
    if how == "circular":
        g.require(19)
    dtype, pairs = for_products(x.dtype), [*[(0, 0)] * (x.rank - len(amounts)), *amounts]
    pads = g.constant([pair[side] for side in (0, 1) for pair in pairs])
    if how == "constant":
        return g.op("Pad", g.cast(x, dtype), pads, g.constant(dtypes.wrap_scalar(value, x.dtype), dtype))
    return g.op("Pad", g.cast(x, dtype), pads, mode=NUMPY_MODES[how])


def _grid_sample(g: Graph, out: Layout, x: Value, grid: Value, sampling: Sampling) -> Value:
    g.require(16 if x.rank == 4 else 20)
    if sampling.mode == "bicubic" and sampling.padding != "zeros":
        raise UntranslatableError("pads otherwise in ONNX")
    mode = sampling.mode.removeprefix("bi") if g.opset >= 20 else sampling.mode
    inputs = [g.cast(each, widened(x.dtype)) for each in (x, grid)]
    return g.op("GridSample", *inputs, mode=mode, padding_mode=sampling.padding, align_corners=int(sampling.corners))


PRIMITIVES: dict[Primitive, Callable[..., Any]] = {
    CONCAT: _concat,
    GATHER: _gather,
    SCATTER: _scatter,
    EXTREMES_AT: _extremes_at,
    PAD: _pad,
    GRID_SAMPLE: _grid_sample,
}
