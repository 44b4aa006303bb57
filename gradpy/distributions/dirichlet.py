"""The Dirichlet distribution."""

from __future__ import annotations

from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.distributions import constraints
from gradpy.distributions.exp_family import ExponentialFamily
from gradpy.distributions.implicit import dirichlet_rsample
from gradpy.distributions.utils import inside_unit, precise, rounded_like
from gradpy.nn.functional import one_hot

__all__ = ["Dirichlet"]


class Dirichlet(ExponentialFamily):
    """Vectors of probabilities, along the last dimension."""

    arg_constraints = {"concentration": constraints.independent(constraints.positive, 1)}  # noqa: RUF012
    support = constraints.simplex
    has_rsample = True

    def __init__(self, concentration: Tensor, validate_args: bool | None = None) -> None:
        if not concentration.ndim:
            raise ValueError("Dirichlet: concentration needs at least one dimension")
        self.concentration = concentration
        super().__init__(concentration.shape[:-1], concentration.shape[-1:], validate_args)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.concentration.sum(-1, True)

    @property
    def mode(self) -> Tensor:
        """If every concentration is below 1, the corner with the largest, as the density has no single peak."""
        a = self.concentration
        excess = (a - 1).clamp(min=0)
        corner = one_hot(a.argmax(-1), a.shape[-1]).to(a.dtype)
        excess = corner.where((a < 1).all(-1, True), excess)
        return excess / excess.sum(-1, True)

    @property
    def variance(self) -> Tensor:
        mean = self.mean
        return mean * (1 - mean) / (self.concentration.sum(-1, True) + 1)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        values = dirichlet_rsample(self.concentration, self._extended_shape(sample_shape))
        return inside_unit(values.to(dtype)) if (dtype := self.concentration.dtype)._narrow_float else values

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        result = (precise(self.concentration) - 1).xlogy(value).sum(-1) - self._log_volume()
        return rounded_like(result, self.concentration, value)

    def entropy(self) -> Tensor:
        a = precise(self.concentration)
        result = self._log_volume() - ((a - 1) * (a.digamma() - a.sum(-1, True).digamma())).sum(-1)
        return rounded_like(result, self.concentration)

    def _log_volume(self) -> Tensor:
        return self._log_normalizer(precise(self.concentration))

    @property
    def _natural_params(self) -> Sequence[Tensor]:
        return (self.concentration,)

    def _log_normalizer(self, a: Tensor) -> Tensor:
        return a.lgamma().sum(-1) - a.sum(-1).lgamma()
