"""The generalised Pareto distribution."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from gradpy._tensor import Tensor
from gradpy.distributions import constraints
from gradpy.distributions.constraints import Constraint
from gradpy.distributions.distribution import Distribution
from gradpy.distributions.utils import broadcast_all

__all__ = ["GeneralizedPareto"]

_TINY = 1e-8  # a concentration that counts as 0, where the formulas take their limits


class GeneralizedPareto(Distribution):
    """Excesses over `loc`. A `concentration` above 0 gives a power law, 0 an exponential, and less a cut-off."""

    arg_constraints = {"loc": constraints.real, "scale": constraints.positive, "concentration": constraints.real}  # noqa: RUF012
    has_rsample = True

    def __init__(
        self,
        loc: Tensor | float,
        scale: Tensor | float,
        concentration: Tensor | float,
        validate_args: bool | None = None,
    ) -> None:
        self.loc, self.scale, self.concentration = broadcast_all(loc, scale, concentration)
        super().__init__(self.loc.shape, validate_args=validate_args)

    @property
    def support(self) -> Constraint:
        end = (self.loc - self.scale / self.concentration).where(self.concentration < 0, math.inf)
        return constraints.interval(self.loc, end)

    @property
    def mean(self) -> Tensor:
        exists = self.concentration < 1
        return (self.loc + self.scale / (1 - self.concentration.where(exists, 0))).where(exists, math.nan)

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        c = self.concentration.where(exists := self.concentration < 0.5, 0)
        return ((self.scale / (1 - c)).square() / (1 - 2 * c)).where(exists, math.nan)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self._by_inversion(self.loc, sample_shape)

    def log_prob(self, value: Tensor) -> Tensor:
        return (1 + self.concentration) * self.log_survival_function(value) - self.scale.log()

    def log_survival_function(self, value: Tensor) -> Tensor:
        """Return the logarithm of `1 - cdf(value)`."""
        self._validate_sample(value)
        return -self._bent(Tensor.log1p, -0.5, (value - self.loc) / self.scale)

    def log_cdf(self, value: Tensor) -> Tensor:
        """Return the logarithm of `cdf(value)`."""
        return self.cdf(value).log()

    def cdf(self, value: Tensor) -> Tensor:
        return -self.log_survival_function(value).expm1()

    def icdf(self, value: Tensor) -> Tensor:
        return self.loc + self.scale * self._bent(Tensor.expm1, 0.5, -(-value).log1p())

    def entropy(self) -> Tensor:
        return self.scale.log() + self.concentration + 1

    def _bent(self, function: Callable[[Tensor], Tensor], curve: float, x: Tensor) -> Tensor:
        """`function(c * x) / c` for the concentration `c`, where `function(t)` starts as `t + curve * t * t`."""
        c, flat = self.concentration, self.concentration.abs() <= _TINY
        return (x + curve * c * x * x).where(flat, function(c * x) / c.masked_fill(flat, 1))
