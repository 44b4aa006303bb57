"""The continuous Bernoulli distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.distributions import constraints
from gradpy.distributions.binary import Binary, Param
from gradpy.distributions.exp_family import ExponentialFamily
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import formula
from gradpy.primitives.pointwise import apply

__all__ = ["ContinuousBernoulli"]

_SERIES = 1 / 24, -1 / 2880, 1 / 181440, -1 / 9676800, 1 / 479001600  # of log(sinh(x / 2) / (x / 2)), in x ** 2
_FLAT = 0.01  # below this, `cdf` and `icdf` use series


def _series(x: Expr, order: int) -> Expr | float:
    """The derivative of that order of `_SERIES`, which serves from -1 to 1, where the closed forms would cancel."""
    x = s.where(s.abs(x) < 1, x, 0)
    return sum(c * math.perm(2 * k, order) * math.prod([x] * (2 * k - order)) for k, c in enumerate(_SERIES, 1))


def _size(logit: Expr, least: float) -> Expr:
    """`abs(logit)`, with a harmless value where a series is used."""
    return s.where(s.abs(logit) < least, 1, s.abs(logit))


@formula("to_float")
def _continuous_normalizer(logit: Expr) -> Expr:
    size = _size(logit, 1)
    return s.where(s.abs(logit) < 1, logit / 2 + _series(logit, 0), s.relu(logit) + s.log(-s.expm1(-size) / size))


@formula("to_float")
def _continuous_mean(logit: Expr) -> Expr:
    size = _size(logit, 1)
    from_peak = 1 / size + s.exp(-size) / s.expm1(-size)
    return s.where(s.abs(logit) < 1, 0.5 + _series(logit, 1), s.where(logit < 0, from_peak, 1 - from_peak))


@formula("to_float")
def _continuous_variance(logit: Expr) -> Expr:
    size = _size(logit, 1)
    return s.where(s.abs(logit) < 1, _series(logit, 2), 1 / (size * size) - s.exp(-size) / s.pow(s.expm1(-size), 2))


@formula("to_float")
def _continuous_cdf(logit: Expr, value: Expr) -> Expr:
    size, x = _size(logit, _FLAT), s.minimum(s.maximum(value, 0), 1)
    flat = x + logit * x * (x - 1) * (1 / 2 + logit * (2 * x - 1) / 12)
    return s.where(s.abs(logit) < _FLAT, flat, s.exp(s.relu(logit) * (x - 1)) * s.expm1(-size * x) / s.expm1(-size))


@formula("to_float")
def _continuous_icdf(logit: Expr, u: Expr) -> Expr:
    size = _size(logit, _FLAT)
    from_peak = s.minimum(-s.log1p(s.where(logit < 0, u, 1 - u) * s.expm1(-size)) / size, 1)
    flat = u + logit * u * (1 - u) * (1 / 2 + logit * (1 - 2 * u) / 6)
    return s.where(s.abs(logit) < _FLAT, flat, s.where(logit < 0, from_peak, 1 - from_peak))


class ContinuousBernoulli(Binary, ExponentialFamily):
    """A number from 0 to 1, with a density in proportion to `probs ** x * (1 - probs) ** (1 - x)`.

    `lims` is where PyTorch approximates its formulas. These are accurate everywhere, so it changes nothing.
    """

    support = constraints.unit_interval
    has_rsample = True
    _mean_carrier_measure = 0

    def __init__(
        self,
        probs: Param = None,
        logits: Param = None,
        lims: tuple[float, float] = (0.499, 0.501),
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(probs, logits, validate_args)

    @property
    def mean(self) -> Tensor:
        return apply(_continuous_mean, self.logits)

    @property
    def variance(self) -> Tensor:
        return apply(_continuous_variance, self.logits)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self._by_inversion(self.logits, sample_shape)

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        return value * self.logits - self._log_normalizer(self.logits)

    def cdf(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        return apply(_continuous_cdf, self.logits, value)

    def icdf(self, value: Tensor) -> Tensor:
        return apply(_continuous_icdf, self.logits, value)

    def entropy(self) -> Tensor:
        return self._log_normalizer(self.logits) - self.mean * self.logits

    @property
    def _natural_params(self) -> Sequence[Tensor]:
        return (self.logits,)

    def _log_normalizer(self, logits: Tensor) -> Tensor:
        return apply(_continuous_normalizer, logits)
