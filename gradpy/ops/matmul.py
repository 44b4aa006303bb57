"""Matrix and vector products."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import standalone
from gradpy.core import dtypes, shapes
from gradpy.core.errors import RankError
from gradpy.formula.formula import Formula
from gradpy.ops.creation import eye
from gradpy.ops.declare import by_copying_back, op
from gradpy.ops.precision import in_float32
from gradpy.primitives import placement
from gradpy.primitives.matmul import as_rows, matrix_product
from gradpy.primitives.pointwise import apply, as_element, number


def rows_times(x: Tensor, matrix: Tensor, flip: bool, bias: Tensor | None = None) -> Tensor:
    """Every row of `x`, in any number of dimensions, times one matrix: a single large product."""
    if len(x._array.layout.shape) == 1:
        return standalone(matrix_product(x.unsqueeze(0), matrix, False, flip, bias).squeeze(0))
    return matrix_product(as_rows(x), matrix, False, flip, bias)


def _mismatch(name: str, a: Tensor, b: Tensor) -> RuntimeError:
    return RuntimeError(f"{name}: shapes {list(a.shape)} and {list(b.shape)} cannot be multiplied")


def multiplied(name: str, a: Tensor, b: Tensor) -> Tensor:
    left, right = a._array.layout.shape, b._array.layout.shape
    if not left or not right or left[-1] != right[-2 if len(right) > 1 else 0]:
        raise _mismatch(name, a, b)
    if any(m != n and 1 not in (m, n) for m, n in zip(left[-3::-1], right[-3::-1])):
        raise _mismatch(name, a, b)
    if a.dtype is dtypes.bool_:
        raise NotImplementedError(f"{name} is not implemented for bool")
    a, b = placement.together(name, a, b)
    if len(right) == 1:
        return standalone(rows_times(a, b.unsqueeze(0), True).squeeze(-1))
    if len(right) == 2:
        return rows_times(a, b, False)
    return matrix_product(a, b) if len(left) > 1 else standalone(matrix_product(a.unsqueeze(0), b).squeeze(-2))


@op(operator="matmul")
def matmul(input: Tensor, other: Tensor) -> Tensor:
    """Return `input @ other`. Vectors act as a row or a column, and leading dimensions broadcast."""
    return multiplied("matmul", input, other)


def _check_ranks(name: str, a: Tensor, b: Tensor, ranks: tuple[int, int]) -> None:
    if (a.ndim, b.ndim) != ranks or a.shape[:-2] != b.shape[:-2]:
        error = RankError if a.ndim < ranks[0] or b.ndim < ranks[1] else RuntimeError
        raise error(f"{_mismatch(name, a, b)}: expected {ranks[0]}-D and {ranks[1]}-D tensors, without broadcasting")


def _strictly(name: str, a: Tensor, b: Tensor, ranks: tuple[int, int]) -> Tensor:
    _check_ranks(name, a, b, ranks)
    return multiplied(name, a, b)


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
    """Like `dot`, with the conjugate of `input`."""
    return _strictly("vdot", input.conj(), other, (1, 1))


@op(aliases=("ger",))
def outer(input: Tensor, vec2: Tensor) -> Tensor:
    """Return the matrix whose element (i, j) is `input[i] * vec2[j]`."""
    if (input.ndim, vec2.ndim) != (1, 1):
        raise RuntimeError(f"outer: expected two vectors, got shapes {list(input.shape)} and {list(vec2.shape)}")
    return input.unsqueeze(1) * vec2


_MIXED = Formula("addmm", lambda product, input, alpha, beta: alpha * product + beta * input, 4)
_UNMIXED = Formula("addmm", lambda product, input, alpha: alpha * product, 3)


def _added(name: str, input: Tensor, product: Tensor, beta: float, alpha: float) -> Tensor:
    """`beta * input + alpha * product`. With `beta=0`, even NaN in `input` is ignored."""
    if not shapes.expands_to(input.shape, product.shape):
        raise RuntimeError(f"{name}: input of shape {list(input.shape)} does not fit a product {list(product.shape)}")
    product, input = placement.together(name, product, input)
    alpha, beta = (as_element(number(name, each), input.dtype) for each in (alpha, beta))
    return apply(_MIXED, product, input, alpha, beta) if beta else apply(_UNMIXED, product, input, alpha)


def _plus_product(name: str, input: Tensor, a: Tensor, b: Tensor, rank: int, beta: float, alpha: float) -> Tensor:
    if alpha == 1 or not (a.dtype is b.dtype is input.dtype is dtypes.float16):
        return _added(name, input, _strictly(name, a, b, (rank, rank)), beta, alpha)
    # Attention passes its scale as `alpha` because the product alone would overflow float16.
    _check_ranks(name, a, b, (rank, rank))
    if a.shape[-1] != b.shape[-2]:
        raise _mismatch(name, a, b)
    a, b = placement.together(name, a, b)
    return _added(name, input, matrix_product(a, b, dtype=dtypes.float32), beta, alpha).to(dtypes.float16)


def _in_either_order(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """`addmm_` also takes the older order, `addmm_(beta, alpha, mat1, mat2)`."""

    def inplace(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        if len(args) == 4:
            return inplace(input, *args[2:], beta=args[0], alpha=args[1], **kwargs)
        return by_copying_back(function)(input, *args, **kwargs)

    return inplace


@op(inplace=_in_either_order)
def addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """Return `beta * input + alpha * (mat1 @ mat2)` for two matrices."""
    if beta == alpha == 1 and mat1.ndim == mat2.ndim == 2 and (mat1.shape[1], *input.shape) == mat2.shape:
        mat1, mat2, input = placement.together("addmm", mat1, mat2, input)
        return matrix_product(mat1, mat2, bias=input)  # the kernel adds a row itself
    return _plus_product("addmm", input, mat1, mat2, 2, beta, alpha)


@op(inplace=by_copying_back)
@in_float32
def addmv(input: Tensor, mat: Tensor, vec: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """Return `beta * input + alpha * (mat @ vec)` for a matrix and a vector."""
    return _added("addmv", input, _strictly("addmv", mat, vec, (2, 1)), beta, alpha)


@op(inplace=by_copying_back)
def addr(input: Tensor, vec1: Tensor, vec2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """Return `beta * input + alpha * outer(vec1, vec2)`."""
    product = outer(vec1, vec2)
    dtype = dtypes.promote_types(input.dtype, product.dtype)
    return _added("addr", input.to(dtype), product.to(dtype), beta, alpha)


@op(inplace=by_copying_back)
def baddbmm(input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """Return `beta * input + alpha * (batch1 @ batch2)` for two batches of matrices."""
    return _plus_product("baddbmm", input, batch1, batch2, 3, beta, alpha)


@op(inplace=by_copying_back)
@in_float32
def addbmm(input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """Like `baddbmm`, but the products are summed into one matrix."""
    products = _strictly("addbmm", batch1, batch2, (3, 3))
    return _added("addbmm", input, products.sum(0, dtype=products.dtype), beta, alpha)


@op
def matrix_power(input: Tensor, n: int) -> Tensor:
    """Multiply square matrices by themselves, to `n` factors in all. A negative `n` does so with their inverses."""
    if input.ndim < 2 or input.shape[-1] != input.shape[-2]:
        raise RuntimeError(f"matrix_power: expected square matrices, got shape {list(input.shape)}")
    if n < 0:
        input, n = input.clone().inverse(), -n  # so that the argument may be overwritten before `backward`
    if n == 0:
        return input.clone().copy_(eye(input.shape[-1], dtype=input.dtype, device=input.device))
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
