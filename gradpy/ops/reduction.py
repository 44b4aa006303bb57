"""Sums, products and truth over dimensions, and running totals along one."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gradpy.backends.array import Array
from gradpy.backends.base import Reduction
from gradpy.core import dtypes, shapes
from gradpy.core.layout import contiguous
from gradpy.core.shapes import Dims, Shape, wrap_dim, wrap_dims
from gradpy.ops import placement
from gradpy.ops.aliasing import standalone
from gradpy.ops.base import Tensor, allocate, backend_of, op, wrap
from gradpy.ops.record import record

__all__ = ["all", "any", "cumsum", "mean", "sum"]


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


@op
def cumsum(input: Tensor, dim: int, *, dtype: dtypes.dtype | None = None) -> Tensor:
    """Return the running sum along a dimension."""
    input, dtype = accumulated(input, dtype)
    dim, backend = wrap_dim(dim, input.ndim), backend_of(input)
    result = backend.empty(contiguous(dtype, input._array.layout.shape))
    backend.scan("sum", around(input.contiguous()._array, dim), around(result, dim))
    return record("cumsum", wrap(result), (input, lambda g: g.flip(dim).cumsum(dim).flip(dim)))


class Methods:
    sum, mean, sum_to_size, any, all, cumsum = sum, mean, sum_to_size, any, all, cumsum
