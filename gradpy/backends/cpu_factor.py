"""Factorisations on cpu: LAPACK's where NumPy offers them, and otherwise loops over the columns of a whole batch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gradpy.backends.array import Array
from gradpy.backends.factoring import Factoring

_PANEL = 32  # columns of LU that are eliminated without a matrix product


@np.errstate(all="ignore")
def factor(backend: Any, task: Factoring, outs: Sequence[Array], args: Sequence[Array]) -> None:
    _TASKS[task.name](task, *map(backend.download, (*args, *outs)))


def _lu(task: Factoring, a: np.ndarray, lu: np.ndarray, pivots: np.ndarray, info: np.ndarray) -> None:
    lu[...], info[...] = a, 0
    _eliminate(task, lu, pivots, info, 0, pivots.shape[-1])
    steps = pivots.shape[-1]
    _solve_lower(lu[:, :, :steps], lu[:, :, steps:], unit=True)


def _eliminate(task: Factoring, lu: np.ndarray, pivots: np.ndarray, info: np.ndarray, first: int, last: int) -> None:
    if last - first > _PANEL:
        middle = (first + last) // 2
        _eliminate(task, lu, pivots, info, first, middle)
        _solve_lower(lu[:, first:middle, first:middle], lu[:, first:middle, middle:last], unit=True)
        lu[:, middle:, middle:last] -= lu[:, middle:, first:middle] @ lu[:, first:middle, middle:last]
        return _eliminate(task, lu, pivots, info, middle, last)
    each = np.arange(len(lu))
    for j in range(first, last):
        column = lu[:, j:, j]
        row = j + (np.abs(column.real) + np.abs(column.imag)).argmax(-1) * task.pivot  # LAPACK's measure
        lu[each, j], lu[each, row], pivots[:, j] = lu[each, row], lu[each, j], row + 1
        zero = column[:, 0] == 0
        info[zero & (info == 0)] = j + 1
        column[:, 1:] /= np.where(zero, 1, column[:, 0])[:, None]
        lu[:, j + 1 :, j + 1 : last] -= column[:, 1:, None] * lu[:, j, None, j + 1 : last]


def _order(task: Factoring, pivots: np.ndarray, order: np.ndarray) -> None:
    each, order[...] = np.arange(len(order)), np.arange(order.shape[-1])
    for j, row in enumerate(np.clip(pivots.T - 1, 0, order.shape[-1] - 1)):
        order[each, j], order[each, row] = order[each, row], order[each, j]


def _cholesky(task: Factoring, a: np.ndarray, lower: np.ndarray, info: np.ndarray) -> None:
    try:
        lower[...] = np.linalg.cholesky(a)
    except np.linalg.LinAlgError:  # which names neither the matrix nor the column, and gives none of the others
        lower[...] = np.tril(a)
        for j in range(a.shape[-1]):
            column = lower[:, j:, j, None]
            column -= lower[:, j:, :j] @ lower[:, j, :j, None].conj()
            column /= np.sqrt(column[:, :1].real)
    failed = ~(lower.diagonal(0, 1, 2).real > 0)
    info[...] = np.where(failed.any(-1), failed.argmax(-1) + 1, 0)


def _substitute(task: Factoring, a: np.ndarray, b: np.ndarray, x: np.ndarray) -> None:
    if task.upper:  # backwards, it is a lower triangle
        a, b, x = np.ascontiguousarray(a[:, ::-1, ::-1]), b[:, ::-1], x[:, ::-1]
    solution = b.copy()
    _solve_lower(a, solution, task.unit)
    x[...] = solution


def _solve_lower(a: np.ndarray, x: np.ndarray, unit: bool) -> None:
    if x.size and (half := a.shape[-1] // 2):
        _solve_lower(a[:, :half, :half], x[:, :half], unit)
        x[:, half:] -= a[:, half:, :half] @ x[:, :half]
        _solve_lower(a[:, half:, half:], x[:, half:], unit)
    elif x.size and not unit:
        x /= a


def _geqrf(task: Factoring, a: np.ndarray, packed: np.ndarray, weights: np.ndarray) -> None:
    packed.swapaxes(1, 2)[...], weights[...] = np.linalg.qr(a, "raw")


def _qr(task: Factoring, a: np.ndarray, q: np.ndarray, r: np.ndarray) -> None:
    q[...], r[...] = np.linalg.qr(a, "complete" if q.shape[1] == q.shape[2] else "reduced")


def _spectrum(task: Factoring, a: np.ndarray, *outs: np.ndarray) -> None:
    """A matrix that is not finite gives NaN. LAPACK might never finish with it."""
    a = np.tril(a) if task.name == "eigh" else a
    finite = np.isfinite(a).all((1, 2))
    a = np.where(finite[:, None, None], a, 0)
    results: Any
    if len(outs) == 1 and task.name == "svd":
        results = [np.linalg.svd(a, compute_uv=False)]
    elif len(outs) == 1:
        results = [np.linalg.eigvalsh(a) if task.name == "eigh" else np.linalg.eigvals(a)]
    elif task.name == "svd":
        results = np.linalg.svd(a, full_matrices=outs[0].shape[-1] != outs[2].shape[-2])
    else:
        results = np.linalg.eigh(a) if task.name == "eigh" else np.linalg.eig(a)
    for out, result in zip(outs, results):
        out[...] = result
        out[~finite] = np.nan


_TASKS: dict[str, Any] = {
    "lu": _lu,
    "order": _order,
    "cholesky": _cholesky,
    "substitute": _substitute,
    "geqrf": _geqrf,
    "qr": _qr,
    "eigh": _spectrum,
    "svd": _spectrum,
    "eig": _spectrum,
}
