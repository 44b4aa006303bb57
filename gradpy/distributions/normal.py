"""The normal distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.distributions.exp_family import ExponentialFamily
from gradpy.distributions.location_scale import LocationScale
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import formula
from gradpy.ops.random import randn
from gradpy.primitives.pointwise import apply

__all__ = ["Normal"]

LOG_ROOT_TAU = math.log(math.tau) / 2


@formula("to_float")
def _normal_log_prob(value: Expr, loc: Expr, scale: Expr) -> Expr:
    z = (value - loc) / scale
    return -0.5 * (z * z) - s.log(scale) - LOG_ROOT_TAU


class Normal(LocationScale, ExponentialFamily):
    """The bell curve with mean `loc` and standard deviation `scale`."""

    _mean_carrier_measure = 0

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def stddev(self) -> Tensor:
        return self.scale

    @property
    def variance(self) -> Tensor:
        return self.scale.square()

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        noise = randn(self._extended_shape(sample_shape), dtype=self.loc.dtype, device=self.loc.device)
        return self.loc.addcmul(noise, self.scale)

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        return apply(_normal_log_prob, value, self.loc, self.scale)

    def cdf(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        return 0.5 * ((self.loc - value) / (self.scale * math.sqrt(2))).erfc()

    def icdf(self, value: Tensor) -> Tensor:
        return self.loc.addcmul(self.scale, (2 * value - 1).erfinv(), value=math.sqrt(2))

    def entropy(self) -> Tensor:
        return self.scale.log() + (0.5 + LOG_ROOT_TAU)

    @property
    def _natural_params(self) -> Sequence[Tensor]:
        return self.loc / self.variance, -0.5 / self.variance

    def _log_normalizer(self, linear: Tensor, square: Tensor) -> Tensor:
        return -linear.square() / (4 * square) + (-math.pi / square).log() / 2
