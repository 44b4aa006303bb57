"""Reductions over dimensions: sums, products, truth, and the largest and smallest elements."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, overload

from gradpy._tensor import Tensor
from gradpy.core import dtypes, shapes
from gradpy.core.shapes import Dims, Shape, wrap_dim
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.ops.checks import reduced_dims, require_float
from gradpy.ops.comparison import maximum, minimum
from gradpy.ops.declare import METHOD, op
from gradpy.ops.precision import in_float32
from gradpy.primitives import placement
from gradpy.primitives.bind import backend_of
from gradpy.primitives.extreme import Extreme, extreme, located
from gradpy.primitives.pointwise import apply
from gradpy.primitives.reduce import reduction, spread, summed_to


class ValuesAndIndices(NamedTuple):
    """Elements picked along a dimension, and where they were."""

    values: Tensor
    indices: Tensor


class MinAndMax(NamedTuple):
    """The smallest and the largest elements."""

    min: Tensor
    max: Tensor


def accumulated(input: Tensor, dtype: dtypes.dtype | None) -> tuple[Tensor, dtypes.dtype]:
    """The input and dtype of a sum or product. Integers add up in int64 unless `dtype` says otherwise."""
    own = input._array.layout.dtype
    if dtype is None:
        return input, dtypes.int64 if not own._inexact else own._compute if own._stored_only else own
    dtype = dtypes.checked(dtype)
    if own._narrow_float and dtype is own._compute:  # the kernel converts as it loads
        return input, dtype
    return placement.convert(input, backend_of(input), dtype), dtype


@op
def sum(input: Tensor, dim: Dims | None = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None) -> Tensor:
    """Return the sum over `dim`, or over all elements."""
    input, dtype = accumulated(input, dtype)
    return reduction("sum", input, reduced_dims(input, dim), keepdim, dtype)


@op
def mean(input: Tensor, dim: Dims | None = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None) -> Tensor:
    """Return the mean over `dim`, or over all elements."""
    if not dtypes.checked(dtype or input.dtype)._inexact:
        raise RuntimeError(
            f"mean(): the dtype must be floating point, got {dtype or input.dtype}. Call .float() first."
        )
    input, dtype = accumulated(input, dtype)
    return reduction("mean", input, reduced_dims(input, dim), keepdim, dtype)


_SKIP_NAN = Formula("nansum", lambda a: s.where(s.isnan(a), 0, a), 1)


@op
def nansum(
    input: Tensor, dim: Dims | None = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None
) -> Tensor:
    """Like `sum`, but NaN counts as zero."""
    return sum(apply(_SKIP_NAN, input), dim, keepdim, dtype=dtype)


@op
@in_float32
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


@op
@in_float32
def logsumexp(input: Tensor, dim: Dims, keepdim: bool = False) -> Tensor:
    """Return `log(sum(exp(input)))` over `dim`, without overflow."""
    input = input if input.dtype._inexact else input.to(dtypes.default())
    dims = reduced_dims(input, dim)
    if not input.numel():
        return sum(input, dims, keepdim).log()
    top = extreme("max", "max", input.detach().real, dims, keepdim)  # the result does not depend on the shift
    return apply(_SHIFTED_LOG, sum(apply(_SHIFTED_EXP, input, spread(top, input.shape, dims)), dims, keepdim), top)


@op
def prod(input: Tensor, dim: int | None = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None) -> Tensor:
    """Return the product along `dim`, or of all elements."""
    input, dtype = accumulated(input, dtype)
    dims = reduced_dims(input, None if dim is None else wrap_dim(dim, input.ndim))
    return reduction("prod", input, dims, keepdim, dtype)


@op(METHOD)
def sum_to_size(input: Tensor, *size: Dims) -> Tensor:
    """Sum over the dimensions that broadcasting would repeat to turn `size` into this tensor's shape."""
    return summed_to(input, shapes.integers(size), accumulated(input, None)[1])


def _truth(kind: Literal["sum", "prod"], input: Tensor, dim: Dims | None, keepdim: bool) -> Tensor:
    dims = () if isinstance(dim, Sequence) and not dim else reduced_dims(input, dim)
    found = reduction(kind, input.bool(), dims, keepdim, dtypes.bool_)
    return found.byte() if input.dtype is dtypes.uint8 else found


