"""The scalar operations, one row each: name, WGSL, NumPy and derivative.

In the WGSL, `T` is the element type. Functions ending in an underscore are in `wgsl/lib/`: they replace
built-ins that lose precision or mishandle NaN and infinity.
"""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from gradpy.core import dtypes
from gradpy.formula import error_function
from gradpy.formula.expr import Expr, Op, Value, with_grad

# Truth values
eq = Op("eq", "T({0} == {1} && ordered_({0}, {1}))", np.equal, int_wgsl="truth(equal_({0}, {1}))")
lt = Op("lt", "T(({0} < {1}) && ordered_({0}, {1}))", np.less, int_wgsl="truth(less_({0}, {1}))")
le = Op("le", "T({0} <= {1} && ordered_({0}, {1}))", np.less_equal, int_wgsl="truth(!less_({1}, {0}))")
isnan = Op("isnan", "T(isnan_({0}))", np.isnan, int_wgsl="T(0)")
isinf = Op("isinf", "T(magnitude({0}) == INF)", np.isinf, int_wgsl="T(0)")
logical_not = Op("logical_not", "truth(!nonzero_({0}))", np.logical_not)
logical_and = Op("logical_and", "truth(nonzero_({0}) && nonzero_({1}))", np.logical_and)
logical_or = Op("logical_or", "truth(nonzero_({0}) || nonzero_({1}))", np.logical_or)
where: Op = Op(
    "where",
    "select({2}, {1}, {0} != T(0))",
    np.where,
    lambda g, out, condition, a, b: (None, where(condition, g, 0), where(condition, 0, g)),
    int_wgsl="select({2}, {1}, nonzero_({0}))",
)

# The same value, rounded as if it had been stored, which gives fused ops the bits of separate ones.
settled = Op("settled", "settled({0})", lambda a: a, int_wgsl="{0}")


@functools.cache
def rounded_to(dtype: dtypes.dtype) -> Op:
    """The value as it would come back from an array of a narrow float type."""
    name = dtype.name
    return Op(name, f"{name}_value({name}_bits({{0}}))", lambda a: dtypes.converted(a, dtype))


# Bits
bitwise_not = Op("bitwise_not", "~{0}", np.invert)
bitwise_and = Op("bitwise_and", "{0} & {1}", np.bitwise_and)
bitwise_or = Op("bitwise_or", "{0} | {1}", np.bitwise_or)
bitwise_xor = Op("bitwise_xor", "{0} ^ {1}", np.bitwise_xor)
shift_left = Op("shift_left", "shift_left_({0}, {1})", np.left_shift)
shift_right = Op("shift_right", "shift_right_({0}, {1})", np.right_shift)

# Arithmetic
neg = Op("neg", "-{0}", np.negative, lambda g, out, a: -g, int_wgsl="sub_(T(0), {0})")
add = Op("add", "{0} + {1}", np.add, lambda g, out, a, b: (g, g), int_wgsl="add_({0}, {1})")
sub = Op("sub", "{0} - {1}", np.subtract, lambda g, out, a, b: (g, -g), int_wgsl="sub_({0}, {1})")
mul = Op("mul", "{0} * {1}", np.multiply, lambda g, out, a, b: (g * b, g * a), int_wgsl="mul_({0}, {1})")
div = Op("div", "div_({0}, {1})", np.divide, lambda g, out, a, b: (g / b, -g * (a / b / b)))
sign = Op("sign", "sign_({0})", lambda a: _sign(a))
abs = Op("abs", "abs_({0})", np.abs, lambda g, out, a: g * sign(a))
copysign: Op = Op(
    "copysign", "with_sign({0}, {1})", np.copysign, lambda g, out, a, b: (g * sign(a) * copysign(1, b), None)
)
maximum = Op("maximum", "max_({0}, {1})", np.maximum, lambda g, out, a, b: (_share(g, a, b), _share(g, b, a)))
minimum = Op("minimum", "min_({0}, {1})", np.minimum, lambda g, out, a, b: (_share(g, b, a), _share(g, a, b)))

