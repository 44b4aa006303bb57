"""The LKJ distribution of correlation matrices, by their Cholesky factors."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.distributions import constraints
from gradpy.distributions.distribution import Distribution
from gradpy.distributions.utils import broadcast_all, precise, rounded_like
from gradpy.distributions.wishart import bartlett_factor, half_degrees
from gradpy.engine.grad_mode import no_grad

__all__ = ["LKJCholesky"]


class LKJCholesky(Distribution):
    """Factors of `dim` by `dim` correlation matrices `C`, whose density follows `det(C) ** (concentration - 1)`."""

    arg_constraints = {"concentration": constraints.positive}  # noqa: RUF012
    support = constraints.corr_cholesky

    def __init__(self, dim: int, concentration: Tensor | float = 1.0, validate_args: bool | None = None) -> None:
        if dim < 2:
            raise ValueError(f"LKJCholesky: dim must be at least 2, got {dim}")
        self.dim, (self.concentration,) = dim, broadcast_all(concentration)
        super().__init__(self.concentration.shape, (dim, dim), validate_args)

    @no_grad()
    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        rows = bartlett_factor(self._half_degrees(), self._extended_shape(sample_shape))
        return (rows / rows.norm(2, -1, True)).to(self.concentration.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        halves = self._half_degrees()
        powers = (2 * halves - 2) * precise(value).diagonal(0, -2, -1).log()
        terms = (powers - halves.lgamma() + halves[..., :1].lgamma())[..., 1:]
        return rounded_like(terms.sum(-1) - math.comb(self.dim, 2) * math.log(math.pi) / 2, self.concentration, value)

    def _half_degrees(self) -> Tensor:
        """Those of a Wishart matrix that has such correlations."""
        return half_degrees(2 * precise(self.concentration) + (self.dim - 1), self.dim)
