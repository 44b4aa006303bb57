"""Sums, products and truth over dimensions, and running totals along one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal

from gradpy.backends.array import Array
from gradpy.backends.base import Reduction
from gradpy.core import dtypes, shapes
from gradpy.core.layout import contiguous
from gradpy.core.shapes import Dims, Shape, wrap_dim, wrap_dims
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.ops import placement
from gradpy.ops.aliasing import standalone
from gradpy.ops.base import Tensor, allocate, backend_of, op, require_float, wrap
from gradpy.ops.elementwise import apply
from gradpy.ops.joining import cat
from gradpy.ops.record import RESULT, record

__all__ = [
    "all", "any", "count_nonzero", "cumprod", "cumsum", "diff", "logsumexp", "mean", "nanmean", "nansum", "prod",
    "sum",
]  # fmt: skip


def reduced_dims(input: Tensor, dim: Dims | None) -> Shape:
    """The dimensions that `dim` names, in order. None and an empty list both mean all."""
    if isinstance(dim, bool):  # a misplaced keepdim
        raise TypeError(f"dim must be an int or a tuple of ints, got {dim}")
    rank = len(input._array.layout.shape)
    chosen = () if dim is None else wrap_dims(dim, rank)
    return tuple(sorted(chosen)) if chosen and rank else tuple(range(rank))


def reduced_shape(shape: Shape, dims: Shape, keepdim: bool) -> Shape:
    return tuple([1 if d in dims else n for d, n in enumerate(shape) if keepdim or d not in dims])


def reduce(
    kind: Reduction, input: Tensor, dims: Shape, keepdim: bool, dtype: dtypes.dtype, where: Tensor | None = None
) -> Tensor:
    """Run the primitive, recording nothing."""
    backend = backend_of(input)
    result = allocate(backend, dtype, reduced_shape(input._array.layout.shape, dims, keepdim))
    backend.reduce(kind, input._array, dims, result._array, None if where is None else where._array)
    return result


def spread(reduced: Tensor, shape: Shape, dims: Shape) -> Tensor:
    """A reduction's result, or its gradient, repeated over the input's `shape`."""
    return reduced.reshape(reduced_shape(shape, dims, True)).expand(shape)


def accumulated(input: Tensor, dtype: dtypes.dtype | None) -> tuple[Tensor, dtypes.dtype]:
    """The input and dtype of a sum or product. Integers add up in int64 unless `dtype` says otherwise."""
    own = input._array.layout.dtype
    if dtype is None:
        return input, own if own.is_floating_point else dtypes.int64
    dtype = dtypes.checked(dtype)
    return placement.convert(input, backend_of(input), dtype), dtype


@op
def sum(input: Tensor, dim: Dims | None = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None) -> Tensor:
    """Return the sum over `dim`, or over all elements."""
    input, dtype = accumulated(input, dtype)
    dims = reduced_dims(input, dim)
    return record("sum", reduce("sum", input, dims, keepdim, dtype), (input, spread, input._array.layout.shape, dims))


@op
def mean(input: Tensor, dim: Dims | None = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None) -> Tensor:
    """Return the mean over `dim`, or over all elements."""
    if not dtypes.checked(dtype or input.dtype).is_floating_point:
        raise RuntimeError(
            f"mean(): the dtype must be floating point, got {dtype or input.dtype}. Call .float() first."
        )
    input, dtype = accumulated(input, dtype)
    dims, shape = reduced_dims(input, dim), input._array.layout.shape
    count = math.prod([shape[d] for d in dims])
    return record(
        "mean", reduce("mean", input, dims, keepdim, dtype), (input, lambda g: spread(g / count, shape, dims))
    )


_SKIP_NAN = Formula("nansum", lambda a: s.where(s.isnan(a), 0, a), 1)


@op
def nansum(
    input: Tensor, dim: Dims | None = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None
) -> Tensor:
    """Like `sum`, but NaN counts as zero."""
    return sum(apply(_SKIP_NAN, input), dim, keepdim, dtype=dtype)


@op
def nanmean(
    input: Tensor, dim: Dims | None = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None
) -> Tensor:
    """Like `mean`, but NaN is left out."""
    require_float("nanmean", input)
    return nansum(input, dim, keepdim, dtype=dtype) / sum(input == input, dim, keepdim)


@op
def count_nonzero(input: Tensor, dim: Dims | None = None) -> Tensor:
    """Return how many elements are not zero, over `dim` or over all elements."""
    return sum(input.bool(), dim)


_SHIFTED_EXP = Formula("logsumexp", lambda a, top: s.exp(a - s.where(s.isinf(top), 0, top)), 2)
_SHIFTED_LOG = Formula("logsumexp", lambda total, top: s.log(total) + s.where(s.isinf(top), 0, top), 2)
_LOGSUMEXP_GRAD = Formula("logsumexp_backward", lambda g, a, result: g * s.exp(a - result), 3)


@op
def logsumexp(input: Tensor, dim: Dims, keepdim: bool = False) -> Tensor:
    """Return `log(sum(exp(input)))` over `dim`, without overflow."""
    input = input if input.dtype.is_floating_point else input.float()
    dims, values = reduced_dims(input, dim), input.detach()
    if values.numel():
        top = reduce("max", values, dims, keepdim, input.dtype)
        result = apply(
            _SHIFTED_LOG, sum(apply(_SHIFTED_EXP, values, spread(top, input.shape, dims)), dims, keepdim), top
        )
    else:
        result = sum(values, dims, keepdim).log()
    return record("logsumexp", result, (input, _logsumexp_grad, input, RESULT, dims))


def _logsumexp_grad(grad: Tensor, input: Tensor, result: Tensor, dims: Shape) -> Tensor:
    return apply(_LOGSUMEXP_GRAD, spread(grad, input.shape, dims), input, spread(result, input.shape, dims))


@op
def prod(input: Tensor, dim: int | None = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None) -> Tensor:
    """Return the product along `dim`, or of all elements."""
    input, dtype = accumulated(input, dtype)
    dims = reduced_dims(input, None if dim is None else wrap_dim(dim, input.ndim))
    return record("prod", reduce("prod", input, dims, keepdim, dtype), (input, _prod_grad, input, dims))


def _prod_grad(grad: Tensor, input: Tensor, dims: Shape) -> Tensor:
    """Multiplies the other elements out, as dividing the result would fail at a zero."""
    rows, dim = (input, dims[0]) if len(dims) == 1 else (input.reshape(-1), 0)
    others = _product_before(rows, dim) * _product_before(rows.flip(dim), dim).flip(dim)
    return spread(grad, input.shape, dims) * others.reshape(input.shape)


def _product_before(input: Tensor, dim: int) -> Tensor:
    """For each element, the product of the earlier ones along `dim`."""
    ones = input.new_ones(reduced_shape(input.shape, (dim,), True))
    return cumprod(cat([ones, input], dim).narrow(dim, 0, input.shape[dim]), dim)


def sum_to_size(input: Tensor, *size: Dims) -> Tensor:
    """Sum over the dimensions that broadcasting would repeat to turn `size` into this tensor's shape."""
    shape, old = shapes.integers(size), input._array.layout.shape
    if not shapes.expands_to(shape, old):
        raise RuntimeError(f"sum_to_size: shape {list(shape)} is not expandable to {list(old)}")
    added = len(old) - len(shape)
    dims = tuple([d for d, n in enumerate(old) if d < added or shape[d - added] != n])
    if not dims:
        return input
    result = sum(input, dims)
    return result if result._array.layout.shape == shape else standalone(result.reshape(shape))


