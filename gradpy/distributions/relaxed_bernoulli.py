"""A smooth stand-in for the Bernoulli distribution, through which gradients pass."""

from __future__ import annotations

from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.distributions import constraints
from gradpy.distributions.binary import Binary, Param
from gradpy.distributions.transformed_distribution import TransformedDistribution, of_base
from gradpy.distributions.transforms import SigmoidTransform
from gradpy.distributions.utils import broadcast_all, open_uniform
from gradpy.nn.functional import logsigmoid

__all__ = ["LogitRelaxedBernoulli", "RelaxedBernoulli"]


class LogitRelaxedBernoulli(Binary):
    """The logit of a `RelaxedBernoulli` sample, whose `log_prob` does not saturate."""

    support = constraints.real
    has_rsample = True
    _unbatched = ("temperature",)

    def __init__(
        self, temperature: Tensor | float, probs: Param = None, logits: Param = None, validate_args: bool | None = None
    ) -> None:
        self.temperature = temperature
        super().__init__(probs, logits, validate_args)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        noise = open_uniform(self.logits, self._extended_shape(sample_shape)).logit()
        return (self.logits + noise.to(self.logits.dtype)) / self.temperature

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        noise, temperature = broadcast_all(value * self.temperature - self.logits, self.temperature)
        return temperature.log() + logsigmoid(noise) + logsigmoid(-noise)


class RelaxedBernoulli(TransformedDistribution):
    """A number between 0 and 1, which nears a `Bernoulli` sample as `temperature` nears 0."""

    arg_constraints = Binary.arg_constraints
    support = constraints.unit_interval
    temperature, probs, logits = of_base("temperature"), of_base("probs"), of_base("logits")

    def __init__(
        self, temperature: Tensor | float, probs: Param = None, logits: Param = None, validate_args: bool | None = None
    ) -> None:
        base = LogitRelaxedBernoulli(temperature, probs, logits, validate_args)
        super().__init__(base, SigmoidTransform(), validate_args)
