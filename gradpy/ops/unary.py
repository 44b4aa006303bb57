"""Elementwise functions of one tensor. Most are one row."""

from __future__ import annotations

import math

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.formula import complex as c
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr, with_grad
from gradpy.formula.formula import Formula
from gradpy.ops.declare import BOTH, METHOD, Call, op, pointwise, unary
from gradpy.primitives.pointwise import number

abs = unary(
    "abs", s.abs, "numeric", "Return the absolute value of each element.", aliases=("absolute",), operator="abs"
)
neg = unary("neg", s.neg, "numeric", "Return the negative of each element.", aliases=("negative",), operator="neg")
sign = unary("sign", s.sign, "real", "Return -1, 0 or 1 for each element.", inplace=METHOD)
sgn = unary("sgn", s.sign, "same", "Like `sign`, but a complex number is scaled to the unit circle.", inplace=METHOD)
reciprocal = unary("reciprocal", s.reciprocal, "to_float", "Return 1 / x for each element.")
sqrt = unary("sqrt", s.sqrt, "to_float", "Return the square root of each element.")
rsqrt = unary("rsqrt", s.rsqrt, "to_float", "Return 1 / sqrt(x) for each element.")

floor = unary("floor", s.floor, "numeric", "Round each element down.")
ceil = unary("ceil", s.ceil, "numeric", "Round each element up.")
trunc = unary("trunc", s.trunc, "numeric", "Round each element toward zero.", aliases=("fix",))
frac = unary("frac", lambda a: a - s.trunc(a), "floating", "Return what `trunc` takes from each element.")

exp = unary("exp", s.exp, "to_float", "Return e to the power of each element.")
expm1 = unary("expm1", s.expm1, "to_float", "Return exp(x) - 1, accurately near zero.")
log = unary("log", s.log, "to_float", "Return the natural logarithm of each element.")
log1p = unary("log1p", s.log1p, "to_float", "Return log(1 + x), accurately near zero.")

sin = unary("sin", s.sin, "to_float", "Return the sine of each element.")
cos = unary("cos", s.cos, "to_float", "Return the cosine of each element.")
tanh = unary("tanh", s.tanh, "to_float", "Return the hyperbolic tangent of each element.")
erf = unary("erf", s.erf, "to_float", "Return the error function of each element.")
sigmoid = unary("sigmoid", s.sigmoid, "to_float", "Return 1 / (1 + exp(-x)) for each element.")
relu = unary("relu", s.relu, "numeric", "Replace each negative element with zero.")


exp2 = unary("exp2", s.exp2, "to_float", "Return 2 to the power of each element.")
log2 = unary("log2", s.log2, "to_float", "Return the base-2 logarithm of each element.")
log10 = unary("log10", s.log10, "to_float", "Return the base-10 logarithm of each element.")

tan = unary("tan", s.tan, "to_float", "Return the tangent of each element.")
asin = unary("asin", s.asin, "to_float", "Return the inverse sine of each element.", aliases=("arcsin",))
acos = unary("acos", s.acos, "to_float", "Return the inverse cosine of each element.", aliases=("arccos",))
atan = unary("atan", s.atan, "to_float", "Return the inverse tangent of each element.", aliases=("arctan",))
sinh = unary("sinh", s.sinh, "to_float", "Return the hyperbolic sine of each element.")
cosh = unary("cosh", s.cosh, "to_float", "Return the hyperbolic cosine of each element.")
asinh = unary("asinh", s.asinh, "to_float", "Return the inverse hyperbolic sine of each element.", aliases=("arcsinh",))
acosh = unary(
    "acosh", s.acosh, "to_float", "Return the inverse hyperbolic cosine of each element.", aliases=("arccosh",)
)
atanh = unary(
    "atanh", s.atanh, "to_float", "Return the inverse hyperbolic tangent of each element.", aliases=("arctanh",)
)
deg2rad = unary("deg2rad", lambda a: a * (math.pi / 180), "real_to_float", "Convert degrees to radians.")
rad2deg = unary("rad2deg", lambda a: a * (180 / math.pi), "real_to_float", "Convert radians to degrees.")

