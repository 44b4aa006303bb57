"""Least squares: `pinv(A) @ B`, given the factors of the pseudoinverse.

It is differentiated by `A` itself, which holds while the rank stays the same, and for equal singular values too.
"""

from __future__ import annotations

from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.record import Jointly
from gradpy.primitives.saved import save


def fitted(a: Tensor, b: Tensor, u: Tensor, values: Tensor, v: Tensor) -> Tensor:
    """`A` is `u * values @ v.mH`, except that the values which count as zero are given as infinite."""
    return bind(LEAST_SQUARES, "lstsq", backend_of(a), a, b, u, values, v)


def _composed(a: Tensor, b: Tensor, u: Tensor, values: Tensor, v: Tensor) -> Tensor:
    return v @ (u.mH @ b / values.unsqueeze(-1))


def _vjp(result: Tensor, a: Tensor, b: Tensor, *factors: Tensor) -> Jointly:
    return Jointly([a, b], _gradients, [a, b, save(result, 0), *factors])


def _gradients(
    grad: Tensor, wanted: Sequence[bool], a: Tensor, b: Tensor, x: Tensor, u: Tensor, values: Tensor, v: Tensor
) -> list[Tensor | None]:
    of_b = fitted(a.mH, grad, v, values, u)
    if not wanted[0]:
        return [None, of_b]
    residual = (b - a @ x) @ fitted(a, of_b, u, values, v).mH
    null_space = fitted(a.mH, x, v, values, u) @ (grad - a.mH @ of_b).mH
    return [residual + null_space - of_b @ x.mH, of_b]


LEAST_SQUARES = Primitive("least_squares", vjp=_vjp, fallback=_composed, always_vjp=True)
