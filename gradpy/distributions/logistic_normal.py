"""The logistic-normal distribution."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy.distributions import constraints
from gradpy.distributions.normal import Normal
from gradpy.distributions.transformed_distribution import TransformedDistribution, of_base
from gradpy.distributions.transforms import StickBreakingTransform

__all__ = ["LogisticNormal"]


class LogisticNormal(TransformedDistribution):
    """Probabilities made from a vector of `Normal(loc, scale)` samples by `StickBreakingTransform`."""

    arg_constraints = Normal.arg_constraints
    support = constraints.simplex
    loc, scale = of_base("loc"), of_base("scale")

    def __init__(self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None) -> None:
        base = Normal(loc, scale, validate_args)
        super().__init__(base if base.batch_shape else base.expand((1,)), StickBreakingTransform(), validate_args)
