"""The log-normal distribution."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy.distributions import constraints
from gradpy.distributions.normal import Normal
from gradpy.distributions.transformed_distribution import TransformedDistribution, of_base
from gradpy.distributions.transforms import ExpTransform

__all__ = ["LogNormal"]


class LogNormal(TransformedDistribution):
    """`exp` of a `Normal(loc, scale)` sample."""

    arg_constraints = Normal.arg_constraints
    support = constraints.positive
    loc, scale = of_base("loc"), of_base("scale")

    def __init__(self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None) -> None:
        super().__init__(Normal(loc, scale, validate_args), ExpTransform(), validate_args)

    @property
    def mean(self) -> Tensor:
        return (self.loc + self.scale.square() / 2).exp()

    @property
    def mode(self) -> Tensor:
        return (self.loc - self.scale.square()).exp()

    @property
    def variance(self) -> Tensor:
        return self.scale.square().expm1() * self.mean.square()

    def entropy(self) -> Tensor:
        return self.base_dist.entropy() + self.loc
