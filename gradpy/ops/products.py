"""Matrix products."""

from __future__ import annotations

import math

from gradpy.backends.array import Array
from gradpy.core import dtypes, shapes
from gradpy.ops import placement
from gradpy.ops.aliasing import standalone
from gradpy.ops.base import Tensor, allocate, op
from gradpy.ops.record import record, unchanged
from gradpy.ops.rows import operator

__all__ = ["bmm", "dot", "matmul", "mm", "mv"]


def _product(a: Tensor, b: Tensor, flip_a: bool = False, flip_b: bool = False, bias: Tensor | None = None) -> Tensor:
    """`a @ b + bias` for checked matrices, either of them transposed first. Batch dimensions broadcast."""
    left, right = _matrix(a, flip_a), _matrix(b, flip_b)
    batch = left.layout.shape[:-2]
    if batch != right.layout.shape[:-2]:
        batch = shapes.broadcast("matmul", batch, right.layout.shape[:-2])
        left, right = (Array(x.storage, x.layout.expand(batch + x.layout.shape[-2:])) for x in (left, right))
    backend = left.storage.backend
    result = allocate(backend, left.layout.dtype, (*batch, left.layout.shape[-2], right.layout.shape[-1]))
    backend.matmul(left, right, None if bias is None else bias._array, result._array)
    return record(
        "matmul", result, (a, _left_grad, b, flip_a, flip_b), (b, _right_grad, a, flip_a, flip_b), (bias, unchanged)
    )


def _matrix(x: Tensor, flip: bool) -> Array:
    if not flip:
        return x._array
    layout = x._array.layout
    rank = len(layout.shape)
    return Array(x._array.storage, layout.permute([*range(rank - 2), rank - 1, rank - 2]))


def _left_grad(grad: Tensor, b: Tensor, flip_a: bool, flip_b: bool) -> Tensor:
    return _product(b, grad, flip_b, True) if flip_a else _product(grad, b, False, not flip_b)


def _right_grad(grad: Tensor, a: Tensor, flip_a: bool, flip_b: bool) -> Tensor:
    return _product(grad, a, True, flip_a) if flip_b else _product(a, grad, not flip_a, False)


def _rows(x: Tensor, matrix: Tensor, flip: bool, bias: Tensor | None = None) -> Tensor:
    """Every row of `x`, in any number of dimensions, times one matrix: a single large product."""
    shape = x._array.layout.shape
    if len(shape) == 2:
        return _product(x, matrix, False, flip, bias)
    result = _product(x.reshape(math.prod(shape[:-1]), shape[-1]), matrix, False, flip, bias)
    return standalone(result.view(*shape[:-1], result.shape[-1]))


def _mismatch(name: str, a: Tensor, b: Tensor) -> RuntimeError:
    return RuntimeError(f"{name}: shapes {list(a.shape)} and {list(b.shape)} cannot be multiplied")


def _multiply(name: str, a: Tensor, b: Tensor) -> Tensor:
    left, right = a._array.layout.shape, b._array.layout.shape
    if not left or not right or left[-1] != right[-2 if len(right) > 1 else 0]:
        raise _mismatch(name, a, b)
    if any(m != n and 1 not in (m, n) for m, n in zip(left[-3::-1], right[-3::-1])):
        raise _mismatch(name, a, b)
    if a.dtype is dtypes.bool_:
        raise NotImplementedError(f"{name} is not implemented for bool")
    a, b = placement.together(name, a, b)
    if len(right) == 1:
        return standalone(_rows(a, b.unsqueeze(0), True).squeeze(-1))
    if len(right) == 2:
        return _rows(a, b, False)
    return _product(a, b) if len(left) > 1 else standalone(_product(a.unsqueeze(0), b).squeeze(-2))


@op
def matmul(input: Tensor, other: Tensor) -> Tensor:
    """Return `input @ other`. Vectors act as a row or a column, and leading dimensions broadcast."""
    return _multiply("matmul", input, other)


def _strictly(name: str, a: Tensor, b: Tensor, ranks: tuple[int, int]) -> Tensor:
    if (a.ndim, b.ndim) != ranks or a.shape[:-2] != b.shape[:-2]:
        raise RuntimeError(
            f"{_mismatch(name, a, b)}: expected {ranks[0]}-D and {ranks[1]}-D tensors, without broadcasting"
        )
    return _multiply(name, a, b)


@op
def mm(input: Tensor, mat2: Tensor) -> Tensor:
    """Multiply two matrices."""
    return _strictly("mm", input, mat2, (2, 2))


@op
def bmm(input: Tensor, mat2: Tensor) -> Tensor:
    """Multiply two equally long batches of matrices."""
    return _strictly("bmm", input, mat2, (3, 3))


@op
def mv(input: Tensor, vec: Tensor) -> Tensor:
    """Multiply a matrix and a vector."""
    return _strictly("mv", input, vec, (2, 1))


@op
def dot(input: Tensor, tensor: Tensor) -> Tensor:
    """Return the dot product of two vectors."""
    return _strictly("dot", input, tensor, (1, 1))


@op
def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Return `input @ weight.T + bias`."""
    shape, size = input._array.layout.shape, weight._array.layout.shape
    if not shape or len(size) not in (1, 2) or shape[-1] != size[-1]:
        raise RuntimeError(
            f"linear: input of shape {list(shape)} cannot be multiplied by a weight of shape {list(size)}"
        )
    input, weight, bias = placement.together("linear", input, weight, bias)
    if len(size) == 2 and (bias is None or bias._array.layout.shape == size[:1]):
        return _rows(input, weight, True, None if bias is None else bias.contiguous())
    result = _multiply("linear", input, weight.t())
    if bias is not None and not shapes.expands_to(bias.shape, result.shape):
        raise RuntimeError(
            f"linear: a bias of shape {list(bias.shape)} does not fit a result of shape {list(result.shape)}"
        )
    return result if bias is None else result + bias


class Methods:
    matmul, mm, bmm, mv, dot = matmul, mm, bmm, mv, dot
    __matmul__, __rmatmul__ = operator(matmul), operator(matmul, True)
