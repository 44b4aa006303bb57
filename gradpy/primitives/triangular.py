"""Triangular: the `X` for which `A @ X` is `B`, where only one triangle of `A` counts."""

from __future__ import annotations

from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.backends.array import Array
from gradpy.backends.base import Backend
from gradpy.backends.factoring import Factoring, column_major
from gradpy.core.layout import Layout
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.factoring import run
from gradpy.primitives.record import Jointly
from gradpy.primitives.saved import save


def substituted(a: Tensor, b: Tensor, upper: bool, unit: bool = False) -> Tensor:
    return bind(TRIANGULAR, "solve_triangular", backend_of(a), a, b, upper, unit)


def substituted_right(b: Tensor, a: Tensor, upper: bool, unit: bool = False) -> Tensor:
    """The `X` for which `X @ A` is `B`."""
    return substituted(a.mT, b.mT, not upper, unit).mT


def _shape(a: Tensor, b: Tensor, upper: bool, unit: bool) -> Layout:
    return column_major(b.dtype, b._array.layout.shape)


def _forward(backend: Backend, out: Array, a: Tensor, b: Tensor, upper: bool, unit: bool) -> None:
    run(backend, Factoring("substitute", upper=upper, unit=unit), [out], [a, b])


def _vjp(result: Tensor, a: Tensor, b: Tensor, upper: bool, unit: bool) -> Jointly:
    return Jointly([a, b], _gradients, [a, save(result, 0), upper, unit])


def _gradients(
    grad: Tensor, wanted: Sequence[bool], a: Tensor, x: Tensor, upper: bool, unit: bool
) -> list[Tensor | None]:
    of_b = substituted(a.mH, grad, not upper, unit)
    if not wanted[0]:
        return [None, of_b]
    of_a = -of_b @ x.mH
    return [of_a.triu(int(unit)) if upper else of_a.tril(-int(unit)), of_b]


TRIANGULAR = Primitive("triangular", shape=_shape, forward=_forward, vjp=_vjp)
