"""The inverse gamma distribution."""

from __future__ import annotations

import math

from gradpy._tensor import Tensor
from gradpy.distributions import constraints
from gradpy.distributions.gamma import Gamma
from gradpy.distributions.transformed_distribution import TransformedDistribution, of_base
from gradpy.distributions.transforms import PowerTransform

__all__ = ["InverseGamma"]


class InverseGamma(TransformedDistribution):
    """The reciprocal of a `Gamma` sample."""

    arg_constraints = Gamma.arg_constraints
    support = constraints.positive
    concentration, rate = of_base("concentration"), of_base("rate")

    def __init__(self, concentration: Tensor | float, rate: Tensor | float, validate_args: bool | None = None) -> None:
        super().__init__(Gamma(concentration, rate, validate_args), PowerTransform(-1.0), validate_args)

    @property
    def mean(self) -> Tensor:
        return (self.rate / (self.concentration - 1)).where(self.concentration > 1, math.inf)

    @property
    def mode(self) -> Tensor:
        return self.rate / (self.concentration + 1)

    @property
    def variance(self) -> Tensor:
        a = self.concentration
        return ((self.rate / (a - 1)).square() / (a - 2)).where(a > 2, math.inf)

    def entropy(self) -> Tensor:
        return self.base_dist.entropy() + 2 * (self.rate.log() - self.concentration.digamma())
