"""The Bernoulli distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.distributions import constraints
from gradpy.distributions.binary import Binary
from gradpy.distributions.exp_family import ExponentialFamily
from gradpy.distributions.utils import broadcast_all
from gradpy.nn.functional import binary_cross_entropy_with_logits, logsigmoid
from gradpy.ops.creation import arange

__all__ = ["Bernoulli"]


class Bernoulli(Binary, ExponentialFamily):
    """One with probability `probs`, or with log-odds `logits`, and zero otherwise."""

    support = constraints.boolean
    has_enumerate_support = True
    _mean_carrier_measure = 0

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

    @property
    def _natural_params(self) -> Sequence[Tensor]:
        return (self.logits,)

    def _log_normalizer(self, logits: Tensor) -> Tensor:
        return -logsigmoid(-logits)
