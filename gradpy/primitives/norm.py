"""Norm: the `p`-norm over some dimensions, for a finite `p` other than 0."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy.core.shapes import Shape
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.pointwise import apply
from gradpy.primitives.record import Rule
from gradpy.primitives.reduce import spread

_POWER = Formula("norm", lambda a, p: s.pow(s.abs(a), p), 2)
# A norm has a corner at zero, where its gradient is taken to be zero.
_EUCLIDEAN_GRAD = Formula("norm_backward", lambda g, a, norm: g * s.where(s.eq(norm, 0), 0, a / norm), 3)
_POWER_GRAD = Formula(
    "norm_backward",
    lambda g, a, norm, p: s.where(s.eq(a, 0) | s.eq(norm, 0), 0, g * s.sign(a) * s.pow(s.abs(a) / norm, p - 1)),
    4,
)


def power_norm(x: Tensor, p: float, dims: Shape, keepdim: bool) -> Tensor:
    return bind(NORM, "norm", backend_of(x), x, p, dims, keepdim)


def _composed(x: Tensor, p: float, dims: Shape, keepdim: bool) -> Tensor:
    return (x.square() if p == 2 else apply(_POWER, x, p)).sum(dims, keepdim) ** (1 / p)


def _vjp(result: Tensor, x: Tensor, p: float, dims: Shape, keepdim: bool) -> list[Rule]:
    return [(x, _norm_grad, x, result, p, dims)]


def _norm_grad(grad: Tensor, input: Tensor, result: Tensor, p: float, dims: Shape) -> Tensor:
    operands = spread(grad, input.shape, dims), input, spread(result, input.shape, dims)
    return apply(_EUCLIDEAN_GRAD, *operands) if p == 2 else apply(_POWER_GRAD, *operands, p)


NORM = Primitive("norm", vjp=_vjp, fallback=_composed, always_vjp=True)
