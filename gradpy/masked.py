"""Reductions and normalisations of only the elements where `mask` is true. The mask is broadcast to the input."""

from __future__ import annotations

import math

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.core.shapes import Dims, expands_to
from gradpy.ops.checks import reduced_dims, refuse
from gradpy.ops.linalg.norms import vector_norm
from gradpy.ops.precision import in_float32
from gradpy.ops.scatter import bounds_of

__all__ = [
    "amax", "amin", "argmax", "argmin", "cumprod", "cumsum", "log_softmax", "logaddexp", "logsumexp", "mean", "median",
    "norm", "normalize", "prod", "softmax", "softmin", "std", "sum", "var",
]  # fmt: skip

Dtype = dtypes.dtype | None
Mask = Tensor | None


def _filled(input: Tensor, mask: Mask, neutral: dtypes.Scalar, dtype: Dtype = None) -> Tensor:
    """`input` in `dtype`, with a value that changes nothing in the place of what is left out."""
    input = input.to(dtype or input.dtype)
    if mask is None:
        return input
    if not expands_to(mask.shape, input.shape):
        raise IndexError(f"a mask of shape {list(mask.shape)} does not fit an input of shape {list(input.shape)}")
    return input.masked_fill(mask.logical_not(), neutral)


def _count(input: Tensor, dim: Dims | None, keepdim: bool, mask: Mask) -> Tensor:
    return sum(input.new_ones((), dtype=dtypes.int64).expand(input.shape), dim, keepdim=keepdim, mask=mask)


def _floats(input: Tensor, dtype: Dtype) -> Tensor:
    input = input.to(dtype or input.dtype)
    return input if input.dtype._inexact else input.to(dtypes.default())


def sum(
    input: Tensor, dim: Dims | None = None, *, keepdim: bool = False, dtype: Dtype = None, mask: Mask = None
) -> Tensor:
    """Return the sum over `dim`, or over all elements."""
    return _filled(input, mask, 0).sum(dim, keepdim, dtype=dtype)


@in_float32
def prod(
    input: Tensor, dim: Dims | None = None, *, keepdim: bool = False, dtype: Dtype = None, mask: Mask = None
) -> Tensor:
    """Return the product over `dim`, or over all elements."""
    result = _filled(input, mask, 1)
    for each in reversed(reduced_dims(input, dim) or (0,)):
        result = result.prod(each, keepdim, dtype=dtype)
    return result


def cumsum(input: Tensor, dim: int, *, dtype: Dtype = None, mask: Mask = None) -> Tensor:
    """Return the running sum along a dimension."""
    return _filled(input, mask, 0).cumsum(dim, dtype=dtype or input.dtype)


def cumprod(input: Tensor, dim: int, *, dtype: Dtype = None, mask: Mask = None) -> Tensor:
    """Return the running product along a dimension."""
    return _filled(input, mask, 1).cumprod(dim, dtype=dtype or input.dtype)


def amax(
    input: Tensor, dim: Dims | None = None, *, keepdim: bool = False, dtype: Dtype = None, mask: Mask = None
) -> Tensor:
    """Return the largest element over `dim`, or the dtype's lowest value if there is none."""
    return (
        _filled(input, mask, bounds_of(input.dtype)[0]).amax(reduced_dims(input, dim), keepdim).to(dtype or input.dtype)
    )


def argmax(
    input: Tensor, dim: int | None = None, *, keepdim: bool = False, dtype: Dtype = None, mask: Mask = None
) -> Tensor:
    """Return the index of the largest element along `dim`, or among all, by default in the dtype of `input`."""
    return _filled(input, mask, bounds_of(input.dtype)[0]).argmax(dim, keepdim).to(dtype or input.dtype)


def amin(
    input: Tensor, dim: Dims | None = None, *, keepdim: bool = False, dtype: Dtype = None, mask: Mask = None
) -> Tensor:
    """Return the smallest element over `dim`, or the dtype's highest value if there is none."""
    return (
        _filled(input, mask, bounds_of(input.dtype)[1]).amin(reduced_dims(input, dim), keepdim).to(dtype or input.dtype)
    )


def argmin(
    input: Tensor, dim: int | None = None, *, keepdim: bool = False, dtype: Dtype = None, mask: Mask = None
) -> Tensor:
    """Return the index of the smallest element along `dim`, or among all, by default in the dtype of `input`."""
    return _filled(input, mask, bounds_of(input.dtype)[1]).argmin(dim, keepdim).to(dtype or input.dtype)


@in_float32
def mean(
    input: Tensor, dim: Dims | None = None, *, keepdim: bool = False, dtype: Dtype = None, mask: Mask = None
) -> Tensor:
    """Return the mean over `dim`, or NaN if there is no element."""
    if not (dtype or input.dtype)._inexact:
        raise ValueError(f"masked.mean: the dtype must be floating point, got {dtype or input.dtype}")
    return sum(input, dim, keepdim=keepdim, dtype=dtype, mask=mask) / _count(input, dim, keepdim, mask)


