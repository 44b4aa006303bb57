"""The special functions that are also methods. `gradpy.special` has the others."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import tracked
from gradpy.core import dtypes
from gradpy.engine.transforms import followers_of
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import Formula
from gradpy.formula.special import bessel, gamma
from gradpy.ops.creation import arange
from gradpy.ops.declare import BOTH, FUNCTION, METHOD, Call, by_copying_back, op, pointwise
from gradpy.ops.precision import in_float32
from gradpy.primitives.pointwise import Operand, apply, result_type
from gradpy.primitives.tangents import Tangents


def special_call(name: str, body: Callable[..., Expr], settings: tuple[Any, ...], *operands: Operand) -> Call:
    """The call of `body(eps, *settings, *operands)`, with the `eps` of the dtype that it computes in."""
    dtype = result_type(*operands)
    if dtype.is_complex:
        raise NotImplementedError(f"{name} is not implemented for {dtype}")
    double = (dtype if dtype.is_floating_point else dtypes.default()) is dtypes.float64
    return _formula(name, body, (2.0**-53 if double else 2.0**-24, *settings), len(operands)), *operands


@functools.cache
def _formula(name: str, body: Callable[..., Expr], settings: tuple[Any, ...], arity: int) -> Formula:
    return Formula(name, functools.partial(body, *settings), arity, "to_float")


def without_derivative(name: str, value: Operand) -> Operand:
    """`value`, as an operand whose gradient raises if it is ever asked for."""
    if not isinstance(value, Tensor) or not tracked(value):
        return value

    def refuse(grad: Tensor | None) -> None:
        raise NotImplementedError(f"the derivative of {name} by its first argument is not implemented")

    if any(isinstance(each, Tangents) for each in followers_of([value])):
        refuse(None)
    value = value.clone()
    value.register_hook(refuse)
    return value


@pointwise(inplace=BOTH)
def i0(input: Tensor) -> Call:
    """Return the modified Bessel function of the first kind, of order 0."""
    return special_call("i0", bessel.bessel_i, (0, False), input)


def _sinc(eps: float, x: Expr) -> Expr:
    whole = s.round(x)  # taken out exactly, so that the zeros are
    return bessel.sine_ratio(eps, math.pi * x, s.sin(math.pi * (x - whole)) * (1 - 2 * s.abs(s.fmod(whole, 2))))


@pointwise(inplace=BOTH)
def sinc(input: Tensor) -> Call:
    """Return `sin(pi * x) / (pi * x)`, which is 1 at 0."""
    return special_call("sinc", _sinc, (), input)


def _incomplete_gamma(name: str, upper: bool, a: Tensor, x: Tensor) -> Call:
    if not result_type(a, x).is_floating_point:
        raise NotImplementedError(f"{name} is not implemented for {result_type(a, x)}")
    return special_call(name, gamma.incomplete_gamma, (upper,), without_derivative(name, a), x)


@op(inplace=by_copying_back)
def igamma(input: Tensor, other: Tensor) -> Tensor:
    """Return the regularized lower incomplete gamma function: the share of the gamma distribution of shape `input`
    that lies below `other`. Only `other` has a gradient."""
    return apply(*_incomplete_gamma("igamma", False, input, other))


@op(inplace=by_copying_back)
def igammac(input: Tensor, other: Tensor) -> Tensor:
    """Return `1 - igamma(input, other)`, accurately where that is small."""
    return apply(*_incomplete_gamma("igammac", True, input, other))


_MAX_ORDER = 170  # the factorial of the next overflows float64


def _polygamma(eps: float, x: Expr, power: Expr, factor: Expr) -> Expr:
    return factor * gamma.zeta(eps, power, x)


@op(FUNCTION)
def polygamma(n: int, input: Tensor) -> Tensor:
    """Return the `n`th derivative of `digamma`."""
    if not 0 <= (n := operator.index(n)) <= _MAX_ORDER:
        raise RuntimeError(f"polygamma: n must be from 0 to {_MAX_ORDER}, got {n}")
    if not n:
        return input.digamma()
    return apply(*special_call("polygamma", _polygamma, (), input, n + 1, -((-1.0) ** n) * math.factorial(n)))


@op(METHOD, name="polygamma", inplace=by_copying_back)
def polygamma_method(input: Tensor, n: int) -> Tensor:
    """Return the `n`th derivative of `digamma`."""
    return polygamma(n, input)


@op(inplace=by_copying_back)
@in_float32
def mvlgamma(input: Tensor, p: int) -> Tensor:
    """Return the logarithm of the multivariate gamma function of dimension `p`."""
    if p < 1 or input.dtype is dtypes.bool_:
        raise RuntimeError(f"mvlgamma needs numbers and p >= 1, got {input.dtype} and p={p}")
    values = input * 1.0
    halves = arange(p, dtype=values.dtype, device=values.device) / 2
    return (values.unsqueeze(-1) - halves).lgamma().sum(-1) + p * (p - 1) / 4 * math.log(math.pi)
