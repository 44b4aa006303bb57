"""The functions of probability: entropies, the tails of the normal distribution, and zeta."""

from __future__ import annotations

import math

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr, with_grad
from gradpy.formula.formula import Formula
from gradpy.formula.special import gamma, normal
from gradpy.ops.precision import in_float32
from gradpy.ops.special import special_call, without_derivative
from gradpy.primitives.pointwise import Operand, apply

__all__ = ["entr", "erfcx", "log_ndtr", "ndtr", "ndtri", "xlog1py", "zeta"]


@overridable
@in_float32
def entr(input: Tensor) -> Tensor:
    """Return `-input * log(input)`, which is 0 at 0 and minus infinity below."""
    return (-input.xlogy(input)).masked_fill(input < 0, -math.inf)


@with_grad(lambda g, out, a, b: (s.where(s.eq(a, 0) & (b <= -1), 0, g * s.log1p(b)), g * a / (b + 1)))
def _times_log1p(a: Expr, b: Expr) -> Expr:
    return s.where(s.isnan(b), b, s.where(s.eq(a, 0), 0, a * s.log1p(b)))


_XLOG1PY = Formula("xlog1py", _times_log1p, 2, "to_float")


@overridable
def xlog1py(input: Operand, other: Operand) -> Tensor:
    """Return `input * log1p(other)`, or zero where `input` is zero."""
    return apply(_XLOG1PY, input, other)


@overridable
@in_float32
def ndtr(input: Tensor) -> Tensor:
    """Return the probability that a standard normal sample is below `input`."""
    return 0.5 * (input * -math.sqrt(0.5)).erfc()


@overridable
def ndtri(input: Tensor) -> Tensor:
    """The inverse of `ndtr`."""
    return apply(*special_call("ndtri", normal.ndtri, (), input))


@overridable
def log_ndtr(input: Tensor) -> Tensor:
    """Return the logarithm of `ndtr`, accurately in both tails."""
    return apply(*special_call("log_ndtr", normal.log_ndtr, (), input))


@overridable
def erfcx(input: Tensor) -> Tensor:
    """Return `erfc(x) * exp(x**2)`, which does not underflow."""
    return apply(*special_call("erfcx", normal.erfcx, (), input))


def _zeta(eps: float, x: Expr, q: Expr) -> Expr:
    pole = s.eq(x, 1) | ((x > 1) & (q <= 0) & s.eq(q, s.floor(q)))
    defined = (x > 1) & ((q > 0) | s.eq(x, s.floor(x)))
    return s.where(pole, math.inf, s.where(defined, gamma.zeta(eps, x, q), math.nan))


@overridable
def zeta(input: Operand, other: Operand) -> Tensor:
    """Return Hurwitz's zeta function: the sum of `(k + other) ** -input` from k = 0. Only `other` has a gradient."""
    return apply(*special_call("zeta", _zeta, (), without_derivative("zeta", input), other))
