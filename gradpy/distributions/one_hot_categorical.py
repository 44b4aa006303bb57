"""The categorical distribution over one-hot vectors."""

from __future__ import annotations

from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.distributions import constraints
from gradpy.distributions.categorical import OverCategories
from gradpy.ops.creation import arange

__all__ = ["OneHotCategorical", "OneHotCategoricalStraightThrough"]


class OneHotCategorical(OverCategories):
    """Like `Categorical`, but a sample is a vector with a one at the drawn index."""

    support = constraints.one_hot
    has_enumerate_support = True

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def mode(self) -> Tensor:
        return self._one_hot(self._indices.mode)

    @property
    def variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self._one_hot(self._indices.sample(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        return self._indices.log_prob(value.max(-1).indices)

    def entropy(self) -> Tensor:
        return self._indices.entropy()

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return self._one_hot(self._indices.enumerate_support(expand))

    def _one_hot(self, indices: Tensor) -> Tensor:
        return (indices.unsqueeze(-1) == arange(self.event_shape[0], device=indices.device)).to(self.probs.dtype)


class OneHotCategoricalStraightThrough(OneHotCategorical):
    """Its `rsample` gives one-hot vectors that pass their gradient straight on to `probs`."""

    has_rsample = True

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.sample(sample_shape) + (self.probs - self.probs.detach())