def median(input: Tensor, dim: int = -1, *, keepdim: bool = False, dtype: Dtype = None, mask: Mask = None) -> Tensor:
    """Return the lower median along `dim`. If there is no element, it is NaN, and integers raise."""
    input = input.to(dtype or input.dtype)
    if input.is_floating_point():
        return _filled(input, mask, math.nan).nanmedian(dim, keepdim).values
    count = _count(input, dim, True, mask)
    refuse(count == 0, "masked.median: integers have no median where the mask leaves out every element")
    middle = (
        _filled(input, mask, bounds_of(input.dtype)[1]).sort(dim).values.gather(dim, ((count - 1) // 2).clamp(min=0))
    )
    return middle if keepdim else middle.squeeze(dim)


def logsumexp(
    input: Tensor, dim: Dims | None = None, *, keepdim: bool = False, dtype: Dtype = None, mask: Mask = None
) -> Tensor:
    """Return `log(sum(exp(input)))` over `dim`, without overflow."""
    values = _filled(_floats(input, None), mask, -math.inf)
    return values.logsumexp(reduced_dims(input, dim), keepdim).to(dtype or input.dtype)


def logaddexp(
    input: Tensor, other: Tensor, *, dtype: Dtype = None, input_mask: Mask = None, other_mask: Mask = None
) -> Tensor:
    """Return `log(exp(input) + exp(other))`, of the terms that the masks keep."""
    return (
        _filled(input, input_mask, -math.inf).logaddexp(_filled(other, other_mask, -math.inf)).to(dtype or input.dtype)
    )


def norm(
    input: Tensor,
    ord: float = 2.0,
    dim: Dims | None = None,
    *,
    keepdim: bool = False,
    dtype: Dtype = None,
    mask: Mask = None,
) -> Tensor:
    """Return the vector norm over `dim`, or over all elements."""
    return vector_norm(_filled(input, mask, math.inf if ord < 0 else 0), ord, dim, keepdim, dtype=dtype)


def _variance(
    input: Tensor, dim: Dims | None, unbiased: bool | None, correction: float | None, keepdim: bool, mask: Mask
) -> Tensor:
    if unbiased is not None and correction is not None:
        raise AssertionError("give either unbiased or correction")
    correction = int(unbiased is None or unbiased) if correction is None else correction
    gaps = _filled(input - mean(input, dim, keepdim=True, mask=mask), mask, 0)
    divisor = (_count(input, dim, keepdim, mask) - correction).clamp(min=0)
    return (gaps * gaps.conj()).sum(dim, keepdim) / divisor


@in_float32
def var(
    input: Tensor,
    dim: Dims | None = None,
    unbiased: bool | None = None,
    *,
    correction: float | None = None,
    keepdim: bool = False,
    dtype: Dtype = None,
    mask: Mask = None,
) -> Tensor:
    """Return the variance over `dim`. The divisor is the number of elements less `correction`, by default 1."""
    return _variance(_floats(input, dtype), dim, unbiased, correction, keepdim, mask)


@in_float32
def std(
    input: Tensor,
    dim: Dims | None = None,
    unbiased: bool | None = None,
    *,
    correction: float | None = None,
    keepdim: bool = False,
    dtype: Dtype = None,
    mask: Mask = None,
) -> Tensor:
    """Return the square root of `var`."""
    return _variance(_floats(input, dtype), dim, unbiased, correction, keepdim, mask).sqrt()


def softmax(input: Tensor, dim: int, *, dtype: Dtype = None, mask: Mask = None) -> Tensor:
    """Return the softmax along `dim`, which is 0 for what is left out."""
    return _filled(input, mask, -math.inf, dtype).softmax(dim)


def log_softmax(input: Tensor, dim: int, *, dtype: Dtype = None, mask: Mask = None) -> Tensor:
    """Return the logarithm of `softmax`."""
    return _filled(input, mask, -math.inf, dtype).log_softmax(dim)


def softmin(input: Tensor, dim: int, *, dtype: Dtype = None, mask: Mask = None) -> Tensor:
    """Return the `softmax` of `-input`."""
    return softmax(-input, dim, dtype=dtype, mask=mask)


@in_float32
def normalize(
    input: Tensor, ord: float, dim: int, *, eps: float = 1e-12, dtype: Dtype = None, mask: Mask = None
) -> Tensor:
    """Divide by the `norm` along `dim`, or by `eps` if that is larger. What is left out becomes 0."""
    return _filled(input, mask, 0) / norm(input, ord, dim, keepdim=True, dtype=dtype, mask=mask).clamp(min=eps)
