"""The binomial distribution."""

from __future__ import annotations

from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.distributions import constraints
from gradpy.distributions.binary import Counted, Param
from gradpy.distributions.constraints import Constraint
from gradpy.distributions.utils import precise, rounded_like
from gradpy.engine.grad_mode import no_grad
from gradpy.nn.functional import logsigmoid
from gradpy.ops.creation import arange
from gradpy.ops.random import binomial

__all__ = ["Binomial"]


class Binomial(Counted):
    """The number of ones in `total_count` tosses of a coin."""

    arg_constraints = {"total_count": constraints.nonnegative_integer, **Counted.arg_constraints}  # noqa: RUF012
    has_enumerate_support = True

    def __init__(
        self,
        total_count: Tensor | float = 1,
        probs: Param = None,
        logits: Param = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(total_count, probs, logits, validate_args)

    @property
    def support(self) -> Constraint:
        return constraints.integer_interval(0, self.total_count)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def mode(self) -> Tensor:
        return ((self.total_count + 1) * self.probs).floor().clamp(max=self.total_count)

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    @no_grad()
    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        shape = self._extended_shape(sample_shape)
        return binomial(self.total_count.expand(shape), self.probs.expand(shape))

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        n, ones, logits = precise(self.total_count), precise(value), precise(self.logits)
        ways = (n + 1).lgamma() - (ones + 1).lgamma() - (n - ones + 1).lgamma()
        result = ways + ones * logsigmoid(logits) + (n - ones) * logsigmoid(-logits)
        return rounded_like(result, self.logits, value)

    def entropy(self) -> Tensor:
        log_probs = self.log_prob(self.enumerate_support(expand=False))
        return -(log_probs.exp() * log_probs).sum(0)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        counts = self.total_count
        if counts.min() != (most := counts.max()):
            raise NotImplementedError("Binomial: this needs the same total_count throughout the batch")
        return self._enumerated(arange(int(most) + 1, dtype=counts.dtype, device=counts.device), expand)
