"""Matmul: `a @ b + bias` for matrices, either of them transposed first. Batch dimensions broadcast."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy.backends.array import Array
from gradpy.backends.base import Backend
from gradpy.core import dtypes, shapes
from gradpy.core.layout import Layout, contiguous
from gradpy.core.shapes import Shape
from gradpy.primitives.bind import Primitive, bind
from gradpy.primitives.copy import dense
from gradpy.primitives.record import Rule, unchanged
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
    left, right = a._array.layout.shape, b._array.layout.shape
    batch = left[:-2] if left[:-2] == right[:-2] else shapes.broadcast("matmul", left[:-2], right[:-2])
    return contiguous(dtype, (*batch, left[-1 if flip_a else -2], right[-2 if flip_b else -1]))


def _forward(
    backend: Backend, out: Array, a: Tensor, b: Tensor, flip_a: bool, flip_b: bool, bias: Tensor | None, *rest: object
) -> None:
    batch = out.layout.shape[:-2]
    backend.matmul(_matrices(a, flip_a, batch), _matrices(b, flip_b, batch), None if bias is None else dense(bias), out)


def _matrices(x: Tensor, flip: bool, batch: Shape) -> Array:
    dtype, shape, strides, offset = layout = x._array.layout
    if flip:
        layout = Layout(dtype, (*shape[:-2], shape[-1], shape[-2]), (*strides[:-2], strides[-1], strides[-2]), offset)
    return Array(x._array.storage, layout.expand(batch + layout.shape[-2:]) if batch else layout)


def _vjp(
    result: Tensor, a: Tensor, b: Tensor, flip_a: bool, flip_b: bool, bias: Tensor | None, *rest: object
) -> list[Rule]:
    # PyTorch's `linear` saves a transposed view, which keeps the old weights if `.data` is replaced.
    right = pinned(b) if flip_b else b
    rules = [(a, _left_grad, right, flip_a, flip_b, a.dtype), (b, _right_grad, a, flip_a, flip_b, b.dtype)]
    return rules if bias is None else [*rules, (bias, unchanged)]


def _left_grad(grad: Tensor, b: Tensor, flip_a: bool, flip_b: bool, dtype: dtypes.dtype) -> Tensor:
    if flip_a:
        return matrix_product(b, grad, flip_b, True, None, dtype)
    return matrix_product(grad, b, False, not flip_b, None, dtype)


def _right_grad(grad: Tensor, a: Tensor, flip_a: bool, flip_b: bool, dtype: dtypes.dtype) -> Tensor:
    if flip_b:
        return matrix_product(grad, a, True, flip_a, None, dtype)
    return matrix_product(a, grad, not flip_a, False, None, dtype)


MATMUL = Primitive("matmul", shape=_shape, forward=_forward, vjp=_vjp)
