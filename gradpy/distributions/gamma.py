"""The gamma distribution."""

from __future__ import annotations

from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.core.shapes import Shape
from gradpy.distributions import constraints
from gradpy.distributions.distribution import Distribution
from gradpy.distributions.utils import broadcast_all, least_positive, precise, rounded_like
from gradpy.engine.grad_mode import no_grad

__all__ = ["Gamma"]

_TRIES = 6  # each is accepted 95 times in 100 or more, so a fixed number serves and nothing waits for the GPU


@no_grad()
def log_gamma_sample(concentration: Tensor, shape: Shape) -> Tensor:
    """Logarithms of samples with a rate of 1, by Marsaglia and Tsang's method. The samples can underflow."""
    concentration = precise(concentration)

    def log_uniform() -> Tensor:
        return concentration.new_empty(shape).exponential_().neg_()

    # The method needs a concentration of 1 or more. So add 1, and a power of a uniform number takes it away again.
    d = concentration + 2 / 3
    slope, cube = (9 * d).rsqrt(), concentration.new_ones(shape)
    for _ in range(_TRIES):
        noise = concentration.new_empty(shape).normal_()
        trial = (1 + slope * noise) ** 3
        accepted = (trial > 0) & (log_uniform() < noise.square() / 2 + d * (1 - trial + trial.log()))
        cube = trial.where(accepted, cube)
    return (d * cube).log() + log_uniform() / concentration


class Gamma(Distribution):
    """The time until `concentration` events have happened at a steady `rate`. It has no `rsample`."""

    arg_constraints = {"concentration": constraints.positive, "rate": constraints.positive}  # noqa: RUF012
    support = constraints.nonnegative

    def __init__(self, concentration: Tensor | float, rate: Tensor | float, validate_args: bool | None = None) -> None:
        self.concentration, self.rate = broadcast_all(concentration, rate)
        super().__init__(self.rate.shape, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.rate

    @property
    def variance(self) -> Tensor:
        return self.mean / self.rate

    @no_grad()
    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        values = log_gamma_sample(self.concentration, self._extended_shape(sample_shape)).exp() / self.rate
        values = rounded_like(values, self.concentration, self.rate)
        return values.clamp(min=least_positive(values.dtype))

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        a, rate, x = precise(self.concentration), precise(self.rate), precise(value)
        result = (a - 1).xlogy(x) + a * rate.log() - rate * x - a.lgamma()
        return rounded_like(result, self.concentration, self.rate, value)

    def entropy(self) -> Tensor:
        a = precise(self.concentration)
        result = a.lgamma() - (a - 1) * a.digamma() + a - precise(self.rate).log()
        return rounded_like(result, self.concentration, self.rate)
