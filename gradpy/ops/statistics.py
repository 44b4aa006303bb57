"""Variance, standard deviation and covariance."""

from __future__ import annotations

import math

from gradpy.core import dtypes
from gradpy.core.shapes import Dims
from gradpy.formula import scalar as s
from gradpy.formula.expr import with_grad
from gradpy.formula.formula import Formula
from gradpy.ops.aliasing import standalone
from gradpy.ops.base import Tensor, op
from gradpy.ops.elementwise import apply
from gradpy.ops.record import record
from gradpy.ops.reduction import reduced_dims, spread

__all__ = ["corrcoef", "cov", "std", "std_mean", "var", "var_mean"]

_SQUARED_GAP = Formula("var", lambda a, mean: (a - mean) * (a - mean), 2)
_VAR_GRAD = Formula("var_backward", lambda g, a, mean, divisor: g * (2 * (a - mean) / divisor), 4)
# Equal values have no direction in which to spread, so their gradient is zero.
ROOT = Formula("sqrt", with_grad(lambda g, out, a: s.where(s.eq(out, 0), 0, g / (2 * out)))(s.sqrt), 1)


@op
def var(
    input: Tensor,
    dim: Dims | None = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> Tensor:
    """Return the variance over `dim`, dividing by the count less `correction`, which defaults to 1."""
    if not input.dtype.is_floating_point:
        raise RuntimeError(f"std and var only support floating point dtypes, got {input.dtype}")
    if isinstance(dim, bool):  # var(unbiased)
        dim, unbiased = None, dim
    if unbiased is not None and correction is not None:
        raise TypeError("give either unbiased or correction, not both")
    dims = reduced_dims(input, dim)
    lost = int(unbiased is None or unbiased) if correction is None else correction
    divisor = float(max(math.prod(input.shape[d] for d in dims) - lost, 0))
    values = input.detach()  # two passes: the mean of squares would cancel
    result = apply(_SQUARED_GAP, values, values.mean(dims, True)).sum(dims, keepdim) / divisor
    return record("var", result, (input, _var_grad, input, dims, divisor))


def _var_grad(grad: Tensor, input: Tensor, dims: tuple[int, ...], divisor: float) -> Tensor:
    return apply(_VAR_GRAD, spread(grad, input.shape, dims), input, input.mean(dims, True), divisor)


@op
def std(
    input: Tensor,
    dim: Dims | None = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> Tensor:
    """Return the square root of `var`."""
    return apply(ROOT, var(input, dim, unbiased, keepdim, correction=correction))


@op
def var_mean(
    input: Tensor,
    dim: Dims | None = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> tuple[Tensor, Tensor]:
    """Return both `var` and `mean`."""
    variance = var(input, dim, unbiased, keepdim, correction=correction)
    return variance, input.mean(None if isinstance(dim, bool) else dim, keepdim)


@op
def std_mean(
    input: Tensor,
    dim: Dims | None = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> tuple[Tensor, Tensor]:
    """Return both `std` and `mean`."""
    variance, mean = var_mean(input, dim, unbiased, keepdim, correction=correction)
    return apply(ROOT, variance), mean


@op
def cov(input: Tensor, *, correction: int = 1) -> Tensor:
    """Return the covariance of each row with each other. A row is a variable, and a column an observation."""
    if input.ndim > 2 or input.dtype is dtypes.bool_:
        raise RuntimeError(f"cov needs a matrix or vector of numbers, got {input.dtype} of shape {list(input.shape)}")
    rows = (input if input.ndim == 2 else input.reshape(1, -1)) * 1.0
    centred = rows - rows.mean(1, True)
    return standalone((centred @ centred.mT / max(rows.shape[1] - correction, 0)).squeeze())


@op
def corrcoef(input: Tensor) -> Tensor:
    """Return Pearson's correlation of each row with each other."""
    covariance = cov(input)
    if not covariance.ndim:
        return covariance / covariance
    deviation = covariance.diagonal().sqrt()
    return (covariance / deviation.unsqueeze(1) / deviation).clamp(-1, 1)


class Methods:
    var, std, cov, corrcoef = var, std, cov, corrcoef