def _truth(kind: Reduction, input: Tensor, dim: Dims | None, keepdim: bool) -> Tensor:
    dims = () if isinstance(dim, Sequence) and not dim else reduced_dims(input, dim)
    found = reduce(kind, input.bool(), dims, keepdim, dtypes.bool_)
    return found.byte() if input.dtype is dtypes.uint8 else found


@op
def any(input: Tensor, dim: Dims | None = None, keepdim: bool = False) -> Tensor:
    """Return whether any element is nonzero, over `dim` or over all elements."""
    return _truth("sum", input, dim, keepdim)


@op
def all(input: Tensor, dim: Dims | None = None, keepdim: bool = False) -> Tensor:
    """Return whether every element is nonzero, over `dim` or over all elements."""
    return _truth("prod", input, dim, keepdim)


def around(array: Array, dim: int) -> Array:
    """A contiguous array as (outer, length, inner), where `length` is the size of `dim`."""
    shape = array.layout.shape
    return array.reshaped((math.prod(shape[:dim]), math.prod(shape[dim : dim + 1]), math.prod(shape[dim + 1 :])))


def _scan(kind: Literal["sum", "prod"], input: Tensor, dim: int, dtype: dtypes.dtype) -> Tensor:
    backend = backend_of(input)
    result = backend.empty(contiguous(dtype, input._array.layout.shape))
    backend.scan(kind, around(input.contiguous()._array, dim), around(result, dim))
    return wrap(result)


