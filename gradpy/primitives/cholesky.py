"""Cholesky: the lower triangle `L` for which `L @ L.mH` is `A`, and where that failed. It reads the lower triangle."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy.backends.array import Array
from gradpy.backends.base import COPY, Backend
from gradpy.backends.factoring import Factoring, column_major
from gradpy.core import dtypes
from gradpy.core.layout import Layout, contiguous
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.factoring import adjoint, halved_diagonal, run
from gradpy.primitives.record import Rule
from gradpy.primitives.triangular import substituted, substituted_right


def lower_root(a: Tensor) -> list[Tensor]:
    return bind(CHOLESKY, "cholesky", backend_of(a), a)


def _shape(a: Tensor) -> list[Layout]:
    dtype, shape, _, _ = a._array.layout
    return [column_major(dtype, shape), contiguous(dtypes.int32, shape[:-2])]


def _forward(backend: Backend, outs: list[Array], a: Tensor) -> None:
    if not a.numel():
        backend.pointwise(COPY, dtypes.int32, outs[1:], [0])
    run(backend, Factoring("cholesky"), outs, [a])


def _vjp(result: list[Tensor], a: Tensor) -> list[Rule]:
    return [(a, _gradient, result[0])]


def _gradient(grad: Tensor, lower: Tensor) -> Tensor:
    """It is symmetric, as for a change that keeps `A` so."""
    half = halved_diagonal((adjoint(lower) @ grad).tril())
    return substituted_right(substituted(adjoint(lower), (half + adjoint(half)) / 2, upper=True), lower, upper=False)


CHOLESKY = Primitive("cholesky", shape=_shape, forward=_forward, vjp=_vjp, auxiliary=1)
