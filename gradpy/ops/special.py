"""Trigonometry, logarithms in other bases and special functions."""

from __future__ import annotations

import math
from typing import Any

from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr, with_grad
from gradpy.formula.formula import Formula
from gradpy.ops.base import Tensor, number, op
from gradpy.ops.elementwise import apply, apply_
from gradpy.ops.rows import binary, unary

__all__ = [
    "acos", "acos_", "acosh", "acosh_", "asin", "asin_", "asinh", "asinh_", "atan", "atan2", "atan_", "atanh",
    "atanh_", "cosh", "cosh_", "deg2rad", "deg2rad_", "digamma", "erfc", "erfc_", "erfinv", "exp2", "exp2_", "hypot",
    "lgamma", "log10", "log10_", "log2", "log2_", "logaddexp", "logaddexp2", "logit", "logit_", "rad2deg", "rad2deg_",
    "sinh", "sinh_", "tan", "tan_", "xlogy", "xlogy_",
]  # fmt: skip

exp2, exp2_ = unary("exp2", s.exp2, "to_float", "Return 2 to the power of each element.")
log2, log2_ = unary("log2", s.log2, "to_float", "Return the base-2 logarithm of each element.")
log10, log10_ = unary("log10", s.log10, "to_float", "Return the base-10 logarithm of each element.")

tan, tan_ = unary("tan", s.tan, "to_float", "Return the tangent of each element.")
asin, asin_ = unary("asin", s.asin, "to_float", "Return the inverse sine of each element.")
acos, acos_ = unary("acos", s.acos, "to_float", "Return the inverse cosine of each element.")
atan, atan_ = unary("atan", s.atan, "to_float", "Return the inverse tangent of each element.")
sinh, sinh_ = unary("sinh", s.sinh, "to_float", "Return the hyperbolic sine of each element.")
cosh, cosh_ = unary("cosh", s.cosh, "to_float", "Return the hyperbolic cosine of each element.")
asinh, asinh_ = unary("asinh", s.asinh, "to_float", "Return the inverse hyperbolic sine of each element.")
acosh, acosh_ = unary("acosh", s.acosh, "to_float", "Return the inverse hyperbolic cosine of each element.")
atanh, atanh_ = unary("atanh", s.atanh, "to_float", "Return the inverse hyperbolic tangent of each element.")
deg2rad, deg2rad_ = unary("deg2rad", lambda a: a * (math.pi / 180), "to_float", "Convert degrees to radians.")
rad2deg, rad2deg_ = unary("rad2deg", lambda a: a * (180 / math.pi), "to_float", "Convert radians to degrees.")

erfc, erfc_ = unary("erfc", s.erfc, "to_float", "Return 1 - erf(x), accurately for large x.")
erfinv, erfinv_ = unary("erfinv", s.erfinv, "to_float", "Return the inverse error function of each element.")
lgamma, lgamma_ = unary("lgamma", s.lgamma, "to_float", "Return log(abs(gamma(x))) for each element.")
digamma, digamma_ = unary("digamma", s.digamma, "to_float", "Return the derivative of `lgamma` at each element.")


@with_grad(lambda g, out, a, b: (g * s.sigmoid(a - b), g * s.sigmoid(b - a)))
def _logaddexp(a: Expr, b: Expr) -> Expr:
    return s.maximum(a, b) + s.log1p(s.exp(-_gap(a, b)))


@with_grad(lambda g, out, a, b: (g / (1 + s.exp2(b - a)), g / (1 + s.exp2(a - b))))
def _logaddexp2(a: Expr, b: Expr) -> Expr:
    return s.maximum(a, b) + s.log1p(s.exp2(-_gap(a, b))) / math.log(2)


def _gap(a: Expr, b: Expr) -> Expr:
    """The distance between two values, which is zero even between equal infinities."""
    return s.where(s.eq(a, b), 0, s.abs(a - b))


@with_grad(lambda g, out, a, b: (s.where(s.eq(a, 0) & (b <= 0), 0, g * s.log(b)), g * a / b))
def _xlogy(a: Expr, b: Expr) -> Expr:
    return s.where(s.isnan(b), b, s.where(s.eq(a, 0), 0, a * s.log(b)))


atan2, atan2_ = binary("atan2", s.atan2, "to_float", "Return the angle of the point whose y is `input` and x `other`.")
hypot, hypot_ = binary("hypot", s.hypot, "floating", "Return `sqrt(input**2 + other**2)`, without overflow.")
xlogy, xlogy_ = binary("xlogy", _xlogy, "to_float", "Return `input * log(other)`, or zero where `input` is zero.")
logaddexp, _ = binary("logaddexp", _logaddexp, "floating", "Return `log(exp(input) + exp(other))`, without overflow.")
logaddexp2, _ = binary("logaddexp2", _logaddexp2, "floating", "Like `logaddexp`, in base 2.")


@with_grad(lambda g, out, a: s.where((a >= 0) & (a <= 1), g / (a * (1 - a)), math.nan))
def _log_odds(a: Expr) -> Expr:
    return s.log(a / (1 - a))


@with_grad(lambda g, out, a, eps: s.where((a < eps) | (a > 1 - eps), 0, g / (a * (1 - a))))
def _clamped_log_odds(a: Expr, eps: Expr) -> Expr:
    return _log_odds(s.where(a < eps, eps, s.minimum(a, 1 - eps)))


_LOGIT, _CLAMPED_LOGIT = Formula("logit", _log_odds, 1, "to_float"), Formula("logit", _clamped_log_odds, 2, "to_float")


def _logit(input: Tensor, eps: float | None) -> tuple[Any, ...]:
    return (_LOGIT, input) if eps is None or eps < 0 else (_CLAMPED_LOGIT, input, number("logit", eps))


@op
def logit(input: Tensor, eps: float | None = None) -> Tensor:
    """Return the inverse of `sigmoid`, of elements first clamped to lie from `eps` to `1 - eps`."""
    return apply(*_logit(input, eps))


def logit_(input: Tensor, eps: float | None = None) -> Tensor:
    """In-place `logit`."""
    return apply_(*_logit(input, eps))


class Methods:
    exp2, exp2_ = exp2, exp2_
    log2, log2_ = log2, log2_
    log10, log10_ = log10, log10_
    tan, tan_ = tan, tan_
    asin, asin_ = asin, asin_
    acos, acos_ = acos, acos_
    atan, atan_ = atan, atan_
    sinh, sinh_ = sinh, sinh_
    cosh, cosh_ = cosh, cosh_
    asinh, asinh_ = asinh, asinh_
    acosh, acosh_ = acosh, acosh_
    atanh, atanh_ = atanh, atanh_
    deg2rad, deg2rad_ = deg2rad, deg2rad_
    rad2deg, rad2deg_ = rad2deg, rad2deg_
    erfc, erfc_ = erfc, erfc_
    erfinv, erfinv_ = erfinv, erfinv_
    lgamma, lgamma_ = lgamma, lgamma_
    digamma, digamma_ = digamma, digamma_
    atan2, atan2_ = atan2, atan2_
    hypot, hypot_ = hypot, hypot_
    xlogy, xlogy_ = xlogy, xlogy_
    logit, logit_ = logit, logit_
    logaddexp, logaddexp2 = logaddexp, logaddexp2
