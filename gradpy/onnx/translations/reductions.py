"""The primitives that work along dimensions."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from gradpy.core import dtypes
from gradpy.core.layout import Layout
from gradpy.core.shapes import Shape
from gradpy.onnx.graph import Graph, UntranslatableError, Value, for_products, widened
from gradpy.primitives.bind import Primitive
from gradpy.primitives.extreme import EXTREME, LOCATE
from gradpy.primitives.normalize import NORMALIZE, Settings
from gradpy.primitives.reduce import REDUCE, reduced_shape
from gradpy.primitives.scan import SCAN
from gradpy.primitives.select import SELECT
from gradpy.primitives.softmax import SOFTMAX
from gradpy.primitives.sort import SORT


def _reduce(g: Graph, out: Layout, x: Value, kind: str, dims: Shape, keepdim: bool, *rest: object) -> Value:
    if not (dims and x.rank):
        return x
    if kind in ("max", "min") and not x.dtype.is_floating_point:
        g.require(12)
    return g.along(f"Reduce{kind.capitalize()}", g.cast(x, widened(out.dtype)), dims, keepdims=int(keepdim))


def _locate(g: Graph, out: Layout, x: Value, kind: str, dims: Shape, keepdim: bool) -> list[Value]:
    op, wide = f"Arg{kind.capitalize()}", g.cast(x, widened(x.dtype))
    if len(dims) == 1 and x.rank:
        where = g.op(op, wide, dtype=dtypes.int64, axis=dims[0], keepdims=int(keepdim))
    else:
        kept = [dim for dim in range(x.rank) if dim not in dims]
        rows = g.reshape(g.transpose(wide, [*kept, *dims]), (math.prod(out.shape), -1))
        where = g.reshape(g.op(op, rows, dtype=dtypes.int64, axis=1), out.shape)
    return [_reduce(g, out, x, kind, dims, keepdim), where]


def _scan(g: Graph, out: Layout, x: Value, kind: str, dim: int, dtype: dtypes.dtype) -> Value:
    if not x.rank:
        return x
    if kind == "prod":
        g.require(26)
    return g.op(f"Cum{kind.capitalize()}", g.cast(x, widened(dtype)), g.constant(dim))


def top(g: Graph, x: Value, k: int, dim: int, largest: bool) -> list[Value]:
    """The values and the indices. Of equal values the earlier comes first, as in a stable sort."""
    wide = g.cast(x, widened(x.dtype))
    return g.several("TopK", [wide.dtype, dtypes.int64], wide, g.constant([k]), axis=dim, largest=int(largest))


def _sort(g: Graph, out: Layout, x: Value, descending: bool) -> Value:
    return top(g, x, x.shape[-1], -1, descending)[1]


def _select(g: Graph, out: Layout, x: Value, descending: bool, ranks: Value | None, k: int) -> Value:
    if ranks:
        return g.op("GatherElements", _sort(g, out, x, descending), ranks, axis=-1)
    return top(g, top(g, x, k, -1, descending)[1], k, -1, False)[0]


def _softmax(g: Graph, out: Layout, x: Value, dim: int, log: bool) -> Value:
    op, wide = "LogSoftmax" if log else "Softmax", g.cast(x, for_products(x.dtype))
    if not x.rank:
        raise UntranslatableError("needs a dimension")
    if g.opset >= 13:
        return g.op(op, wide, axis=dim)
    swap = list(range(x.rank))  # before that, it takes all the dimensions from its axis on
    swap[dim], swap[-1] = swap[-1], swap[dim]
    return g.transpose(g.op(op, g.transpose(wide, swap), axis=x.rank - 1), swap)


def _normalize(g: Graph, out: Layout, x: Value, weight: Value | None, bias: Value | None, settings: Settings) -> Value:
    op, (constant, varying, centred), eps, flat = settings
    if op == "layer_norm" and g.opset >= 17:
        given = (x, weight or g.filled(x.shape[varying[0] :], 1, x.dtype), bias)
        inputs = [g.cast(each, for_products(x.dtype)) for each in given if each]
        return g.op("LayerNormalization", *inputs, axis=varying[0], epsilon=float(eps))
    dtype, dims = widened(x.dtype), sorted(constant + varying)
    result = g.cast(x, dtype)
    if op in ("group_norm", "instance_norm") and dtype is dtypes.float32:
        neutral = [g.filled(x.shape[1:2], each, dtype) for each in (1, 0)]
        groups = g.reshape(result, (*x.shape[:2], -1))
        result = g.reshape(g.op("InstanceNormalization", groups, *neutral, epsilon=float(eps)), x.shape)
    else:
        if centred:
            result = g.op("Sub", result, g.along("ReduceMean", result, dims))
        variance = g.along("ReduceMean", g.op("Pow", result, g.constant(2, dtype)), dims)
        result = g.op("Div", result, g.op("Sqrt", g.op("Add", variance, g.constant(eps, dtype))))
    for step, factor in (("Mul", weight), ("Add", bias)):
        if factor:
            spread = g.reshape(factor, reduced_shape(x.shape, constant, True)) if flat else factor
            result = g.op(step, result, g.cast(spread, dtype))
    return result


PRIMITIVES: dict[Primitive, Callable[..., Any]] = {
    REDUCE: _reduce,
    EXTREME: _reduce,
    LOCATE: _locate,
    SCAN: _scan,
    SORT: _sort,
    SELECT: _select,
    SOFTMAX: _softmax,
    NORMALIZE: _normalize,
}
