"""The negative binomial distribution."""

from __future__ import annotations

from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.distributions import constraints
from gradpy.distributions.binary import Counted
from gradpy.distributions.implicit import log_gamma_sample
from gradpy.distributions.utils import precise, rounded_like
from gradpy.engine.grad_mode import no_grad
from gradpy.nn.functional import logsigmoid
from gradpy.ops.random import poisson

__all__ = ["NegativeBinomial"]


class NegativeBinomial(Counted):
    """The number of ones that a coin gives before `total_count` zeros."""

    arg_constraints = {  # noqa: RUF012
        "total_count": constraints.greater_than_eq(0),
        "probs": constraints.half_open_interval(0.0, 1.0),
        "logits": constraints.real,
    }
    support = constraints.nonnegative_integer

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.logits.exp()

    @property
    def mode(self) -> Tensor:
        return ((self.total_count - 1) * self.logits.exp()).floor().clamp(min=0)

    @property
    def variance(self) -> Tensor:
        return self.mean / (-self.logits).sigmoid()

    @no_grad()
    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        log_rate = log_gamma_sample(self.total_count, self._extended_shape(sample_shape)) + self.logits
        return poisson(log_rate.exp()).to(self.logits.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        zeros, ones, logits = precise(self.total_count), precise(value), precise(self.logits)
        ways = ((zeros + ones).lgamma() - (ones + 1).lgamma() - zeros.lgamma()).masked_fill(zeros + ones == 0, 0)
        return rounded_like(ways + ones * logsigmoid(logits) + zeros * logsigmoid(-logits), self.logits, value)
