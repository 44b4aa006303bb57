"""The Laplace distribution."""

from __future__ import annotations

from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.distributions.location_scale import LocationScale

__all__ = ["Laplace"]


class Laplace(LocationScale):
    """A density that falls away from `loc` by a factor of e for each `scale`."""

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return 2 * self.scale.square()

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        up, down = self.loc.new_empty(2, *self._extended_shape(sample_shape)).exponential_()
        return self.loc.addcmul(up - down, self.scale)

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        return -((value - self.loc).abs() / self.scale + (2 * self.scale).log())

    def cdf(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        z = (value - self.loc) / self.scale
        tail = z.where(z < 0, -z).exp() / 2  # `abs` would have no slope at `loc`
        return tail.where(z < 0, 1 - tail)

    def icdf(self, value: Tensor) -> Tensor:
        z = (2 * value.where(value < 0.5, 1 - value)).log()
        return self.loc + self.scale * z.where(value < 0.5, -z)

    def entropy(self) -> Tensor:
        return (2 * self.scale).log() + 1
