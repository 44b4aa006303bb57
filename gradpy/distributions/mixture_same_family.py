"""Weighted mixtures of distributions of one type."""

from __future__ import annotations

from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.distributions.categorical import Categorical
from gradpy.distributions.constraints import Constraint, MixtureSameFamilyConstraint
from gradpy.distributions.distribution import Distribution

__all__ = ["MixtureSameFamily"]


class MixtureSameFamily(Distribution):
    """`mixture_distribution` chooses along the last batch dimension of `component_distribution`."""

    def __init__(
        self, mixture_distribution: Categorical, component_distribution: Distribution, validate_args: bool | None = None
    ) -> None:
        batch = component_distribution.batch_shape
        if not isinstance(mixture_distribution, Categorical) or batch[-1:] != mixture_distribution.probs.shape[-1:]:
            raise ValueError(f"expected a Categorical with a choice for each component of batch shape {list(batch)}")
        self.mixture_distribution, self.component_distribution = mixture_distribution, component_distribution
        super().__init__(batch[:-1], component_distribution.event_shape, validate_args)
        self._dim = -1 - len(self.event_shape)  # that of the components, in their samples

    @property
    def support(self) -> Constraint | None:
        base = self.component_distribution.support
        return base and MixtureSameFamilyConstraint(base)

    @property
    def mean(self) -> Tensor:
        return self._expected(self.component_distribution.mean)

    @property
    def variance(self) -> Tensor:
        parts = self.component_distribution
        return self._expected(parts.variance + (parts.mean - self.mean.unsqueeze(self._dim)).square())

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        chosen = self.mixture_distribution.expand(self.batch_shape).sample(sample_shape)
        index = chosen.view(*chosen.shape, *[1] * -self._dim).expand(*chosen.shape, 1, *self.event_shape)
        return self.component_distribution.sample(sample_shape).gather(self._dim, index).squeeze(self._dim)

    def log_prob(self, value: Tensor) -> Tensor:
        each = self.component_distribution.log_prob(value.unsqueeze(self._dim))
        return (each + self.mixture_distribution.logits.log_softmax(-1)).logsumexp(-1)

    def cdf(self, value: Tensor) -> Tensor:
        return (self.component_distribution.cdf(value.unsqueeze(self._dim)) * self.mixture_distribution.probs).sum(-1)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(\n  {self.mixture_distribution},\n  {self.component_distribution})"

    def _expected(self, values: Tensor) -> Tensor:
        weights = self.mixture_distribution.probs
        return (values * weights.view(*weights.shape, *[1] * len(self.event_shape))).sum(self._dim)
