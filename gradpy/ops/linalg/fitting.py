"""Least squares, pseudoinverses and ranks."""

from __future__ import annotations

import math

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy._tensor.tensor import standalone
from gradpy.core import dtypes, shapes
from gradpy.ops.linalg.checks import check_matrices, check_system, holds_vectors, raise_on_failure
from gradpy.ops.linalg.factors import qr
from gradpy.ops.linalg.results import Fit
from gradpy.ops.linalg.spectra import eigh, eigvalsh, svd, svdvals
from gradpy.ops.precision import in_float32
from gradpy.primitives.factoring import identity
from gradpy.primitives.least_squares import fitted
from gradpy.primitives.triangular import substituted

Tolerance = float | Tensor | None


def _significant(a: Tensor, values: Tensor, atol: Tolerance, rtol: Tolerance) -> Tensor:
    """Which of a matrix's singular values, or eigenvalues, do not count as zero."""
    sizes = values.abs()
    if not sizes.shape[-1]:
        return sizes > 0

    def of_each(tolerance: float | Tensor) -> Tensor:
        given = tolerance.detach().to(sizes) if isinstance(tolerance, Tensor) else sizes.new_full((), tolerance)
        return given.unsqueeze(-1)

    least, rounding = of_each(0 if atol is None else atol), dtypes.finfo(sizes.dtype).eps * max(a.shape[-2:])
    share = of_each(rounding) * (least <= 0) if rtol is None else of_each(rtol)
    return sizes > least.maximum(share * sizes.amax(-1, True))


@overridable
@in_float32
def matrix_rank(
    input: Tensor, tol: Tolerance = None, hermitian: bool = False, *, atol: Tolerance = None, rtol: Tolerance = None
) -> Tensor:
    """Count the singular values above `atol`, and above `rtol` times the largest.

    Without a positive `atol`, `rtol` is by default the dtype's precision times the longer side. `tol` is an older
    name for `atol` with no `rtol`.
    """
    check_matrices("linalg.matrix_rank", input, square=hermitian)
    if tol is not None:
        if atol is not None or rtol is not None:
            raise TypeError("linalg.matrix_rank: give either tol, or atol and rtol")
        atol, rtol = tol, 0
    return _significant(input, (eigvalsh if hermitian else svdvals)(input.detach()), atol, rtol).sum(-1)


@overridable
@in_float32
def pinv(
    input: Tensor, rcond: Tolerance = None, hermitian: bool = False, *, atol: Tolerance = None, rtol: Tolerance = None
) -> Tensor:
    """Return the pseudoinverse, with the singular values that `matrix_rank` counts. `rcond` is an older `rtol`."""
    check_matrices("linalg.pinv", input, square=hermitian)
    if rcond is not None:
        if atol is not None or rtol is not None:
            raise TypeError("linalg.pinv: give either rcond, or atol and rtol")
        rtol = rcond
    if input.shape[-2] > input.shape[-1]:  # which keeps the identity small
        return pinv(input.mH, atol=atol, rtol=rtol).mH.contiguous()
    if hermitian:
        values, u = eigh(input.detach())
        v = u
    else:
        u, values, vh = svd(input.detach(), full_matrices=False)
        v = vh.mH
    values = values.where(_significant(input, values, atol, rtol), math.inf)
    return fitted(input, identity(input, input.shape[-2]), u, values, v)


def _full_rank_fit(a: Tensor, b: Tensor) -> Tensor:
    tall = a.shape[-2] >= a.shape[-1]
    q, r = qr(a if tall else a.mH)
    raise_on_failure("linalg.lstsq", (r.diagonal(0, -2, -1) == 0).any(-1), "The input matrix does not have full rank.")
    r = r.expand(*b.shape[:-2], -1, -1)
    return substituted(r, q.mH @ b, upper=True) if tall else q @ substituted(r.mH, b, upper=False)


@overridable
@in_float32
def lstsq(input: Tensor, b: Tensor, rcond: float | None = None, *, driver: str | None = None) -> Fit:
    """Return the smallest `X` that minimises the length of each column of `input @ X - b`.

    Singular values up to `rcond` times the largest count as zero. The `driver` says what else is returned: "gelsy",
    the default, gives the rank. "gelsd" and "gelss" add the singular values, and the residuals if the matrices are
    tall and all of full rank. "gels" is quicker but assumes full rank, and gives only the residuals.
    """
    driver, vectors = "gelsy" if driver is None else driver.lower(), holds_vectors(input, b)
    if driver not in ("gels", "gelsy", "gelsd", "gelss"):
        raise RuntimeError(f"linalg.lstsq: driver must be 'gels', 'gelsy', 'gelsd' or 'gelss', got {driver!r}")
    if not 0 <= input.ndim - b.ndim <= 1:
        raise RuntimeError(f"linalg.lstsq: b must have input's {input.ndim} dimensions or one fewer, got {b.ndim}")
    a, b = check_system("linalg.lstsq", input, b.unsqueeze(-1) if vectors else b, square=False)
    (rows, columns), batch = a.shape[-2:], shapes.broadcast("linalg.lstsq", a.shape[:-2], b.shape[:-2])
    b, nothing = b.expand(*batch, -1, -1), a.new_empty(0).abs()
    residuals, rank, values = nothing, nothing.long(), nothing.clone()
    if driver == "gels":
        x = _full_rank_fit(a, b)
    else:
        u, found, vh = svd(a.detach(), full_matrices=False)
        kept = _significant(a, found, None, dtypes.finfo(found.dtype).eps if rcond and rcond < 0 else rcond)
        x = fitted(a, b, u, found.where(kept, math.inf), vh.mH)
        rank = kept.expand(*batch, -1).sum(-1)
        values = values if driver == "gelsy" else found.expand(*batch, -1).clone()
    if rows > columns and driver != "gelsy" and (driver == "gels" or a.is_meta or (rank == columns).all()):
        residuals = (a @ x - b).abs().square().sum(-2)
    return Fit(standalone(x.squeeze(-1)) if vectors else x, residuals, rank, values)
