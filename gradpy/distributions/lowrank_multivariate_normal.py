"""The normal distribution of long vectors whose elements share a few causes."""

from __future__ import annotations

from collections.abc import Sequence

from gradpy import linalg
from gradpy._tensor import Tensor
from gradpy.core import shapes
from gradpy.distributions import constraints
from gradpy.distributions.distribution import Distribution
from gradpy.distributions.normal import LOG_ROOT_TAU
from gradpy.distributions.utils import lazy_property

__all__ = ["LowRankMultivariateNormal"]


class LowRankMultivariateNormal(Distribution):
    """Vectors around `loc` with the covariance `cov_factor @ cov_factor.mT + diag(cov_diag)`.

    Only the properties that are whole matrices form one. The rest factorise a matrix of the factor's rank.
    """

    arg_constraints = {  # noqa: RUF012
        "loc": constraints.real_vector,
        "cov_factor": constraints.independent(constraints.real, 2),
        "cov_diag": constraints.independent(constraints.positive, 1),
    }
    support = constraints.real_vector
    has_rsample = True
    _unbatched = ("_factor", "_diag", "_capacitance_tril")  # so that a batch that shares them factorises once

    def __init__(self, loc: Tensor, cov_factor: Tensor, cov_diag: Tensor, validate_args: bool | None = None) -> None:
        given = f"loc {list(loc.shape)}, cov_factor {list(cov_factor.shape)} and cov_diag {list(cov_diag.shape)}"
        if not loc.ndim or not loc.shape[-1:] == cov_factor.shape[-2:-1] == cov_diag.shape[-1:]:
            raise ValueError(f"expected shapes (..., n), (..., n, rank) and (..., n), got {given}")
        try:
            batch = shapes.broadcast(
                "LowRankMultivariateNormal", loc.shape[:-1], cov_factor.shape[:-2], cov_diag.shape[:-1]
            )
        except RuntimeError:
            raise ValueError(f"Incompatible batch shapes: {given}") from None
        self._factor, self._diag = cov_factor, cov_diag.unsqueeze(-1)
        self.loc, self.cov_diag = loc.expand(*batch, -1), cov_diag.expand(*batch, -1)
        self.cov_factor = cov_factor.expand(*batch, -1, -1)
        super().__init__(batch, loc.shape[-1:], validate_args)

    @lazy_property
    def covariance_matrix(self) -> Tensor:
        """The covariance of each element with each other."""
        return self._factor @ self._factor.mT + self.cov_diag.diag_embed()

    @lazy_property
    def precision_matrix(self) -> Tensor:
        """The inverse of the covariance."""
        shared = self._shared_precision()
        return self.cov_diag.reciprocal().diag_embed() - shared.mT @ shared

    @lazy_property
    def scale_tril(self) -> Tensor:
        """The lower triangle `L` for which `L @ L.mT` is the covariance."""
        root = self._diag.sqrt()
        return (root * _cholesky_of_one_plus(self._factor / root)).expand(*self.batch_shape, -1, -1)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return self._factor.square().sum(-1) + self.cov_diag

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        own = self.loc.new_empty(self._extended_shape(sample_shape)).normal_()
        causes = self.loc.new_empty(*own.shape[:-1], 1, self._factor.shape[-1]).normal_()
        return self.loc + (causes @ self._factor.mT).squeeze(-2) + self.cov_diag.sqrt() * own

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        return -0.5 * self._whitened_square((value - self.loc).unsqueeze(-1)) - self._log_normaliser()

    def entropy(self) -> Tensor:
        return self._log_normaliser() + self.event_shape[0] / 2

    @lazy_property
    def _capacitance_tril(self) -> Tensor:
        return _cholesky_of_one_plus((self._factor * self._diag.rsqrt()).mT)

    def _shared_precision(self) -> Tensor:
        """By Woodbury's identity, the precision is `diag(1 / cov_diag) - S.mT @ S` for this `S`."""
        return linalg.solve_triangular(self._capacitance_tril, (self._factor / self._diag).mT, upper=False)

    def _whitened_square(self, columns: Tensor) -> Tensor:
        """The total squared length of column vectors, in standard deviations."""
        shared = columns.mT @ self._shared_precision().mT
        return (columns.square() / self._diag).sum((-2, -1)) - shared.square().sum((-2, -1))

    def _log_normaliser(self) -> Tensor:
        shared = self._capacitance_tril.diagonal(0, -2, -1).log().sum(-1)
        return shared + self.cov_diag.log().sum(-1) / 2 + self.event_shape[0] * LOG_ROOT_TAU


def _cholesky_of_one_plus(rows: Tensor) -> Tensor:
    """The factor of `I + rows @ rows.mT`. That is always positive definite, so nothing waits to check it."""
    return linalg.cholesky_ex(rows @ rows.mT + rows.new_ones(rows.shape[-2]).diag()).L
