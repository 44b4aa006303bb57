"""Variance and covariance, and histograms."""

from __future__ import annotations

import math
import operator
from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import standalone
from gradpy.core import dtypes
from gradpy.core.errors import refuse_complex
from gradpy.core.shapes import Dims
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr, with_grad
from gradpy.formula.formula import Formula, formula
from gradpy.ops.checks import reduced_dims, refuse, require_values
from gradpy.ops.complex import view_as_complex, view_as_real
from gradpy.ops.declare import FUNCTION, op
from gradpy.ops.joining import cat
from gradpy.ops.precision import in_float32
from gradpy.primitives.histogram import counted
from gradpy.primitives.pointwise import apply
from gradpy.primitives.variance import variance_of

# Equal values have no direction in which to spread, so their gradient is zero.
ROOT = Formula("sqrt", with_grad(lambda g, out, a: s.where(s.eq(out, 0), 0, g / (2 * out)))(s.sqrt), 1)


@op
@in_float32
def var(
    input: Tensor,
    dim: Dims | None = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> Tensor:
    """Return the variance over `dim`, dividing by the count less `correction`, which defaults to 1."""
    if not input.dtype._inexact:
        raise RuntimeError(f"std and var only support floating point dtypes, got {input.dtype}")
    if isinstance(dim, bool):  # var(unbiased)
        dim, unbiased = None, dim
    if unbiased is not None and correction is not None:
        raise TypeError("give either unbiased or correction, not both")
    dims = reduced_dims(input, dim)
    lost = int(unbiased is None or unbiased) if correction is None else correction
    divisor = float(max(math.prod(input.shape[d] for d in dims) - lost, 0))
    if input.dtype.is_complex:
        return variance_of(view_as_real(input), dims, keepdim, divisor).sum(-1)
    return variance_of(input, dims, keepdim, divisor)


@op
@in_float32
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


@op(FUNCTION)
@in_float32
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


@op(FUNCTION)
@in_float32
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
@in_float32
def cov(
    input: Tensor, *, correction: int = 1, fweights: Tensor | None = None, aweights: Tensor | None = None
) -> Tensor:
    """Return the covariance of each row with each other. A row is a variable, and a column an observation.

    `fweights` says how often each observation occurred, and `aweights` how much it counts.
    """
    if input.ndim > 2 or input.dtype is dtypes.bool_:
        raise RuntimeError(f"cov needs a matrix or vector of numbers, got {input.dtype} of shape {list(input.shape)}")
    rows = (input if input.ndim == 2 else input.reshape(1, -1)) * 1.0
    if fweights is None and aweights is None:
        centred = rows - rows.mean(1, True)
        return standalone((centred @ centred.mH / max(rows.shape[1] - correction, 0)).squeeze())
    importance = _weights("aweights", aweights, rows)
    weights = _weights("fweights", fweights, rows) * importance
    total = weights.sum()
    refuse((total == 0) & (len(weights) > 0), "cov: the weights sum to zero")
    centred = rows - (rows * weights).sum(1, True) / total
    divisor = total - correction * (weights * importance).sum() / total if aweights is not None else total - correction
    return standalone((centred @ (centred * weights).mH / divisor.relu()).squeeze())


def _weights(name: str, given: Tensor | None, rows: Tensor) -> Tensor:
    if given is None:
        return rows.new_ones(rows.shape[1], dtype=rows.dtype.to_real())
    suits = (
        given.is_floating_point() if name == "aweights" else not (given.dtype._inexact or given.dtype is dtypes.bool_)
    )
    if given.ndim > 1 or given.numel() != rows.shape[1] or not suits:
        raise RuntimeError(
            f"cov: {name} must have {'a float' if name == 'aweights' else 'an integer'} for each of the "
            f"{rows.shape[1]} observations, got {given.dtype} of shape {list(given.shape)}"
        )
    refuse(given < 0, f"cov: {name} cannot be negative")
    return given.reshape(-1).to(rows.dtype.to_real())


@op
@in_float32
def corrcoef(input: Tensor) -> Tensor:
    """Return Pearson's correlation of each row with each other."""
    covariance = cov(input)
    if not covariance.ndim:
        return covariance / covariance
    deviation = covariance.diagonal().real.sqrt()
    ratios = covariance / deviation.unsqueeze(1) / deviation
    return view_as_complex(view_as_real(ratios).clamp(-1, 1)) if ratios.is_complex() else ratios.clamp(-1, 1)


@op
def bincount(input: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    """Return how often each integer from 0 occurs in a vector, or the sum of its `weights`.

    The result's size depends on the values, so this waits for them.
    """
    minlength = operator.index(minlength)
    if input.ndim != 1 or minlength < 0:
        raise RuntimeError(f"bincount needs a vector and minlength >= 0, got {list(input.shape)} and {minlength}")
    if input.dtype._inexact or input.dtype is dtypes.bool_:
        raise NotImplementedError(f"bincount is not implemented for {input.dtype}")
    if weights is not None and weights.shape != input.shape:
        raise RuntimeError(f"bincount: weights of shape {list(weights.shape)} do not match {list(input.shape)}")
    refuse_complex("bincount", (input if weights is None else weights).dtype)
    require_values("bincount", input)
    bins = input.long()
    if not len(bins):
        return bins.new_zeros(minlength)
    least, most = cat(bins.aminmax(keepdim=True)).tolist()
    if least < 0:
        raise RuntimeError(f"bincount only supports non-negative integers, got {least}")
    size = max(most + 1, minlength)
    if weights is None:
        return counted(bins, size)
    wide = _widened(weights, bins)
    totals = wide.new_zeros(size).scatter_add_(0, bins, wide)
    return totals if weights.dtype is dtypes.float32 else totals.double()


def _widened(weights: Tensor, bins: Tensor) -> Tensor:
    return weights.to(bins.device, dtypes.accumulator(weights.dtype) if weights.is_floating_point() else dtypes.int64)


@formula("to_float")
def _histc(a: Expr, low: Expr, high: Expr, bins: Expr) -> Expr:
    margin = s.eq(low, high)
    low, high = low - margin, high + margin
    return s.where((a >= low) & (a <= high), s.minimum((a - low) * bins / (high - low), bins - 1), bins)


_UNBOUNDED = Formula("histc", lambda low, high: s.logical_not(s.isfinite(low) & s.isfinite(high)), 2, "to_bool")


@op
@in_float32
def histc(input: Tensor, bins: int = 100, min: float = 0, max: float = 0) -> Tensor:
    """Count the elements in equal bins from `min` to `max`. If those are equal, the data's own range is used."""
    bins = operator.index(bins)
    if bins <= 0 or not -math.inf < min <= max < math.inf:
        raise RuntimeError(f"histc needs bins > 0 and a finite, rising range, got {bins} bins from {min} to {max}")
    values = input.detach().reshape(-1)
    bounds: Any = min, max
    if min == max and len(values):
        bounds = values.aminmax()
        refuse(apply(_UNBOUNDED, *bounds), "histc: the range of the elements is not finite")
    chosen = apply(_histc, values, *bounds, bins).int().clamp_(0, bins)  # the last bin takes what is left out
    return counted(chosen, bins + 1)[:bins].to(input.dtype, copy=True)
