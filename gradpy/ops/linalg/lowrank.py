"""Approximate singular vectors from random projections (Halko, Martinsson and Tropp)."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import standalone
from gradpy.ops.declare import FUNCTION, op
from gradpy.ops.linalg.checks import check_matrices
from gradpy.ops.linalg.factors import qr
from gradpy.ops.linalg.spectra import svd
from gradpy.ops.precision import in_float32
from gradpy.ops.random import randn


@op(FUNCTION)
@in_float32
def svd_lowrank(
    A: Tensor, q: int | None = 6, niter: int | None = 2, M: Tensor | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """Return `q` vectors and values for which `U @ diag(S) @ V.mH` is close to `A - M`, after `niter` refinements."""
    check_matrices("svd_lowrank", A)
    a = A if M is None else A - M
    if a.shape[-2] < a.shape[-1]:
        return svd_lowrank(a.mH, q, niter)[::-1]
    basis = qr(a @ randn(a.shape[-1], 6 if q is None else q, dtype=a.dtype, device=a.device)).Q
    for _ in range(2 if niter is None else niter):
        basis = qr(a @ qr(a.mH @ basis).Q).Q
    u, values, vh = svd(basis.mH @ a, full_matrices=False)
    return basis @ u, values, standalone(vh.mH)


@op(FUNCTION)
@in_float32
def pca_lowrank(A: Tensor, q: int | None = None, center: bool = True, niter: int = 2) -> tuple[Tensor, Tensor, Tensor]:
    """Return the `svd_lowrank` of rows less their mean. The columns of `V` are the principal directions."""
    check_matrices("pca_lowrank", A)
    most = min(A.shape[-2:])
    if not 0 <= (q := min(6, most) if q is None else q) <= most or niter < 0:
        raise ValueError(f"pca_lowrank: expected q from 0 to {most} and niter of 0 or more, got {q} and {niter}")
    return svd_lowrank(A, q, niter, A.mean(-2, True) if center else None)
