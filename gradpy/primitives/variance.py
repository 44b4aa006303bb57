"""Variance: in two passes, since the mean of squares would cancel. Its gradient takes one formula."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy.core.shapes import Shape
from gradpy.formula.formula import Formula
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.pointwise import apply
from gradpy.primitives.record import Rule
from gradpy.primitives.reduce import spread

_SQUARED_GAP = Formula("var", lambda a, mean: (a - mean) * (a - mean), 2)
_VAR_GRAD = Formula("var_backward", lambda g, a, mean, divisor: g * (2 * (a - mean) / divisor), 4)


def variance_of(x: Tensor, dims: Shape, keepdim: bool, divisor: float) -> Tensor:
    return bind(VARIANCE, "var", backend_of(x), x, dims, keepdim, divisor)


def _composed(x: Tensor, dims: Shape, keepdim: bool, divisor: float) -> Tensor:
    return apply(_SQUARED_GAP, x, x.mean(dims, True)).sum(dims, keepdim) / divisor


def _vjp(result: Tensor, x: Tensor, dims: Shape, keepdim: bool, divisor: float) -> list[Rule]:
    return [(x, _var_grad, x, dims, divisor)]


def _var_grad(grad: Tensor, input: Tensor, dims: tuple[int, ...], divisor: float) -> Tensor:
    return apply(_VAR_GRAD, spread(grad, input.shape, dims), input, input.mean(dims, True), divisor)


VARIANCE = Primitive("variance", vjp=_vjp, fallback=_composed, always_vjp=True)