# Rounding and division with a remainder
floor = Op("floor", "floor({0})", np.floor, int_wgsl="{0}")
ceil = Op("ceil", "ceil({0})", np.ceil, int_wgsl="{0}")
trunc = Op("trunc", "trunc({0})", np.trunc, int_wgsl="{0}")
round = Op("round", "round({0})", np.round, int_wgsl="{0}")
floor_divide = Op("floor_divide", "floor_divide_({0}, {1})", np.floor_divide)
trunc_divide = Op("trunc_divide", "trunc(div_({0}, {1}))", lambda a, b: _trunc_divide(a, b), int_wgsl="div_({0}, {1})")
fmod = Op("fmod", "fmod_({0}, {1})", np.fmod, lambda g, out, a, b: (g, -g * trunc_divide(a, b)))
remainder = Op("remainder", "remainder_({0}, {1})", np.mod, lambda g, out, a, b: (g, -g * floor_divide(a, b)))

# Powers and logarithms
sqrt = Op("sqrt", "sqrt_({0})", np.sqrt, lambda g, out, a: g / (2 * out))
exp = Op("exp", "exp_({0})", np.exp, lambda g, out, a: g * out)
expm1 = Op("expm1", "expm1_({0})", np.expm1, lambda g, out, a: g * (out + 1))
log = Op("log", "log_({0})", np.log, lambda g, out, a: g / a)
log1p = Op("log1p", "log1p_({0})", lambda a: _log1p(a), lambda g, out, a: g / (a + 1))
exp2 = Op("exp2", "exp2_({0})", np.exp2, lambda g, out, a: g * out * math.log(2))
log2 = Op("log2", "log2_({0})", np.log2, lambda g, out, a: g / (a * math.log(2)))
log10 = Op("log10", "log10_({0})", np.log10, lambda g, out, a: g / (a * math.log(10)))
hypot = Op("hypot", "hypot_({0}, {1})", np.hypot, lambda g, out, a, b: (g * (a / out), g * (b / out)))
pow: Op = Op(
    "pow",
    "pow_({0}, {1})",
    lambda a, b: _power(a, b),
    lambda g, out, a, b: (
        where(eq(b, 0), 0, g * (b * pow(a, b - 1))),
        where(eq(a, 0) & (b >= 0), 0, g * (out * log(a))),
    ),
)

# Waves and S-curves
sin: Op = Op("sin", "sin_({0})", np.sin, lambda g, out, a: g * cos(a))
cos: Op = Op("cos", "cos_({0})", np.cos, lambda g, out, a: -g * sin(a))
tan = Op("tan", "tan_({0})", np.tan, lambda g, out, a: g * (1 + out * out))
asin = Op("asin", "asin_({0})", np.arcsin, lambda g, out, a: g * rsqrt(1 - a * a))
acos = Op("acos", "acos_({0})", np.arccos, lambda g, out, a: -g * rsqrt(1 - a * a))
atan = Op("atan", "atan2_({0}, 1.0)", np.arctan, lambda g, out, a: g / (1 + a * a))
atan2 = Op("atan2", "atan2_({0}, {1})", np.arctan2, lambda g, out, y, x: _angle_grads(g, y, x))
sinh: Op = Op("sinh", "sinh_({0})", np.sinh, lambda g, out, a: g * cosh(a))
cosh: Op = Op("cosh", "cosh_({0})", np.cosh, lambda g, out, a: g * sinh(a))
asinh = Op("asinh", "asinh_({0})", np.arcsinh, lambda g, out, a: g * rsqrt(a * a + 1))
acosh = Op("acosh", "acosh_({0})", np.arccosh, lambda g, out, a: g * rsqrt(a * a - 1))
atanh = Op("atanh", "atanh_({0})", np.arctanh, lambda g, out, a: g / (1 - a * a))
tanh = Op("tanh", "tanh_({0})", np.tanh, lambda g, out, a: g * (1 - out * out))
erf = Op(
    "erf",
    "erf_({0})",
    error_function.erf,
    lambda g, out, a: g * (2 / math.sqrt(math.pi)) * exp(-(a * a)),
)
erfc = Op(
    "erfc",
    "erfc_({0})",
    np.vectorize(math.erfc, otypes=[float]),
    lambda g, out, a: g * (-2 / math.sqrt(math.pi)) * exp(-(a * a)),
)
erfinv: Op = Op(
    "erfinv",
    "erfinv_({0})",
    error_function.erfinv,
    lambda g, out, a: g * (math.sqrt(math.pi) / 2) * exp(pow(erfinv(a), 2)),  # the result may be overwritten
)
lgamma = Op(
    "lgamma",
    "lgamma_({0})",
    np.vectorize(lambda a: _lgamma(float(a)), otypes=[float]),
    lambda g, out, a: g * digamma(a),
)


