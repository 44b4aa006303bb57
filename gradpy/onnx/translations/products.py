"""Matrix products and convolutions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gradpy.core import dtypes
from gradpy.core.layout import Layout
from gradpy.core.window import spanned
from gradpy.onnx.graph import Graph, UntranslatableError, Value, for_products
from gradpy.primitives.bind import Primitive
from gradpy.primitives.conv import CONV, Geometry
from gradpy.primitives.matmul import MATMUL


def operands(g: Graph, out: Layout, *values: Value | None) -> list[Value]:
    """Those that are given, in the dtype that the result is computed in."""
    return [g.cast(each, for_products(out.dtype)) for each in values if each is not None]


def _matmul(
    g: Graph, out: Layout, a: Value, b: Value, flip_a: bool, flip_b: bool, bias: Value | None, dtype: dtypes.dtype
) -> Value:
    a, b, *added = operands(g, out, a, b, bias)
    if a.rank == b.rank == 2 and dtype.is_floating_point:
        return g.op("Gemm", a, b, *added, transA=int(flip_a), transB=int(flip_b))
    factors = [
        g.transpose(x, [*range(x.rank - 2), x.rank - 1, x.rank - 2]) if flip else x
        for x, flip in ((a, flip_a), (b, flip_b))
    ]
    product = g.op("MatMul", *factors)
    return g.op("Add", product, *added) if added else product


def _conv(g: Graph, out: Layout, which: str, x: Value, weight: Value, bias: Value | None, geometry: Geometry) -> Value:
    if which == "weight_grad" or not out.dtype.is_floating_point:
        raise UntranslatableError("has no translation for integers, or for a weight's gradient")
    window, inputs = geometry.window, operands(g, out, x, weight, bias)
    how = {"strides": window.stride, "pads": window.padding * 2, "dilations": window.dilation, "group": geometry.groups}
    if which == "forward":
        return g.op("Conv", *inputs, kernel_shape=window.size, **how)  # type: ignore[arg-type]
    extra = [out.shape[2 + axis] - spanned(window, axis, x.shape[2 + axis]) for axis in (0, 1)]
    return g.op("ConvTranspose", *inputs, kernel_shape=window.size, output_padding=extra, **how)  # type: ignore[arg-type]


PRIMITIVES: dict[Primitive, Callable[..., Any]] = {MATMUL: _matmul, CONV: _conv}
