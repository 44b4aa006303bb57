"""The F distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.distributions import constraints
from gradpy.distributions.distribution import Distribution
from gradpy.distributions.implicit import log_gamma_rsample
from gradpy.distributions.utils import broadcast_all, least_positive, log_beta, precise, rounded_like

__all__ = ["FisherSnedecor"]


class FisherSnedecor(Distribution):
    """The ratio of two `Chi2` samples, each divided by its degrees of freedom."""

    arg_constraints = {"df1": constraints.positive, "df2": constraints.positive}  # noqa: RUF012
    support = constraints.positive
    has_rsample = True

    def __init__(self, df1: Tensor | float, df2: Tensor | float, validate_args: bool | None = None) -> None:
        self.df1, self.df2 = broadcast_all(df1, df2)
        super().__init__(self.df1.shape, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        n = self.df2.where(self.df2 > 2, math.nan)
        return n / (n - 2)

    @property
    def mode(self) -> Tensor:
        return ((self.df1 - 2) / self.df1 * self.df2 / (self.df2 + 2)).where(self.df1 > 2, math.nan)

    @property
    def variance(self) -> Tensor:
        m, n = self.df1, self.df2.where(self.df2 > 4, math.nan)
        return 2 * (n / (n - 2)).square() * (m + n - 2) / (m * (n - 4))

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        above, below = (log_gamma_rsample(df / 2, self._extended_shape(sample_shape)) for df in (self.df1, self.df2))
        values = rounded_like((above - below).exp() * self.df2 / self.df1, self.df1, self.df2)
        return values.clamp(least_positive(values.dtype), dtypes.finfo(values.dtype).max)

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        a, b, x = precise(self.df1) / 2, precise(self.df2) / 2, precise(value)
        result = a * (a / b).log() + (a - 1) * x.log() - (a + b) * (a / b * x).log1p() - log_beta(a, b)
        return rounded_like(result, self.df1, self.df2, value)