@op
def cumsum(input: Tensor, dim: int, *, dtype: dtypes.dtype | None = None) -> Tensor:
    """Return the running sum along a dimension."""
    input, dtype = accumulated(input, dtype)
    dim = wrap_dim(dim, input.ndim)
    return record("cumsum", _scan("sum", input, dim, dtype), (input, lambda g: g.flip(dim).cumsum(dim).flip(dim)))


@op
def cumprod(input: Tensor, dim: int, *, dtype: dtypes.dtype | None = None) -> Tensor:
    """Return the running product along a dimension."""
    input, dtype = accumulated(input, dtype)
    dim = wrap_dim(dim, input.ndim)
    return record("cumprod", _scan("prod", input, dim, dtype), (input, _cumprod_grad, input, dim))


def _cumprod_grad(grad: Tensor, input: Tensor, dim: int) -> Tensor:
    """Solves `total[i] = grad[i] + input[i + 1] * total[i + 1]` over spans that double. Nothing is divided, so
    zeros are no special case."""
    if input.numel() <= 1:
        return grad
    total, factor, span = grad.movedim(dim, 0), input.movedim(dim, 0)[1:], 1
    while span < len(total):
        total = cat([total[:-span].addcmul(factor, total[span:]), total[-span:]])
        factor, span = factor[:-span] * factor[span:], 2 * span
    return total.movedim(0, dim) * _product_before(input, dim)


def _own_dtype(name: str, input: Tensor, dtype: dtypes.dtype | None) -> Tensor:
    if dtype not in (None, input.dtype):
        raise RuntimeError(f"{name}: an in-place op cannot change {input.dtype} to {dtype}")
    if input.dtype is dtypes.bool_:
        raise NotImplementedError(f"{name}: a bool tensor cannot hold running totals")
    return input


def cumsum_(input: Tensor, dim: int, *, dtype: dtypes.dtype | None = None) -> Tensor:
    """In-place `cumsum`."""
    return _own_dtype("cumsum_", input, dtype).copy_(cumsum(input, dim))


def cumprod_(input: Tensor, dim: int, *, dtype: dtypes.dtype | None = None) -> Tensor:
    """In-place `cumprod`."""
    return _own_dtype("cumprod_", input, dtype).copy_(cumprod(input.clone(), dim))


@op
def diff(
    input: Tensor, n: int = 1, dim: int = -1, prepend: Tensor | None = None, append: Tensor | None = None
) -> Tensor:
    """Return the differences between neighbours along `dim`, taken `n` times, after joining on the given ends."""
    if not input.ndim or n < 0:
        raise RuntimeError(f"diff needs a dimension and n >= 0, got shape {list(input.shape)} and n={n}")
    dim = wrap_dim(dim, input.ndim)
    if n == 0:
        return input.clone()
    if prepend is not None or append is not None:
        input = cat([each for each in (prepend, input, append) if each is not None], dim)
    for _ in range(min(n, input.shape[dim])):
        later, earlier = (input.narrow(dim, start, input.shape[dim] - 1) for start in (1, 0))
        input = later != earlier if input.dtype is dtypes.bool_ else later - earlier
    return input


class Methods:
    sum, mean, sum_to_size, any, all, cumsum = sum, mean, sum_to_size, any, all, cumsum
    prod, nansum, nanmean, count_nonzero, logsumexp = prod, nansum, nanmean, count_nonzero, logsumexp
    cumsum_, cumprod, cumprod_, diff = cumsum_, cumprod, cumprod_, diff
