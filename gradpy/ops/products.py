"""Matrix and vector products."""

from __future__ import annotations

import math
from functools import reduce
from typing import Any

from gradpy.backends.array import Array
from gradpy.core import dtypes, shapes
from gradpy.core.errors import RankError
from gradpy.formula.formula import Formula
from gradpy.ops import creation, placement
from gradpy.ops.aliasing import standalone
from gradpy.ops.base import Tensor, allocate, number, op
from gradpy.ops.elementwise import apply, as_element
from gradpy.ops.record import record, unchanged
from gradpy.ops.rows import operator

__all__ = [
    "addbmm", "addmm", "addmv", "addr", "baddbmm", "bmm", "cross", "dot", "ger", "matmul", "matrix_power", "mm", "mv",
    "outer", "vdot",
]  # fmt: skip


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
        error = RankError if a.ndim < ranks[0] or b.ndim < ranks[1] else RuntimeError
        raise error(f"{_mismatch(name, a, b)}: expected {ranks[0]}-D and {ranks[1]}-D tensors, without broadcasting")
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
def vdot(input: Tensor, other: Tensor) -> Tensor:
    """The same as `dot`, as there are no complex numbers."""
    return _strictly("vdot", input, other, (1, 1))


@op
def outer(input: Tensor, vec2: Tensor) -> Tensor:
    """Return the matrix whose element (i, j) is `input[i] * vec2[j]`."""
    if (input.ndim, vec2.ndim) != (1, 1):
        raise RuntimeError(f"outer: expected two vectors, got shapes {list(input.shape)} and {list(vec2.shape)}")
    return input.unsqueeze(1) * vec2


ger = outer

_MIXED = Formula("addmm", lambda product, input, alpha, beta: alpha * product + beta * input, 4)


def _added(name: str, input: Tensor, product: Tensor, beta: float, alpha: float) -> Tensor:
    """`beta * input + alpha * product`. With `beta=0`, even NaN in `input` is ignored."""
    if not shapes.expands_to(input.shape, product.shape):
        raise RuntimeError(f"{name}: input of shape {list(input.shape)} does not fit a product {list(product.shape)}")
    product, input = placement.together(name, product, input)
    alpha, beta = (as_element(number(name, each), input.dtype) for each in (alpha, beta))
    if beta == 0:
        return record(name, product.detach() * alpha, (product, _scaled, alpha), (input, _scaled, 0))
    return apply(_MIXED, product, input, alpha, beta)


def _scaled(grad: Tensor, factor: float) -> Tensor:
    return grad * factor


@op
def addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """Return `beta * input + alpha * (mat1 @ mat2)` for two matrices."""
    if beta == alpha == 1 and mat1.ndim == mat2.ndim == 2 and (mat1.shape[1], *input.shape) == mat2.shape:
        return linear(mat1, mat2.t(), input)  # the kernel adds a row itself
    return _added("addmm", input, _strictly("addmm", mat1, mat2, (2, 2)), beta, alpha)


@op
def addmv(input: Tensor, mat: Tensor, vec: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """Return `beta * input + alpha * (mat @ vec)` for a matrix and a vector."""
    return _added("addmv", input, _strictly("addmv", mat, vec, (2, 1)), beta, alpha)


@op
def addr(input: Tensor, vec1: Tensor, vec2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """Return `beta * input + alpha * outer(vec1, vec2)`."""
    product = outer(vec1, vec2)
    dtype = dtypes.promote_types(input.dtype, product.dtype)
    return _added("addr", input.to(dtype), product.to(dtype), beta, alpha)


@op
def baddbmm(input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """Return `beta * input + alpha * (batch1 @ batch2)` for two batches of matrices."""
    return _added("baddbmm", input, _strictly("baddbmm", batch1, batch2, (3, 3)), beta, alpha)


@op
def addbmm(input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """Like `baddbmm`, but the products are summed into one matrix."""
    products = _strictly("addbmm", batch1, batch2, (3, 3))
    return _added("addbmm", input, products.sum(0, dtype=products.dtype), beta, alpha)


def _replace(name: str, input: Tensor, result: Tensor) -> Tensor:
    if result.shape != input.shape or not dtypes.can_cast(result.dtype, input.dtype):
        raise RuntimeError(
            f"{name}: a result of {result.dtype} {list(result.shape)} does not fit {input.dtype} {list(input.shape)}"
        )
    return input.copy_(result)


def addmm_(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    """In-place `addmm`. It also takes the older order, `addmm_(beta, alpha, mat1, mat2)`."""
    if len(args) == 4:
        return addmm_(input, *args[2:], beta=args[0], alpha=args[1], **kwargs)
    return _replace("addmm_", input, addmm(input, *args, **kwargs))


def addmv_(input: Tensor, mat: Tensor, vec: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """In-place `addmv`."""
    return _replace("addmv_", input, addmv(input, mat, vec, beta=beta, alpha=alpha))


def addr_(input: Tensor, vec1: Tensor, vec2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """In-place `addr`."""
    return _replace("addr_", input, addr(input, vec1, vec2, beta=beta, alpha=alpha))


def baddbmm_(input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """In-place `baddbmm`."""
    return _replace("baddbmm_", input, baddbmm(input, batch1, batch2, beta=beta, alpha=alpha))


def addbmm_(input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """In-place `addbmm`."""
    return _replace("addbmm_", input, addbmm(input, batch1, batch2, beta=beta, alpha=alpha))


@op
def matrix_power(input: Tensor, n: int) -> Tensor:
    """Multiply square matrices by themselves, to `n` factors in all."""
    if input.ndim < 2 or input.shape[-1] != input.shape[-2]:
        raise RuntimeError(f"matrix_power: expected square matrices, got shape {list(input.shape)}")
    if n < 0:
        raise NotImplementedError(f"matrix_power: a negative n needs an inverse, which gradpy lacks; got {n}")
    if n == 0:
        return input.clone().copy_(creation.eye(input.shape[-1], dtype=input.dtype, device=input.device))
    squares = [input]
    while len(squares) < n.bit_length():
        squares.append(matmul(squares[-1], squares[-1]))
    return input.clone() if n == 1 else reduce(matmul, (x for bit, x in enumerate(squares) if n >> bit & 1))


_MINOR = Formula("cross", lambda a, b, c, d: a * b - c * d, 4, "numeric")


@op
def cross(input: Tensor, other: Tensor, dim: int | None = None) -> Tensor:
    """Return the cross products of the vectors along `dim`, by default the first dimension of size 3."""
    dim = input.shape.index(3) if dim is None and 3 in input.shape else dim
    if dim is None or input.ndim != other.ndim or input.size(dim) != 3 or other.size(dim) != 3:
        raise RuntimeError(
            f"cross: shapes {list(input.shape)} and {list(other.shape)} must have one rank, and size 3 along dim"
        )
    a, b = placement.together("cross", input, other)
    return apply(_MINOR, a.roll(-1, dim), b.roll(1, dim), a.roll(1, dim), b.roll(-1, dim))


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
    vdot, outer, ger, cross, matrix_power = vdot, outer, ger, cross, matrix_power
    addmm, addmm_, addmv, addmv_, addr, addr_ = addmm, addmm_, addmv, addmv_, addr, addr_
    baddbmm, baddbmm_, addbmm, addbmm_ = baddbmm, baddbmm_, addbmm, addbmm_
    __matmul__, __rmatmul__ = operator(matmul), operator(matmul, True)
