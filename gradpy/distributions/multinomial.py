"""The multinomial distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.distributions import constraints
from gradpy.distributions.binomial import Binomial
from gradpy.distributions.categorical import OverCategories
from gradpy.distributions.constraints import Constraint
from gradpy.distributions.utils import precise, rounded_like

__all__ = ["Multinomial"]


class Multinomial(OverCategories):
    """How often each index comes up in `total_count` draws from a `Categorical`. `log_prob` allows fewer."""

    def __init__(
        self,
        total_count: int = 1,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        if not isinstance(total_count, int):
            raise NotImplementedError("Multinomial: total_count must be one int for the whole batch")
        self.total_count = total_count
        super().__init__(probs, logits, validate_args)

    @property
    def support(self) -> Constraint:
        return constraints.multinomial(self.total_count)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        counts = precise(self.probs).new_zeros(self._extended_shape(sample_shape))
        drawn = self._indices.sample((self.total_count, *sample_shape)).movedim(0, -1)
        return counts.scatter_add(-1, drawn, counts.new_ones(()).expand(drawn.shape)).to(self.probs.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        counts, logits = precise(value), precise(self.logits)
        finite = logits.where((counts != 0) | (logits != -math.inf), 0)
        result = (counts.sum(-1) + 1).lgamma() + (counts * finite - (counts + 1).lgamma()).sum(-1)
        return rounded_like(result, self.logits, value)

    def entropy(self) -> Tensor:
        each = Binomial(self.total_count, self.probs, validate_args=False)
        counts = each.enumerate_support(expand=False)
        log_factorials = (each.log_prob(counts).exp() * (counts + 1).lgamma()).sum((0, -1))
        return self.total_count * self._indices.entropy() - math.lgamma(self.total_count + 1) + log_factorials
