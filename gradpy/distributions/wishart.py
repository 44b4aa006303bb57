"""The Wishart distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gradpy import linalg
from gradpy._tensor import Tensor
from gradpy.core import shapes
from gradpy.distributions import constraints
from gradpy.distributions.constraints import Constraint
from gradpy.distributions.exp_family import ExponentialFamily
from gradpy.distributions.implicit import log_gamma_rsample
from gradpy.distributions.multivariate_normal import MultivariateNormal
from gradpy.distributions.utils import broadcast_all, least_positive, one_of
from gradpy.engine import repeat
from gradpy.ops.creation import arange
from gradpy.primitives.batching import every_sample

__all__ = ["Wishart"]

_REDRAWS = 10


def half_degrees(df: Tensor, size: int) -> Tensor:
    """Half the degrees of freedom of each diagonal element of a `bartlett_factor`."""
    return (df.unsqueeze(-1) - arange(size, dtype=df.dtype, device=df.device)) / 2


def bartlett_factor(halves: Tensor, shape: shapes.Shape) -> Tensor:
    """The Cholesky factors of Wishart samples whose covariance is the identity."""
    diagonal = ((log_gamma_rsample(halves, shape[:-1]) + math.log(2)) / 2).exp()
    floor = math.sqrt(least_positive(diagonal.dtype))
    return diagonal.new_empty(shape).normal_().tril(-1) + diagonal.clamp(min=floor).diag_embed()


class Wishart(ExponentialFamily):
    """The sum of `outer(x, x)` over `df` normal vectors. Give their covariance, its inverse, or its lower factor."""

    support = constraints.positive_definite
    has_rsample = True
    _mean_carrier_measure = 0

    def __init__(
        self,
        df: Tensor | float,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        name, matrix = one_of(
            covariance_matrix=covariance_matrix, precision_matrix=precision_matrix, scale_tril=scale_tril
        )
        if matrix.ndim < 2:
            raise ValueError(f"Wishart: {name} needs at least two dimensions, got shape {list(matrix.shape)}")
        self.df = broadcast_all(matrix.new_zeros(matrix.shape[:-2]), df)[1].to(matrix)
        origin = matrix.new_zeros(*self.df.shape, matrix.shape[-1])
        self._vectors = MultivariateNormal(origin, **{name: matrix}, validate_args=validate_args)
        super().__init__(self.df.shape, matrix.shape[-2:], validate_args)

    @property
    def arg_constraints(self) -> dict[str, Constraint]:
        matrices = {name: each for name, each in MultivariateNormal.arg_constraints.items() if name != "loc"}
        return {**matrices, "df": constraints.greater_than(self._size - 1)}

    @property
    def covariance_matrix(self) -> Tensor:
        """The covariance of the vectors."""
        return self._vectors.covariance_matrix

    @property
    def precision_matrix(self) -> Tensor:
        """The inverse of the covariance."""
        return self._vectors.precision_matrix

    @property
    def scale_tril(self) -> Tensor:
        """The lower triangle `L` for which `L @ L.mT` is the covariance."""
        return self._vectors.scale_tril

    @property
    def mean(self) -> Tensor:
        return self.df[..., None, None] * self.covariance_matrix

    @property
    def mode(self) -> Tensor:
        spare = self.df[..., None, None] - self._size - 1
        return spare.where(spare > 0, math.nan) * self.covariance_matrix

    @property
    def variance(self) -> Tensor:
        diagonal = self.covariance_matrix.diagonal(0, -2, -1)
        return self.df[..., None, None] * (
            self.covariance_matrix.square() + diagonal[..., None] * diagonal[..., None, :]
        )

    def rsample(self, sample_shape: Sequence[int] = (), max_try_correction: int | None = None) -> Tensor:
        """A sample that rounding has made singular is drawn again, up to `max_try_correction` times.

        Looking for those waits for the GPU, so by default it is left out under `compile` or `validate_args=False`.
        """
        if max_try_correction is None:
            max_try_correction = (
                _REDRAWS if self._validate_args and not (repeat.current.capture or self.df.is_meta) else 0
            )
        drawn = self._draw(sample_shape)
        for _ in range(max_try_correction):
            if every_sample(valid := self.support.check(drawn.detach())).all():
                break
            drawn = drawn.where(valid[..., None, None], self._draw(sample_shape))
        return drawn

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        trace = (self.precision_matrix * value).sum((-2, -1))
        return (self.df - self._size - 1) * _half_log_det(linalg.cholesky(value)) - trace / 2 - self._log_volume()

    def entropy(self) -> Tensor:
        digammas = half_degrees(self.df, self._size).digamma().sum(-1)
        mean_log_det = digammas + self._size * math.log(2) + 2 * _half_log_det(self.scale_tril)
        return self._log_volume() + (self.df * self._size - (self.df - self._size - 1) * mean_log_det) / 2

    @property
    def _size(self) -> int:
        return self._vectors.event_shape[0]

    def _draw(self, sample_shape: Sequence[int]) -> Tensor:
        noise = bartlett_factor(half_degrees(self.df, self._size), self._extended_shape(sample_shape))
        factor = self.scale_tril @ noise.to(self.df.dtype)
        return factor @ factor.mT

    def _log_volume(self) -> Tensor:
        size = self._size
        return self.df * (_half_log_det(self.scale_tril) + size * math.log(2) / 2) + _log_gammas(self.df, size)

    @property
    def _natural_params(self) -> Sequence[Tensor]:
        return -self.precision_matrix / 2, (self.df - self._size - 1) / 2

    def _log_normalizer(self, matrix: Tensor, power: Tensor) -> Tensor:
        df = 2 * power + self._size + 1
        return _log_gammas(df, self._size) - df * _half_log_det(linalg.cholesky(-matrix))


def _half_log_det(factor: Tensor) -> Tensor:
    """Of the matrix that has this Cholesky factor."""
    return factor.diagonal(0, -2, -1).log().sum(-1)


def _log_gammas(df: Tensor, size: int) -> Tensor:
    """The logarithm of the multivariate gamma function of `df / 2`."""
    return half_degrees(df, size).lgamma().sum(-1) + math.comb(size, 2) * math.log(math.pi) / 2