@with_grad(lambda g, out, a: g * ((1 - out) * out))
def sigmoid(a: Expr) -> Expr:
    return 1 / (1 + exp(-a))


@with_grad(lambda g, out, a: where(out <= 0, 0, g))
def relu(a: Expr) -> Expr:
    return maximum(a, 0)


@with_grad(lambda g, out, a: -0.5 * g * (out * out * out))
def rsqrt(a: Expr) -> Expr:
    return 1 / sqrt(a)


@with_grad(lambda g, out, a: -g * (out * out))
def reciprocal(a: Expr) -> Expr:
    return 1 / a


def digamma(a: Expr) -> Expr:
    """Eight steps up reach where the asymptotic series is exact. Being composed, it has every derivative."""
    negative = a < 0
    x = where(negative, 1 - a, a)
    far = x + 8
    z = 1 / (far * far)
    total = log(far) - 0.5 / far - z * (1 / 12 - z * (1 / 120 - z * (1 / 252 - z * (1 / 240 - z * (1 / 132)))))
    for step in range(7, 0, -1):
        total = total - 1 / (x + step)
    turn = where(negative, a - round(a), 0.25)  # a harmless value elsewhere, lest a pole reach the gradient
    reflection = where(negative, where(eq(turn, 0), math.nan, math.pi / tan(math.pi * turn)), 0)
    return total - 1 / x - reflection


def ne(a: Value, b: Value) -> Expr:
    return logical_not(eq(a, b))


def isfinite(a: Expr) -> Expr:
    return logical_not(isnan(a) | isinf(a))


def logical_xor(a: Expr, b: Expr) -> Expr:
    return ne(logical_not(a), logical_not(b))


def _share(g: Expr, a: Expr, b: Expr) -> Expr:
    """The part of `g` that goes to `a` when the larger of two values wins. A tie splits it."""
    return where(a < b, 0, where(eq(a, b), g / 2, g))


def _angle_grads(g: Expr, y: Expr, x: Expr) -> tuple[Expr, Expr]:
    """The origin has no angle, and gets no gradient."""
    square = y * y + x * x
    scale = g * where(eq(square, 0), 0, 1 / square)
    return scale * x, -scale * y


def _lgamma(a: float) -> float:
    try:
        return math.lgamma(a)
    except (ValueError, OverflowError):  # a pole, or too large
        return math.inf


def _sign(a: Any) -> Any:
    return np.where(a == 0, 0, a / np.abs(a)) if a.dtype.kind == "c" else np.where(np.isnan(a), 0, np.sign(a))


def _log1p(a: Any) -> Any:
    if a.dtype.kind != "c":
        return np.log1p(a)
    rough = np.log1p(a)  # for complex numbers, NumPy adds the 1 first
    return np.where(np.abs(a) < 0.5, np.log1p(a.real * (2 + a.real) + a.imag**2) / 2 + 1j * rough.imag, rough)


def _trunc_divide(a: Any, b: Any) -> Any:
    return np.trunc(a / b) if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b


def _power(a: Any, b: Any) -> Any:
    if a.dtype.kind in "fc":
        return np.power(a, b)
    return np.where((b < 0) & (np.abs(a) != 1), 0, np.power(a, np.abs(b)))  # NumPy refuses b < 0
