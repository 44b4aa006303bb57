"""Student's t distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.distributions import constraints
from gradpy.distributions.distribution import Distribution
from gradpy.distributions.implicit import log_gamma_rsample
from gradpy.distributions.utils import broadcast_all, precise, rounded_like

__all__ = ["StudentT"]


class StudentT(Distribution):
    """A bell around `loc` whose tails grow heavier as its degrees of freedom, `df`, grow fewer."""

    arg_constraints = {"df": constraints.positive, "loc": constraints.real, "scale": constraints.positive}  # noqa: RUF012
    support = constraints.real
    has_rsample = True

    def __init__(
        self,
        df: Tensor | float,
        loc: Tensor | float = 0.0,
        scale: Tensor | float = 1.0,
        validate_args: bool | None = None,
    ) -> None:
        self.df, self.loc, self.scale = broadcast_all(df, loc, scale)
        super().__init__(self.df.shape, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.loc.where(self.df > 1, math.nan)

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        df = self.df.where(self.df > 2, 3)  # a pole would reach the gradient
        return (self.scale.square() * df / (df - 2)).where(self.df > 2, math.inf).where(self.df > 1, math.nan)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        half = precise(self.df) / 2
        log_gamma = log_gamma_rsample(half, self._extended_shape(sample_shape))
        noise = log_gamma.new_empty(log_gamma.shape).normal_() * ((half.log() - log_gamma) / 2).exp()
        return rounded_like(self.loc + self.scale * noise, self.df, self.loc, self.scale)

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        df, z = precise(self.df), precise((value - self.loc) / self.scale)
        return rounded_like(-(df + 1) / 2 * (z.square() / df).log1p() - self._log_width(), self.df, self.loc, value)

    def entropy(self) -> Tensor:
        half = precise(self.df) / 2
        return rounded_like(self._log_width() + (half + 0.5) * ((half + 0.5).digamma() - half.digamma()), self.df)

    def _log_width(self) -> Tensor:
        df = precise(self.df)
        return precise(self.scale).log() + (math.pi * df).log() / 2 + (df / 2).lgamma() - ((df + 1) / 2).lgamma()
