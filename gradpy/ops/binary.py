"""Elementwise functions of two or more tensors and numbers: arithmetic, logic, bits and clamping."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.formula import complex as c
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr, as_expr, with_grad
from gradpy.formula.formula import Formula
from gradpy.ops.declare import BOTH, FUNCTION, NONE, Call, binary, pointwise
from gradpy.primitives.pointwise import Operand, as_element, check_integers, number, result_type

mul = binary("mul", s.mul, "same", "Return `input * other`.", aliases=("multiply",), operator="mul")
copysign = binary("copysign", s.copysign, "to_float", "Return `input` with the signs of `other`.")


logical_and = binary("logical_and", s.logical_and, "to_bool", "Return where both are nonzero.")
logical_or = binary("logical_or", s.logical_or, "to_bool", "Return where either is nonzero.")
logical_xor = binary("logical_xor", s.logical_xor, "to_bool", "Return where just one is nonzero.")

bitwise_and = binary("bitwise_and", s.bitwise_and, "integral", "Return `input & other`.", operator="and")
bitwise_or = binary("bitwise_or", s.bitwise_or, "integral", "Return `input | other`.", operator="or")
bitwise_xor = binary("bitwise_xor", s.bitwise_xor, "integral", "Return `input ^ other`.", operator="xor")
bitwise_left_shift = binary(
    "bitwise_left_shift", s.shift_left, "integral", "Return `input << other`.", operator="lshift"
)
bitwise_right_shift = binary(
    "bitwise_right_shift", s.shift_right, "integral", "Return `input >> other`.", operator="rshift"
)


@with_grad(lambda g, out, a, b: (g * s.sigmoid(a - b), g * s.sigmoid(b - a)))
def _logaddexp(a: Expr, b: Expr) -> Expr:
    return s.maximum(a, b) + s.log1p(s.exp(-_gap(a, b)))


@with_grad(lambda g, out, a, b: (g * s.sigmoid(a - b), g * s.sigmoid(b - a)))
def _complex_logaddexp(a: Expr, b: Expr) -> Expr:
    rises = c.real(a) < c.real(b)
    gap = s.where(s.eq(a, b), 0, s.where(rises, a - b, b - a))
    return s.where(rises, b, a) + s.log1p(s.exp(gap))


@with_grad(lambda g, out, a, b: (g / (1 + s.exp2(b - a)), g / (1 + s.exp2(a - b))))
def _logaddexp2(a: Expr, b: Expr) -> Expr:
    return s.maximum(a, b) + s.log1p(s.exp2(-_gap(a, b))) / math.log(2)


def _gap(a: Expr, b: Expr) -> Expr:
    """The distance between two values, which is zero even between equal infinities."""
    return s.where(s.eq(a, b), 0, s.abs(a - b))


@with_grad(lambda g, out, a, b: (s.where(s.eq(a, 0) & (b <= 0), 0, g * s.log(b)), g * a / b))
def _xlogy(a: Expr, b: Expr) -> Expr:
    return s.where(s.isnan(b), b, s.where(s.eq(a, 0), 0, a * s.log(b)))


atan2 = binary(
    "atan2",
    s.atan2,
    "to_float",
    "Return the angle of the point whose y is `input` and x `other`.",
    aliases=("arctan2",),
)
hypot = binary("hypot", s.hypot, "floating", "Return `sqrt(input**2 + other**2)`, without overflow.")
xlogy = binary(
    "xlogy", _xlogy, "real_to_float", "Return `input * log(other)`, or zero where `input` is zero.", inplace=BOTH
)
logaddexp2 = binary("logaddexp2", _logaddexp2, "floating", "Like `logaddexp`, in base 2.", inplace=NONE)

_LOGADDEXP, _COMPLEX_LOGADDEXP = (
    Formula("logaddexp", each, 2, "floating") for each in (_logaddexp, _complex_logaddexp)
)


@pointwise(inplace=NONE)
def logaddexp(input: Tensor, other: Operand) -> Call:
    """Return `log(exp(input) + exp(other))`, without overflow."""
    return _COMPLEX_LOGADDEXP if result_type(input, other).is_complex else _LOGADDEXP, input, other


_ADD = Formula("add", s.add, 2), Formula("add", lambda a, b, alpha: a + alpha * b, 3)
_SUB = Formula("sub", s.sub, 2, "numeric"), Formula("sub", lambda a, b, alpha: a - alpha * b, 3, "numeric")


def _scaled(formulas: tuple[Formula, Formula], input: Operand, other: Operand, alpha: float) -> Call:
    if type(alpha) is int and alpha == 1:
        return formulas[0], input, other
    return formulas[1], input, other, _factor(formulas[1].name, alpha, input, other)


def _factor(name: str, value: float, *operands: Operand) -> dtypes.Scalar:
    """A multiplier that leaves the result's dtype to the other operands."""
    value, dtype = number(name, value), result_type(*operands)
    if value.imag and not dtype.is_complex:
        raise RuntimeError(f"{name}: for real input tensors, the multiplier must not be a complex number")
    if isinstance(value, float) and not dtype._inexact:
        raise RuntimeError(f"{name}: for integral input tensors, the multiplier must not be a floating point number")
    if isinstance(value, bool) and dtype is not dtypes.bool_:
        raise RuntimeError(f"{name}: a boolean multiplier is only supported for boolean results")
    return bool(value) if dtype is dtypes.bool_ else value if dtype.is_complex else value.real


