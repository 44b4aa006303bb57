"""Launches the tasks of `backends/factoring.py`."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from gradpy.backends.array import Array
from gradpy.backends.factoring import Factoring
from gradpy.backends.gpu.kernels import reflect, secular, triangles
from gradpy.backends.gpu.runtime.runtime import Runtime

_TASKS: dict[str, Callable[..., None]] = {
    "lu": triangles.lu,
    "order": triangles.order,
    "cholesky": triangles.cholesky,
    "substitute": triangles.substitute,
    "geqrf": reflect.qr,
    "tridiagonalise": reflect.to_band,
    "bidiagonalise": reflect.to_band,
    "eigh_of_band": secular.solve_band,
    "svd_of_band": secular.solve_band,
}


def factor(gpu: Runtime, task: Factoring, outs: Sequence[Array], args: Sequence[Array]) -> None:
    _TASKS[task.name](gpu, task, *args, *outs)
