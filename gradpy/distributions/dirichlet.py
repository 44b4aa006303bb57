"""The Dirichlet distribution."""

from __future__ import annotations

from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.distributions import constraints
from gradpy.distributions.distribution import Distribution
from gradpy.distributions.gamma import log_gamma_sample
from gradpy.distributions.utils import inside_unit, precise, rounded_like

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
        values = log_gamma_sample(self.concentration, self._extended_shape(sample_shape)).softmax(-1)
        return inside_unit(rounded_like(values, self.concentration))

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        result = (precise(self.concentration) - 1).xlogy(value).sum(-1) - self._log_volume()
        return rounded_like(result, self.concentration, value)

    def entropy(self) -> Tensor:
        a = precise(self.concentration)
        result = self._log_volume() - ((a - 1) * (a.digamma() - a.sum(-1, True).digamma())).sum(-1)
        return rounded_like(result, self.concentration)

    def _log_volume(self) -> Tensor:
        a = precise(self.concentration)
        return a.lgamma().sum(-1) - a.sum(-1).lgamma()