def _after_factor(name: str, operands: tuple[Any, ...], count: int) -> tuple[Any, ...]:
    """The operands of the older order, `p.add_(-lr, grad)`, in which the multiplier comes before them."""
    if len(operands) != count or not all(isinstance(each, Tensor) for each in operands):
        raise TypeError(f"{name}(): too many positional arguments. Give the multiplier by its name.")
    return operands


@pointwise(operator="add")
def add(input: Tensor, other: Operand, *older: Tensor, alpha: float = 1) -> Call:
    """Return `input + alpha * other`."""
    if older:
        (other,), alpha = _after_factor("add", older, 1), number("alpha", other)
    return _scaled(_ADD, input, other, alpha)


def _sub(input: Operand, other: Operand, alpha: float) -> Call:
    for each in input, other:
        if type(each) is bool or (isinstance(each, Tensor) and each._array.layout.dtype is dtypes.bool_):
            raise NotImplementedError("sub: bool tensors cannot be subtracted. Use ~ to invert a mask, or ^.")
    return _scaled(_SUB, input, other, alpha)


@pointwise(aliases=("subtract",), operator="sub")
def sub(input: Tensor, other: Operand, *older: Tensor, alpha: float = 1) -> Call:
    """Return `input - alpha * other`."""
    if older:
        (other,), alpha = _after_factor("sub", older, 1), number("alpha", other)
    return _sub(input, other, alpha)


@pointwise(FUNCTION, inplace=NONE)
def rsub(input: Tensor, other: Operand, *, alpha: float = 1) -> Call:
    """Return `other - alpha * input`."""
    return _sub(other, input, alpha)


_DIVISIONS = {
    None: Formula("div", s.div, 2, "to_float"),
    "trunc": Formula("div", s.trunc_divide, 2, "numeric"),
    "floor": Formula("div", s.floor_divide, 2, "numeric"),
}
_FMOD, _REMAINDER = Formula("fmod", s.fmod, 2, "numeric"), Formula("remainder", s.remainder, 2, "numeric")


def _division(formula: Formula, input: Operand, other: Operand) -> Call:
    by_zero = formula.kind == "numeric" and not isinstance(other, Tensor) and other == 0
    if by_zero and not result_type(input, other)._inexact:
        raise RuntimeError(f"ZeroDivisionError: {formula.name} of integers by zero")
    return formula, input, other


@pointwise(aliases=("divide", "true_divide"), operator="truediv")
def div(input: Tensor, other: Operand, *, rounding_mode: str | None = None) -> Call:
    """Return `input / other`, rounded if `rounding_mode` is "trunc" or "floor"."""
    if rounding_mode not in _DIVISIONS:
        raise RuntimeError(f"div: rounding_mode must be None, 'trunc' or 'floor', got {rounding_mode!r}")
    return _division(_DIVISIONS[rounding_mode], input, other)


@pointwise(operator="floordiv")
def floor_divide(input: Tensor, other: Operand) -> Call:
    """Return `input // other`."""
    return _division(_DIVISIONS["floor"], input, other)


@pointwise(operator="mod")
def remainder(input: Tensor, other: Operand) -> Call:
    """Return `input % other`, which has the sign of `other`."""
    return _division(_REMAINDER, input, other)


@pointwise()
def fmod(input: Tensor, other: Operand) -> Call:
    """Return the remainder of `input / other` that has the sign of `input`."""
    return _division(_FMOD, input, other)


def _power(value: Callable[[Expr], Expr], slope: Callable[[Expr], Expr]) -> Formula:
    """A fixed power. Its gradient reads the base, never the result, which may therefore be overwritten.
    The exponent stays an operand, as it decides the dtype."""
    return Formula("pow", lambda a, _: with_grad(lambda g, out, a: g * slope(a))(value)(a), 2)


