"""The normal distribution of vectors. Its matrix work takes a few launches a column, so it suits short vectors."""

from __future__ import annotations

from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.core import shapes
from gradpy.distributions import constraints
from gradpy.distributions.distribution import Distribution
from gradpy.distributions.normal import LOG_ROOT_TAU
from gradpy.distributions.utils import lazy_property, one_of, precise, rounded_like
from gradpy.ops.joining import cat
from gradpy.ops.random import randn

__all__ = ["MultivariateNormal"]


def _cholesky(matrix: Tensor) -> Tensor:
    """The lower triangle `L` for which `L @ L.mT` is the matrix. Each step takes one column's part out."""
    left, columns = (precise(matrix) + matrix.mT) / 2, []
    for i in range(matrix.shape[-1]):
        column = left[..., i : i + 1] * left[..., i : i + 1, i : i + 1].rsqrt()
        left = left.addcmul(column, column.mT, value=-1)
        columns.append(column)
    return rounded_like(cat(columns, -1).tril(), matrix)


def _solve_lower(lower: Tensor, right: Tensor) -> Tensor:
    """The matrix `X` for which `lower @ X` is `right`."""
    rows, left = [], precise(right)
    for i in range(lower.shape[-1]):
        rows.append(left[..., i : i + 1, :] / lower[..., i : i + 1, i : i + 1])
        left = left.addcmul(lower[..., i : i + 1], rows[-1], value=-1)
    return rounded_like(cat(rows, -2), lower, right)


def _inverse(lower: Tensor) -> Tensor:
    return _solve_lower(lower, lower.new_ones(lower.shape[-1]).diag())


class _PositiveDefinite(constraints.Constraint):
    event_dim = 2

    def check(self, value: Tensor) -> Tensor:
        symmetric = value.isclose(value.mT, atol=1e-6).all((-2, -1))
        return symmetric & (_cholesky(value).diagonal(0, -2, -1) > 0).all(-1)

    def __repr__(self) -> str:
        return "PositiveDefinite()"


class MultivariateNormal(Distribution):
    """Vectors around `loc`. Give their covariance, its inverse, or its lower-triangular factor."""

    arg_constraints = {  # noqa: RUF012
        "loc": constraints.real_vector,
        "covariance_matrix": _PositiveDefinite(),
        "precision_matrix": _PositiveDefinite(),
        "scale_tril": constraints.lower_cholesky,
    }
    support = constraints.real_vector
    has_rsample = True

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

    @lazy_property
    def scale_tril(self) -> Tensor:
        """The lower triangle `L` for which `L @ L.mT` is the covariance."""
        if "covariance_matrix" in vars(self):
            return _cholesky(self.covariance_matrix)
        return _inverse(_cholesky(self.precision_matrix.flip(-2, -1)).flip(-2, -1).mT)

    @lazy_property
    def covariance_matrix(self) -> Tensor:
        """The covariance of each element with each other."""
        return self.scale_tril @ self.scale_tril.mT

    @lazy_property
    def precision_matrix(self) -> Tensor:
        """The inverse of the covariance."""
        inverse = _inverse(self.scale_tril)
        return inverse.mT @ inverse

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
        return self.loc + (self.scale_tril @ noise.unsqueeze(-1)).squeeze(-1)

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        return -0.5 * self._whitened_square((value - self.loc).unsqueeze(-1)) - self._log_normaliser()

    def entropy(self) -> Tensor:
        return self._log_normaliser() + self.event_shape[0] / 2

    def _whitened_square(self, columns: Tensor) -> Tensor:
        """The total squared length of column vectors, in standard deviations."""
        return _solve_lower(self.scale_tril, columns).square().sum((-2, -1))

    def _log_normaliser(self) -> Tensor:
        return self.scale_tril.diagonal(0, -2, -1).log().sum(-1) + self.event_shape[0] * LOG_ROOT_TAU
