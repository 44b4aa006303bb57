"""A smooth stand-in for one-hot samples, through which gradients pass."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.distributions import constraints
from gradpy.distributions.categorical import Categorical, OverCategories
from gradpy.distributions.transformed_distribution import TransformedDistribution, of_base
from gradpy.distributions.transforms import ExpTransform
from gradpy.distributions.utils import broadcast_all, open_uniform

__all__ = ["ExpRelaxedCategorical", "RelaxedOneHotCategorical"]


class ExpRelaxedCategorical(OverCategories):
    """The logarithm of a `RelaxedOneHotCategorical` sample, whose `log_prob` does not underflow."""

    support = constraints.real_vector
    has_rsample = True
    _unbatched = ("temperature",)

    def __init__(
        self,
        temperature: Tensor | float,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self.temperature = temperature
        super().__init__(probs, logits, validate_args)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        gumbels = -(-open_uniform(self.logits, self._extended_shape(sample_shape)).log()).log()
        return ((self.logits + gumbels) / self.temperature).log_softmax(-1).to(self.logits.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        scores, temperature = broadcast_all(self.logits - value * self.temperature, self.temperature)
        (count,) = self.event_shape
        return scores.log_softmax(-1).sum(-1) + (count - 1) * temperature[..., 0].log() + math.lgamma(count)


class RelaxedOneHotCategorical(TransformedDistribution):
    """A vector of probabilities, which nears a `OneHotCategorical` sample as `temperature` nears 0."""

    arg_constraints = Categorical.arg_constraints
    support = constraints.simplex
    temperature, probs, logits = of_base("temperature"), of_base("probs"), of_base("logits")

    def __init__(
        self,
        temperature: Tensor | float,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        base = ExpRelaxedCategorical(temperature, probs, logits, validate_args)
        super().__init__(base, ExpTransform(), validate_args)
