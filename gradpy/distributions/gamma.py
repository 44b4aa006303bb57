"""The gamma distribution."""

from __future__ import annotations

from collections.abc import Sequence

from gradpy import special
from gradpy._tensor import Tensor
from gradpy.distributions import constraints
from gradpy.distributions.exp_family import ExponentialFamily
from gradpy.distributions.implicit import log_gamma_rsample
from gradpy.distributions.utils import broadcast_all, least_positive, precise, rounded_like

__all__ = ["Gamma"]


class Gamma(ExponentialFamily):
    """The time until `concentration` events have happened at a steady `rate`."""

    arg_constraints = {"concentration": constraints.positive, "rate": constraints.positive}  # noqa: RUF012
    support = constraints.nonnegative
    has_rsample = True
    _mean_carrier_measure = 0

    def __init__(self, concentration: Tensor | float, rate: Tensor | float, validate_args: bool | None = None) -> None:
        self.concentration, self.rate = broadcast_all(concentration, rate)
        super().__init__(self.rate.shape, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.rate

    @property
    def mode(self) -> Tensor:
        return ((self.concentration - 1) / self.rate).clamp(min=0)

    @property
    def variance(self) -> Tensor:
        return self.mean / self.rate

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        values = log_gamma_rsample(self.concentration, self._extended_shape(sample_shape)).exp() / self.rate
        values = rounded_like(values, self.concentration, self.rate)
        return values.clamp(min=least_positive(values.dtype))

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        a, rate, x = precise(self.concentration), precise(self.rate), precise(value)
        result = (a - 1).xlogy(x) + a * rate.log() - rate * x - a.lgamma()
        return rounded_like(result, self.concentration, self.rate, value)

    def cdf(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        return special.gammainc(self.concentration, self.rate * value)

    def entropy(self) -> Tensor:
        a = precise(self.concentration)
        result = a.lgamma() - (a - 1) * a.digamma() + a - precise(self.rate).log()
        return rounded_like(result, self.concentration, self.rate)

    @property
    def _natural_params(self) -> Sequence[Tensor]:
        return self.concentration - 1, -self.rate

    def _log_normalizer(self, power: Tensor, slope: Tensor) -> Tensor:
        return (power + 1).lgamma() - (power + 1) * (-slope).log()
