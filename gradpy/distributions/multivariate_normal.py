"""The normal distribution of vectors."""

from __future__ import annotations

from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.core import shapes
from gradpy.core.dtypes import promote_types
from gradpy.distributions import constraints
from gradpy.distributions.distribution import Distribution
from gradpy.distributions.normal import LOG_ROOT_TAU
from gradpy.distributions.utils import lazy_property, one_of, precise, rounded_like
from gradpy.linalg import cholesky_ex, solve_triangular
from gradpy.ops.random import randn

__all__ = ["MultivariateNormal"]


def _inverse(lower: Tensor) -> Tensor:
    return solve_triangular(lower, lower.new_ones(lower.shape[-1]).diag(), upper=False)


class MultivariateNormal(Distribution):
    """Vectors around `loc`. Give their covariance, its inverse, or its lower-triangular factor."""

    arg_constraints = {  # noqa: RUF012
        "loc": constraints.real_vector,
        "covariance_matrix": constraints.positive_definite,
        "precision_matrix": constraints.positive_definite,
        "scale_tril": constraints.lower_cholesky,
    }
    support = constraints.real_vector
    has_rsample = True
    _unbatched = ("_unbroadcasted_scale_tril",)  # a matrix that the batch shares is factorised and applied once

    def __init__(
        self,
        loc: Tensor,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        name, matrix = one_of(
            covariance_matrix=covariance_matrix, precision_matrix=precision_matrix, scale_tril=scale_tril
        )
        if not loc.ndim or matrix.shape[-2:] != (loc.shape[-1],) * 2:
            raise ValueError(f"loc of shape {list(loc.shape)} does not match {name} of shape {list(matrix.shape)}")
        batch = shapes.broadcast("MultivariateNormal", loc.shape[:-1], matrix.shape[:-2])
        self.loc = loc.expand(*batch, -1)
        setattr(self, name, matrix.expand(*batch, -1, -1))
        super().__init__(batch, loc.shape[-1:], validate_args)
        if covariance_matrix is not None:
            matrix = cholesky_ex(matrix).L
        elif precision_matrix is not None:
            matrix = rounded_like(_inverse(cholesky_ex(precise(matrix).flip(-2, -1)).L.flip(-2, -1).mT), matrix)
        self._unbroadcasted_scale_tril = matrix

    @lazy_property
    def scale_tril(self) -> Tensor:
        """The lower triangle `L` for which `L @ L.mT` is the covariance."""
        return self._unbroadcasted_scale_tril.expand(*self.batch_shape, -1, -1)

    @lazy_property
    def covariance_matrix(self) -> Tensor:
        """The covariance of each element with each other."""
        lower = self._unbroadcasted_scale_tril
        return (lower @ lower.mT).expand(self.scale_tril.shape)

    @lazy_property
    def precision_matrix(self) -> Tensor:
        """The inverse of the covariance."""
        inverse = _inverse(self._unbroadcasted_scale_tril)
        return (inverse.mT @ inverse).expand(self.scale_tril.shape)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return self.scale_tril.square().sum(-1)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        noise = randn(self._extended_shape(sample_shape), dtype=self.loc.dtype, device=self.loc.device)
        return self.loc + (noise.unsqueeze(-2) @ self._unbroadcasted_scale_tril.mT).squeeze(-2)

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        return -0.5 * self._whitened_square((value - self.loc).unsqueeze(-1)) - self._log_normaliser()

    def entropy(self) -> Tensor:
        return self._log_normaliser() + self.event_shape[0] / 2

    def _whitened_square(self, columns: Tensor) -> Tensor:
        """The total squared length of column vectors, in standard deviations."""
        lower = self._unbroadcasted_scale_tril
        dtype = promote_types(lower.dtype, columns.dtype)
        return solve_triangular(lower.to(dtype), columns.to(dtype), upper=False).square().sum((-2, -1))

    def _log_normaliser(self) -> Tensor:
        return self.scale_tril.diagonal(0, -2, -1).log().sum(-1) + self.event_shape[0] * LOG_ROOT_TAU
