"""The cases for the kernels of `linalg`. A matrix of 70 rows has several panels, and several teams for each step.

Vectors whose signs are open are compared through products in which the signs cancel.
"""

from __future__ import annotations

import gradpy
from gradpy import Tensor, linalg
from gradpy.check.case import Case, normal
from gradpy.check.kernels import on_pairs, replayed


def steadied(a: Tensor) -> Tensor:
    """Far from singular. Its largest elements lie off the diagonal, so that LU swaps rows."""
    return a + a.shape[-1] * gradpy.eye(a.shape[-1]).roll(1, 0)


def solve(a: Tensor, b: Tensor) -> Tensor:
    return linalg.solve_ex(steadied(a), b).result


def cholesky(a: Tensor) -> Tensor:
    return linalg.cholesky_ex(steadied(a) @ steadied(a).mH).L


def eigh(a: Tensor) -> list[Tensor]:
    values, vectors = linalg.eigh(a)
    return [values, vectors * values.unsqueeze(-2).tanh() @ vectors.mT]


def svd(a: Tensor) -> Tensor:
    u, values, vh = linalg.svd(a, full_matrices=False)
    return u * values.unsqueeze(-2).log1p() @ vh


FACTORISATIONS = [
    Case("linalg, solve", solve, normal(70, 70), normal(70, 3)),
    Case("linalg, many small solves", solve, (37, 3, 3), (37, 3, 1)),
    Case("linalg, cholesky", cholesky, normal(2, 70, 70)),
    Case("linalg, qr", linalg.qr, normal(70, 37)),
    Case("linalg, eigh", eigh, normal(3, 19, 19)),
    Case("linalg, svd", replayed(svd), normal(70, 70)),
    Case("linalg, complex", on_pairs(lambda a: [solve(a, a), cholesky(a), linalg.qr(a).R]), normal(3, 19, 19, 2)),
]