_POW = Formula("pow", s.pow, 2, "numeric")
_POWERS = {  # the usual exponents have cheaper formulas
    1: _power(lambda a: a, lambda a: as_expr(1)),
    2: _power(lambda a: a * a, lambda a: 2 * a),
    3: _power(lambda a: a * a * a, lambda a: 3 * (a * a)),
    0.5: _power(s.sqrt, lambda a: 0.5 * s.rsqrt(a)),
    -0.5: _power(s.rsqrt, lambda a: -0.5 * s.pow(a, -1.5)),
    -1: _power(s.reciprocal, lambda a: -1 / (a * a)),
}


@pointwise(operator="pow")
def pow(input: Operand, exponent: Operand) -> Call:
    """Return `input ** exponent`."""
    if isinstance(exponent, Tensor):
        return _POW, input, exponent if isinstance(input, Tensor) else exponent.contiguous()  # as PyTorch lays it out
    exponent = number("pow", exponent)
    if exponent.real < 0 and not result_type(input, exponent)._inexact:
        raise RuntimeError("pow: integers to negative integer powers are not allowed")
    if exponent in _POWERS:
        return _POWERS[exponent], input, exponent
    check_integers(input, exponent)
    return _POW, input, exponent


@pointwise(inplace=BOTH)
def square(input: Tensor) -> Call:
    """Return the square of each element."""
    return _POWERS[2], input, 2


_ADDCMUL = Formula("addcmul", lambda a, b, c, value: a + value * b * c, 4, "numeric")
_ADDCDIV = Formula("addcdiv", lambda a, b, c, value: a + value * b / c, 4, "floating")


@pointwise()
def addcmul(input: Tensor, tensor1: Tensor, tensor2: Tensor, *older: Tensor, value: float = 1) -> Call:
    """Return `input + value * tensor1 * tensor2`."""
    if older:
        (tensor1, tensor2), value = _after_factor("addcmul", (tensor2, *older), 2), number("value", tensor1)
    return _ADDCMUL, input, tensor1, tensor2, _cast(value, input, tensor1, tensor2)


@pointwise()
def addcdiv(input: Tensor, tensor1: Tensor, tensor2: Tensor, *older: Tensor, value: float = 1) -> Call:
    """Return `input + value * tensor1 / tensor2`."""
    if older:
        (tensor1, tensor2), value = _after_factor("addcdiv", (tensor2, *older), 2), number("value", tensor1)
    return _ADDCDIV, input, tensor1, tensor2, _cast(value, tensor1, tensor2)


def _cast(value: float, *tensors: Tensor) -> dtypes.Scalar:
    return as_element(number("value", value), result_type(*tensors))


# Measuring from the nearer end makes both ends exact.
_LERP = Formula("lerp", lambda a, b, w: s.where(s.abs(w) < 0.5, a + w * (b - a), b - (b - a) * (1 - w)), 3, "floating")


@pointwise()
def lerp(input: Tensor, end: Tensor, weight: Operand) -> Call:
    """Return `input + weight * (end - input)`."""
    if not dtypes.alike(end.dtype, input.dtype):
        raise RuntimeError(f"lerp: expected dtype {input.dtype} for end, but got {end.dtype}")
    if isinstance(weight, Tensor) and weight.ndim and not dtypes.alike(weight.dtype, input.dtype):
        raise RuntimeError(f"lerp: expected dtype {input.dtype} for weight, but got {weight.dtype}")
    return _LERP, input, end, weight


# An element that lies on a bound keeps all of its gradient.
_at_least = with_grad(lambda g, out, a, low: (s.where(a >= low, g, 0), s.where(a < low, g, 0)))(s.maximum)
_at_most = with_grad(lambda g, out, a, high: (s.where(a <= high, g, 0), s.where(a > high, g, 0)))(s.minimum)
_CLAMP_MIN, _CLAMP_MAX = Formula("clamp", _at_least, 2), Formula("clamp", _at_most, 2)
_CLAMP = Formula("clamp", lambda a, low, high: _at_most(_at_least(a, low), high), 3)


def _clamp(input: Tensor, min: Operand | None, max: Operand | None) -> Call:
    if min is None and max is None:
        raise RuntimeError("clamp: at least one of 'min' or 'max' must not be None")
    bounds = [each for each in (min, max) if each is not None]
    check_integers(input, *bounds)
    return _CLAMP_MAX if min is None else _CLAMP_MIN if max is None else _CLAMP, input, *bounds


@pointwise(inplace=BOTH, aliases=("clip",))
def clamp(input: Tensor, min: Operand | None = None, max: Operand | None = None) -> Call:
    """Limit each element to the range from `min` to `max`."""
    return _clamp(input, min, max)


@pointwise(inplace=BOTH)
def clamp_min(input: Tensor, min: Operand) -> Call:
    """Raise each element to at least `min`."""
    return _clamp(input, min, None)


@pointwise(inplace=BOTH)
def clamp_max(input: Tensor, max: Operand) -> Call:
    """Lower each element to at most `max`."""
    return _clamp(input, None, max)
