"""Matmul: `a @ b + bias` for matrices, either of them transposed first. Batch dimensions broadcast."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import wrap
from gradpy.backends.array import Array
from gradpy.backends.base import Backend
from gradpy.core import dtypes, shapes
from gradpy.core.layout import CACHED_LAYOUTS, Layout, contiguous
from gradpy.core.shapes import Shape
from gradpy.engine.grad_mode import mode
from gradpy.engine.transforms import live
from gradpy.primitives.batching import is_batched, merged
from gradpy.primitives.bind import Primitive, bind
from gradpy.primitives.copy import dense
from gradpy.primitives.jvps import TangentOf, bilinear, total
from gradpy.primitives.pointwise import conjugated
from gradpy.primitives.record import Rule, unchanged
from gradpy.primitives.reshape import reshaped
from gradpy.primitives.saved import pinned


def matrix_product(
    a: Tensor,
    b: Tensor,
    flip_a: bool = False,
    flip_b: bool = False,
    bias: Tensor | None = None,
    dtype: dtypes.dtype | None = None,
) -> Tensor:
    """The operands and the result, whose dtype is by default that of `a`, need only have one compute type."""
    return bind(MATMUL, "matmul", a._array.storage.backend, a, b, flip_a, flip_b, bias, dtype or a._array.layout.dtype)


def _shape(a: Tensor, b: Tensor, flip_a: bool, flip_b: bool, bias: Tensor | None, dtype: dtypes.dtype) -> Layout:
    return _product_layout(a._array.layout, b._array.layout, flip_a, flip_b, dtype)


@lru_cache(maxsize=CACHED_LAYOUTS)
def _product_layout(a: Layout, b: Layout, flip_a: bool, flip_b: bool, dtype: dtypes.dtype) -> Layout:
    left, right = a.shape, b.shape
    batch = shapes.broadcast("matmul", left[:-2], right[:-2])
    return contiguous(dtype, (*batch, left[-1 if flip_a else -2], right[-2 if flip_b else -1]))


def _forward(
    backend: Backend, out: Array, a: Tensor, b: Tensor, flip_a: bool, flip_b: bool, bias: Tensor | None, *rest: object
) -> None:
    left, right = a._array, b._array
    first, second, result = _arranged(left.layout, right.layout, flip_a, flip_b, out.layout)
    backend.matmul(
        left if first is left.layout else Array(left.storage, first),
        right if second is right.layout else Array(right.storage, second),
        None if bias is None else dense(bias),
        out if result is out.layout else Array(out.storage, result),
    )


@lru_cache(maxsize=CACHED_LAYOUTS)
def _arranged(a: Layout, b: Layout, flip_a: bool, flip_b: bool, out: Layout) -> tuple[Layout, Layout, Layout]:
    """The layouts as the backend takes them. All the rows that meet one matrix make a single large product."""
    a, b = (x.permute([*range(len(x.shape) - 2), -1, -2]) if flip else x for x, flip in ((a, flip_a), (b, flip_b)))
    if len(b.shape) == 2 and (rows := _rows_of(a)):
        return rows, b, contiguous(out.dtype, flat(out.shape))
    batch = out.shape[:-2]
    return a.expand(batch + a.shape[-2:]), b.expand(batch + b.shape[-2:]), out


def flat(shape: Shape) -> Shape:
    return math.prod(shape[:-1]), shape[-1]


@lru_cache(maxsize=CACHED_LAYOUTS)
def _rows_of(layout: Layout) -> Layout | None:
    return layout.reshape(flat(layout.shape))


def as_rows(x: Tensor) -> Tensor:
    """`x`, or a copy, with its rows evenly spaced."""
    layout = x._array.layout
    return x if layout.is_contiguous or len(layout.shape) == 2 or _rows_of(layout) else x.contiguous()


def _vjp(
    result: Tensor, a: Tensor, b: Tensor, flip_a: bool, flip_b: bool, bias: Tensor | None, *rest: object
) -> list[Rule]:
    # PyTorch's `linear` saves a transposed view, which keeps the old weights if `.data` is replaced.
    right = pinned(b) if flip_b else b
    first, second = a._array.layout, b._array.layout
    of_right = _shared_grad if len(second.shape) == 2 < len(first.shape) and not flip_a else _right_grad
    if live and len(second.shape) == 2 and not (flip_a or is_batched(b)):
        of_right = _pooled_grad
    rules = [
        (a, _left_grad, right, flip_a, flip_b, first.dtype),
        (b, of_right, a, flip_a, flip_b, second.dtype),
    ]
    return rules if bias is None else [*rules, (bias, unchanged)]


def _left_grad(grad: Tensor, b: Tensor, flip_a: bool, flip_b: bool, dtype: dtypes.dtype) -> Tensor:
    b = conjugated(b)
    if flip_a:
        return matrix_product(b, grad, flip_b, True, None, dtype)
    return matrix_product(as_rows(grad) if len(b._array.layout.shape) == 2 else grad, b, False, not flip_b, None, dtype)


def _right_grad(grad: Tensor, a: Tensor, flip_a: bool, flip_b: bool, dtype: dtypes.dtype) -> Tensor:
    a = conjugated(a)
    if flip_b:
        return matrix_product(grad, a, True, flip_a, None, dtype)
    return matrix_product(a, grad, not flip_a, False, None, dtype)


def _shared_grad(grad: Tensor, a: Tensor, *rest: Any) -> Tensor:
    """For one matrix that met a batch, which the product then sums over."""
    return _right_grad(_as_matrix(grad), _as_matrix(a), *rest)


def _as_matrix(x: Tensor) -> Tensor:
    rows = _rows_of(x._array.layout)
    if rows is None or mode.enabled or live:
        return reshaped(x, flat(x._array.layout.shape))
    return wrap(Array(x._array.storage, rows))  # nothing follows it, so it need not be a view


def _pooled_grad(grad: Tensor, a: Tensor, *rest: Any) -> Tensor:
    """For one matrix that the samples of a `vmap` shared."""
    return _shared_grad(*merged(grad, a), *rest)


def _jvp(
    result: Tensor,
    tangent_of: TangentOf,
    a: Tensor,
    b: Tensor,
    flip_a: bool,
    flip_b: bool,
    bias: Tensor | None,
    dtype: dtypes.dtype,
) -> Tensor | None:
    products = bilinear(lambda x, y: matrix_product(x, y, flip_a, flip_b, None, dtype), tangent_of, a, b)
    return total(products, tangent_of(bias))


MATMUL = Primitive("matmul", shape=_shape, forward=_forward, vjp=_vjp, jvp=_jvp)
