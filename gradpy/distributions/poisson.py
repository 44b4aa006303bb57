"""The Poisson distribution."""

from __future__ import annotations

from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.distributions import constraints
from gradpy.distributions.exp_family import ExponentialFamily
from gradpy.distributions.utils import broadcast_all, precise, rounded_like
from gradpy.ops.random import poisson

__all__ = ["Poisson"]


class Poisson(ExponentialFamily):
    """The number of events in a unit of time, when they happen at a steady `rate`."""

    arg_constraints = {"rate": constraints.nonnegative}  # noqa: RUF012
    support = constraints.nonnegative_integer

    def __init__(self, rate: Tensor | float, validate_args: bool | None = None) -> None:
        (self.rate,) = broadcast_all(rate)
        super().__init__(self.rate.shape, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.rate

    @property
    def mode(self) -> Tensor:
        return self.rate.floor()

    @property
    def variance(self) -> Tensor:
        return self.rate

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return poisson(self.rate.detach().expand(self._extended_shape(sample_shape)))

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        rate, count = precise(self.rate), precise(value)
        return rounded_like(count.xlogy(rate) - rate - (count + 1).lgamma(), self.rate, value)

    @property
    def _natural_params(self) -> Sequence[Tensor]:
        return (self.rate.log(),)

    def _log_normalizer(self, log_rate: Tensor) -> Tensor:
        return log_rate.exp()
