"""The Dirichlet distribution."""

from __future__ import annotations

from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.distributions import constraints
from gradpy.distributions.distribution import Distribution
from gradpy.distributions.gamma import log_gamma_sample
from gradpy.distributions.utils import inside_unit

__all__ = ["Dirichlet"]


class Dirichlet(Distribution):
    """Vectors of probabilities, along the last dimension. It has no `rsample`."""

    arg_constraints = {"concentration": constraints.independent(constraints.positive, 1)}  # noqa: RUF012
    support = constraints.simplex

    def __init__(self, concentration: Tensor, validate_args: bool | None = None) -> None:
        if not concentration.ndim:
            raise ValueError("Dirichlet: concentration needs at least one dimension")
        self.concentration = concentration
        super().__init__(concentration.shape[:-1], concentration.shape[-1:], validate_args)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.concentration.sum(-1, True)

    @property
    def variance(self) -> Tensor:
        mean = self.mean
        return mean * (1 - mean) / (self.concentration.sum(-1, True) + 1)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return inside_unit(log_gamma_sample(self.concentration, self._extended_shape(sample_shape)).softmax(-1))

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        return (self.concentration - 1).xlogy(value).sum(-1) - self._log_volume()

    def entropy(self) -> Tensor:
        a = self.concentration
        return self._log_volume() - ((a - 1) * (a.digamma() - a.sum(-1, True).digamma())).sum(-1)

    def _log_volume(self) -> Tensor:
        return self.concentration.lgamma().sum(-1) - self.concentration.sum(-1).lgamma()
