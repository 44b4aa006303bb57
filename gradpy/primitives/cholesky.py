"""Cholesky: the lower triangle `L` for which `L @ L.mH` is `A`, and solving with it."""

from __future__ import annotations

from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.backends.array import Array
from gradpy.backends.base import COPY, Backend
from gradpy.backends.factoring import Factoring, column_major
from gradpy.core import dtypes
from gradpy.core.layout import Layout, contiguous
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.factoring import run
from gradpy.primitives.record import Jointly, Rule
from gradpy.primitives.saved import save
from gradpy.primitives.triangular import substituted, substituted_right


def lower_root(a: Tensor, upper: bool) -> list[Tensor]:
    """`L`, and where it failed. It reads the lower triangle of `A`, or the `upper`."""
    return bind(CHOLESKY, "cholesky", backend_of(a), a, upper)


def _shape(a: Tensor, upper: bool) -> list[Layout]:
    dtype, shape, _, _ = a._array.layout.fields
    return [column_major(dtype, shape), contiguous(dtypes.int32, shape[:-2])]


def _forward(backend: Backend, outs: list[Array], a: Tensor, upper: bool) -> None:
    if not a.numel():
        backend.pointwise(COPY, dtypes.int32, outs[1:], [0])
    run(backend, Factoring("cholesky"), outs, [a.detach().mH if upper else a])


def _vjp(result: list[Tensor], a: Tensor, upper: bool) -> list[Rule]:
    return [(a, _gradient, result[0])]


def _gradient(grad: Tensor, lower: Tensor) -> Tensor:
    """It is symmetric, as for a change that keeps `A` so."""
    half = (lower.mH @ grad).tril() / 2
    return substituted_right(substituted(lower.mH, half + half.tril(-1).mH, upper=True), lower, upper=False)


CHOLESKY = Primitive("cholesky", shape=_shape, forward=_forward, vjp=_vjp, auxiliary=1)


def solved_by_root(lower: Tensor, b: Tensor) -> Tensor:
    return bind(CHOLESKY_SOLVE, "cholesky_solve", backend_of(lower), lower, b)


def _solve_gradients(grad: Tensor, wanted: Sequence[bool], lower: Tensor, x: Tensor) -> list[Tensor | None]:
    """As in PyTorch, the zeros above the diagonal have the gradient that they would as part of `L @ L.mH`."""
    of_b = solved_by_root(lower, grad)
    if not wanted[0]:
        return [None, of_b]
    outer = -of_b @ x.mH
    return [(outer + outer.mH) @ lower, of_b]


CHOLESKY_SOLVE = Primitive(
    "cholesky_solve",
    vjp=lambda result, lower, b: Jointly([lower, b], _solve_gradients, [lower, save(result, 0)]),
    fallback=lambda lower, b: substituted(lower.mH, substituted(lower, b, upper=False), upper=True),
    always_vjp=True,
)