@op
def any(input: Tensor, dim: Dims | None = None, keepdim: bool = False) -> Tensor:
    """Return whether any element is nonzero, over `dim` or over all elements."""
    return _truth("sum", input, dim, keepdim)


@op
def all(input: Tensor, dim: Dims | None = None, keepdim: bool = False) -> Tensor:
    """Return whether every element is nonzero, over `dim` or over all elements."""
    return _truth("prod", input, dim, keepdim)


def _dims(name: str, input: Tensor, dim: Dims | None) -> Shape:
    dims = reduced_dims(input, dim)
    if 0 in [input.shape[d] for d in dims]:
        error = RuntimeError if dim is None and not name.startswith("arg") else IndexError
        raise error(f"{name}(): cannot reduce over a dimension of size 0 in shape {list(input.shape)}")
    return dims


def _extreme(kind: Extreme, name: str, input: Tensor, dim: Dims | None, keepdim: bool) -> Tensor:
    return extreme(name, kind, input, _dims(name, input, dim), keepdim)


def _locate(kind: Extreme, name: str, input: Tensor, dim: int | None, keepdim: bool) -> ValuesAndIndices:
    dims = _dims(name, input, None if dim is None else wrap_dim(dim, input.ndim))
    return ValuesAndIndices(*located(kind, input, dims, keepdim))


def _either(kind: Extreme, input: Tensor, dim: Any, keepdim: bool, other: Tensor | None) -> Any:
    if isinstance(dim, Tensor):
        other = dim
    if other is not None:
        return (maximum if kind == "max" else minimum)(input, other)
    return (_extreme if dim is None else _locate)(kind, kind, input, dim, keepdim)


@overload
def max(input: Tensor, dim: int, keepdim: bool = False) -> ValuesAndIndices: ...
@overload
def max(input: Tensor, dim: Tensor | None = None, *, other: Tensor | None = None) -> Tensor: ...
@op
def max(input: Tensor, dim: int | Tensor | None = None, keepdim: bool = False, *, other: Tensor | None = None) -> Any:
    """Return the largest element; or those along `dim`, with their indices; or the larger of two tensors."""
    return _either("max", input, dim, keepdim, other)


@overload
def min(input: Tensor, dim: int, keepdim: bool = False) -> ValuesAndIndices: ...
@overload
def min(input: Tensor, dim: Tensor | None = None, *, other: Tensor | None = None) -> Tensor: ...
@op
def min(input: Tensor, dim: int | Tensor | None = None, keepdim: bool = False, *, other: Tensor | None = None) -> Any:
    """Return the smallest element; or those along `dim`, with their indices; or the smaller of two tensors."""
    return _either("min", input, dim, keepdim, other)


@op
def amax(input: Tensor, dim: Dims | None = None, keepdim: bool = False) -> Tensor:
    """Return the largest elements over any dimensions."""
    return _extreme("max", "amax", input, dim, keepdim)


@op
def amin(input: Tensor, dim: Dims | None = None, keepdim: bool = False) -> Tensor:
    """Return the smallest elements over any dimensions."""
    return _extreme("min", "amin", input, dim, keepdim)


@op
def aminmax(input: Tensor, *, dim: int | None = None, keepdim: bool = False) -> MinAndMax:
    """Return both `amin` and `amax`."""
    return MinAndMax(_extreme("min", "aminmax", input, dim, keepdim), _extreme("max", "aminmax", input, dim, keepdim))


def _position(kind: Extreme, input: Tensor, dim: int | None, keepdim: bool) -> Tensor:
    if input.dtype is dtypes.bool_:
        raise RuntimeError(f"arg{kind}() does not support bool input")
    return _locate(kind, f"arg{kind}", input.detach(), dim, keepdim).indices


@op
def argmax(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """Return the index of the first largest element along `dim`, or in the flattened tensor."""
    return _position("max", input, dim, keepdim)


@op
def argmin(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """Return the index of the first smallest element along `dim`, or in the flattened tensor."""
    return _position("min", input, dim, keepdim)