erfc = unary("erfc", s.erfc, "to_float", "Return 1 - erf(x), accurately for large x.")
erfinv = unary("erfinv", s.erfinv, "to_float", "Return the inverse error function of each element.", inplace=METHOD)
lgamma = unary("lgamma", s.lgamma, "to_float", "Return log(abs(gamma(x))) for each element.", inplace=METHOD)
digamma = unary("digamma", s.digamma, "to_float", "Return the derivative of `lgamma` at each element.", inplace=METHOD)


@op(METHOD)
def __pos__(input: Tensor) -> Tensor:
    return input


_ROUND = Formula("round", s.round, 1, "numeric")
_ROUND_UP_SCALED = Formula("round", lambda a, scale: s.round(a * scale) / scale, 2, "floating")
_ROUND_DOWN_SCALED = Formula("round", lambda a, scale: s.round(a / scale) * scale, 2, "floating")


@pointwise(inplace=BOTH)
def round(input: Tensor, *, decimals: int = 0) -> Call:
    """Round each element to `decimals` places. A half goes to the even neighbour."""
    if not decimals:
        return _ROUND, input
    return (_ROUND_UP_SCALED, input, 10**decimals) if decimals > 0 else (_ROUND_DOWN_SCALED, input, 10**-decimals)


_NAN_TO_NUM = Formula(
    "nan_to_num",
    lambda a, nan, high, low: s.where(s.isnan(a), nan, s.where(s.isinf(a), s.where(a > 0, high, low), a)),
    4,
)
_NAN_TO_NUM_BY_PART = Formula(
    "nan_to_num", lambda a, *given: c.cartesian(*_NAN_TO_NUM(c.real(a), *given), *_NAN_TO_NUM(c.imag(a), *given)), 4
)


@pointwise(inplace=BOTH)
def nan_to_num(
    input: Tensor, nan: float | None = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Call:
    """Replace NaN with `nan`, and infinities with the given values or the largest finite ones."""
    if not input.dtype._inexact:
        return _NAN_TO_NUM, input, False, False, False
    largest = dtypes.finfo(input.dtype).max
    formula = _NAN_TO_NUM_BY_PART if input.dtype.is_complex else _NAN_TO_NUM
    return formula, input, nan or 0.0, largest if posinf is None else posinf, -largest if neginf is None else neginf


@with_grad(lambda g, out, a: s.where((a >= 0) & (a <= 1), g / (a * (1 - a)), math.nan))
def _log_odds(a: Expr) -> Expr:
    return s.log(a / (1 - a))


@with_grad(lambda g, out, a, eps: s.where((a < eps) | (a > 1 - eps), 0, g / (a * (1 - a))))
def _clamped_log_odds(a: Expr, eps: Expr) -> Expr:
    return _log_odds(s.where(a < eps, eps, s.minimum(a, 1 - eps)))


_LOGIT = Formula("logit", _log_odds, 1, "real_to_float")
_CLAMPED_LOGIT = Formula("logit", _clamped_log_odds, 2, "real_to_float")


@pointwise(inplace=BOTH)
def logit(input: Tensor, eps: float | None = None) -> Call:
    """Return the inverse of `sigmoid`, of elements first clamped to lie from `eps` to `1 - eps`."""
    return (_LOGIT, input) if eps is None or eps < 0 else (_CLAMPED_LOGIT, input, number("logit", eps))


logical_not = unary("logical_not", s.logical_not, "to_bool", "Return which elements are zero.", inplace=METHOD)

_INVERT = Formula("bitwise_not", s.bitwise_not, 1, "integral")
_NOT = Formula("logical_not", s.logical_not, 1, "to_bool")


@pointwise()
def bitwise_not(input: Tensor) -> Call:
    """Return `~input`."""
    return _NOT if input.dtype is dtypes.bool_ else _INVERT, input


@op(METHOD)
def __invert__(input: Tensor) -> Tensor:
    """Return `~input`."""
    if input.dtype._inexact:
        raise TypeError(f"~ needs a tensor of integers or bools, got {input.dtype}")
    return bitwise_not(input)
