"""The Bernoulli distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.distributions import constraints
from gradpy.distributions.distribution import Distribution
from gradpy.distributions.utils import broadcast_all, lazy_property, logits_to_probs, one_of, probs_to_logits
from gradpy.nn.functional import binary_cross_entropy_with_logits
from gradpy.ops.creation import arange

__all__ = ["Bernoulli"]


class Bernoulli(Distribution):
    """One with probability `probs`, or with log-odds `logits`, and zero otherwise."""

    arg_constraints = {"probs": constraints.unit_interval, "logits": constraints.real}  # noqa: RUF012
    support = constraints.boolean
    has_enumerate_support = True

    def __init__(
        self,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        name, value = one_of(probs=probs, logits=logits)
        (value,) = broadcast_all(value)
        setattr(self, name, value)
        super().__init__(value.shape, validate_args=validate_args)

    @lazy_property
    def probs(self) -> Tensor:
        """The probability of a one."""
        return logits_to_probs(self.logits, is_binary=True)

    @lazy_property
    def logits(self) -> Tensor:
        """The log-odds of a one."""
        return probs_to_logits(self.probs, is_binary=True)

    @property
    def param_shape(self) -> Sequence[int]:
        """The shape of `probs` and `logits`."""
        return self.batch_shape

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def mode(self) -> Tensor:
        return (self.probs > 0.5).to(self.probs.dtype).masked_fill(self.probs == 0.5, math.nan)

    @property
    def variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.probs.detach().expand(self._extended_shape(sample_shape)).bernoulli()

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        return self._expected_log_prob(value)

    def entropy(self) -> Tensor:
        return -self._expected_log_prob(self.probs)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return self._enumerated(arange(2, dtype=self.probs.dtype, device=self.probs.device), expand)

    def _expected_log_prob(self, ones: Tensor) -> Tensor:
        logits, ones = broadcast_all(self.logits, ones)
        return -binary_cross_entropy_with_logits(logits, ones, reduction="none")
