"""Elementwise arithmetic between tensors and numbers, and its operators."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gradpy.core import dtypes
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr, as_expr, with_grad
from gradpy.formula.formula import Formula
from gradpy.ops.base import Tensor, number, op
from gradpy.ops.elementwise import Operand, apply, apply_, as_element, check_integers, result_type
from gradpy.ops.rows import binary, operator

__all__ = [
    "add", "addcdiv", "addcmul", "clamp", "clamp_", "clamp_max", "clamp_max_", "clamp_min", "clamp_min_", "copysign",
    "div", "floor_divide", "fmax", "fmin", "fmod", "lerp", "maximum", "minimum", "mul", "pow", "remainder", "rsub",
    "square", "square_", "sub",
]  # fmt: skip

# A private function below picks the formula and operands for a public function and its in-place form.
Call = tuple[Any, ...]

mul, mul_ = binary("mul", s.mul, "same", "Return `input * other`.")
maximum, _ = binary("maximum", s.maximum, "same", "Return the larger of each pair of elements. NaN wins.")
minimum, _ = binary("minimum", s.minimum, "same", "Return the smaller of each pair of elements. NaN wins.")
fmax, _ = binary("fmax", lambda a, b: s.where((a >= b) | s.isnan(b), a, b), "same", "Like `maximum`, but NaN loses.")
fmin, _ = binary("fmin", lambda a, b: s.where((a <= b) | s.isnan(b), a, b), "same", "Like `minimum`, but NaN loses.")
copysign, copysign_ = binary("copysign", s.copysign, "to_float", "Return `input` with the signs of `other`.")

_ADD = Formula("add", s.add, 2), Formula("add", lambda a, b, alpha: a + alpha * b, 3)
_SUB = Formula("sub", s.sub, 2, "numeric"), Formula("sub", lambda a, b, alpha: a - alpha * b, 3, "numeric")


def _scaled(formulas: tuple[Formula, Formula], input: Operand, other: Operand, alpha: float) -> Call:
    if type(alpha) is int and alpha == 1:
        return formulas[0], input, other
    return formulas[1], input, other, _factor(formulas[1].name, alpha, input, other)


def _factor(name: str, value: float, *operands: Operand) -> dtypes.Scalar:
    """A multiplier that leaves the result's dtype to the other operands."""
    value, dtype = number(name, value), result_type(*operands)
    if isinstance(value, float) and not dtype.is_floating_point:
        raise RuntimeError(f"{name}: for integral input tensors, the multiplier must not be a floating point number")
    if isinstance(value, bool) and dtype is not dtypes.bool_:
        raise RuntimeError(f"{name}: a boolean multiplier is only supported for boolean results")
    return bool(value) if dtype is dtypes.bool_ else value


def _after_factor(name: str, operands: tuple[Any, ...], count: int) -> tuple[Any, ...]:
    """The operands of the older order, `p.add_(-lr, grad)`, in which the multiplier comes before them."""
    if len(operands) != count or not all(isinstance(each, Tensor) for each in operands):
        raise TypeError(f"{name}(): too many positional arguments. Give the multiplier by its name.")
    return operands


@op
def add(input: Tensor, other: Operand, *older: Tensor, alpha: float = 1) -> Tensor:
    """Return `input + alpha * other`."""
    if older:
        return add(input, *_after_factor("add", older, 1), alpha=number("alpha", other))
    return apply(*_scaled(_ADD, input, other, alpha))


def add_(input: Tensor, other: Operand, *older: Tensor, alpha: float = 1) -> Tensor:
    """In-place `add`."""
    if older:
        return add_(input, *_after_factor("add_", older, 1), alpha=number("alpha", other))
    return apply_(*_scaled(_ADD, input, other, alpha))


def _sub(input: Operand, other: Operand, alpha: float) -> Call:
    for each in input, other:
        if type(each) is bool or (isinstance(each, Tensor) and each._array.layout.dtype is dtypes.bool_):
            raise NotImplementedError("sub: bool tensors cannot be subtracted. Use ~ to invert a mask, or ^.")
    return _scaled(_SUB, input, other, alpha)


@op
def sub(input: Tensor, other: Operand, *older: Tensor, alpha: float = 1) -> Tensor:
    """Return `input - alpha * other`."""
    if older:
        return sub(input, *_after_factor("sub", older, 1), alpha=number("alpha", other))
    return apply(*_sub(input, other, alpha))


def sub_(input: Tensor, other: Operand, *older: Tensor, alpha: float = 1) -> Tensor:
    """In-place `sub`."""
    if older:
        return sub_(input, *_after_factor("sub_", older, 1), alpha=number("alpha", other))
    return apply_(*_sub(input, other, alpha))


@op
def rsub(input: Tensor, other: Operand, *, alpha: float = 1) -> Tensor:
    """Return `other - alpha * input`."""
    return apply(*_sub(other, input, alpha))


_DIVISIONS = {
    None: Formula("div", s.div, 2, "to_float"),
    "trunc": Formula("div", s.trunc_divide, 2, "numeric"),
    "floor": Formula("div", s.floor_divide, 2, "numeric"),
}
_FMOD, _REMAINDER = Formula("fmod", s.fmod, 2, "numeric"), Formula("remainder", s.remainder, 2, "numeric")


def _division(formula: Formula, input: Operand, other: Operand) -> Call:
    by_zero = formula.kind == "numeric" and not isinstance(other, Tensor) and other == 0
    if by_zero and not result_type(input, other).is_floating_point:
        raise RuntimeError(f"ZeroDivisionError: {formula.name} of integers by zero")
    return formula, input, other


def _div(input: Operand, other: Operand, rounding_mode: str | None) -> Call:
    if rounding_mode not in _DIVISIONS:
        raise RuntimeError(f"div: rounding_mode must be None, 'trunc' or 'floor', got {rounding_mode!r}")
    return _division(_DIVISIONS[rounding_mode], input, other)


@op
def div(input: Tensor, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
    """Return `input / other`, rounded if `rounding_mode` is "trunc" or "floor"."""
    return apply(*_div(input, other, rounding_mode))


def div_(input: Tensor, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
    """In-place `div`."""
    return apply_(*_div(input, other, rounding_mode))


@op
def floor_divide(input: Tensor, other: Operand) -> Tensor:
    """Return `input // other`."""
    return apply(*_div(input, other, "floor"))


def floor_divide_(input: Tensor, other: Operand) -> Tensor:
    """In-place `floor_divide`."""
    return apply_(*_div(input, other, "floor"))


@op
def remainder(input: Tensor, other: Operand) -> Tensor:
    """Return `input % other`, which has the sign of `other`."""
    return apply(*_division(_REMAINDER, input, other))


def remainder_(input: Tensor, other: Operand) -> Tensor:
    """In-place `remainder`."""
    return apply_(*_division(_REMAINDER, input, other))


@op
def fmod(input: Tensor, other: Operand) -> Tensor:
    """Return the remainder of `input / other` that has the sign of `input`."""
    return apply(*_division(_FMOD, input, other))


def fmod_(input: Tensor, other: Operand) -> Tensor:
    """In-place `fmod`."""
    return apply_(*_division(_FMOD, input, other))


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


def _pow(input: Operand, exponent: Operand) -> Call:
    if isinstance(exponent, Tensor):
        return _POW, input, exponent
    exponent = number("pow", exponent)
    if exponent < 0 and not result_type(input, exponent).is_floating_point:
        raise RuntimeError("pow: integers to negative integer powers are not allowed")
    if exponent in _POWERS:
        return _POWERS[exponent], input, exponent
    check_integers(input, exponent)
    return _POW, input, exponent


@op
def pow(input: Operand, exponent: Operand) -> Tensor:
    """Return `input ** exponent`."""
    return apply(*_pow(input, exponent))


def pow_(input: Tensor, exponent: Operand) -> Tensor:
    """In-place `pow`."""
    return apply_(*_pow(input, exponent))


@op
def square(input: Tensor) -> Tensor:
    """Return the square of each element."""
    return apply(*_pow(input, 2))


def square_(input: Tensor) -> Tensor:
    """In-place `square`."""
    return apply_(*_pow(input, 2))


_ADDCMUL = Formula("addcmul", lambda a, b, c, value: a + value * b * c, 4, "numeric")
_ADDCDIV = Formula("addcdiv", lambda a, b, c, value: a + value * b / c, 4, "floating")


@op
def addcmul(input: Tensor, tensor1: Tensor, tensor2: Tensor, *older: Tensor, value: float = 1) -> Tensor:
    """Return `input + value * tensor1 * tensor2`."""
    if older:
        return addcmul(input, *_after_factor("addcmul", (tensor2, *older), 2), value=number("value", tensor1))
    return apply(_ADDCMUL, input, tensor1, tensor2, _cast(value, input, tensor1, tensor2))


def addcmul_(input: Tensor, tensor1: Tensor, tensor2: Tensor, *older: Tensor, value: float = 1) -> Tensor:
    """In-place `addcmul`."""
    if older:
        return addcmul_(input, *_after_factor("addcmul_", (tensor2, *older), 2), value=number("value", tensor1))
    return apply_(_ADDCMUL, input, tensor1, tensor2, _cast(value, input, tensor1, tensor2))


@op
def addcdiv(input: Tensor, tensor1: Tensor, tensor2: Tensor, *older: Tensor, value: float = 1) -> Tensor:
    """Return `input + value * tensor1 / tensor2`."""
    if older:
        return addcdiv(input, *_after_factor("addcdiv", (tensor2, *older), 2), value=number("value", tensor1))
    return apply(_ADDCDIV, input, tensor1, tensor2, _cast(value, tensor1, tensor2))


def addcdiv_(input: Tensor, tensor1: Tensor, tensor2: Tensor, *older: Tensor, value: float = 1) -> Tensor:
    """In-place `addcdiv`."""
    if older:
        return addcdiv_(input, *_after_factor("addcdiv_", (tensor2, *older), 2), value=number("value", tensor1))
    return apply_(_ADDCDIV, input, tensor1, tensor2, _cast(value, tensor1, tensor2))


def _cast(value: float, *tensors: Tensor) -> dtypes.Scalar:
    return as_element(number("value", value), result_type(*tensors))


# Measuring from the nearer end makes both ends exact.
_LERP = Formula("lerp", lambda a, b, w: s.where(s.abs(w) < 0.5, a + w * (b - a), b - (b - a) * (1 - w)), 3, "floating")


def _lerp(input: Tensor, end: Tensor, weight: Operand) -> Call:
    if end.dtype is not input.dtype:
        raise RuntimeError(f"lerp: expected dtype {input.dtype} for end, but got {end.dtype}")
    if isinstance(weight, Tensor) and weight.ndim and weight.dtype is not input.dtype:
        raise RuntimeError(f"lerp: expected dtype {input.dtype} for weight, but got {weight.dtype}")
    return _LERP, input, end, weight


@op
def lerp(input: Tensor, end: Tensor, weight: Operand) -> Tensor:
    """Return `input + weight * (end - input)`."""
    return apply(*_lerp(input, end, weight))


def lerp_(input: Tensor, end: Tensor, weight: Operand) -> Tensor:
    """In-place `lerp`."""
    return apply_(*_lerp(input, end, weight))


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


@op
def clamp(input: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    """Limit each element to the range from `min` to `max`."""
    return apply(*_clamp(input, min, max))


def clamp_(input: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    """In-place `clamp`."""
    return apply_(*_clamp(input, min, max))


@op
def clamp_min(input: Tensor, min: Operand) -> Tensor:
    """Raise each element to at least `min`."""
    return apply(*_clamp(input, min, None))


def clamp_min_(input: Tensor, min: Operand) -> Tensor:
    """In-place `clamp_min`."""
    return apply_(*_clamp(input, min, None))


@op
def clamp_max(input: Tensor, max: Operand) -> Tensor:
    """Lower each element to at most `max`."""
    return apply(*_clamp(input, None, max))


def clamp_max_(input: Tensor, max: Operand) -> Tensor:
    """In-place `clamp_max`."""
    return apply_(*_clamp(input, None, max))


class Methods:
    add, add_ = add, add_
    sub, sub_ = sub, sub_
    mul, mul_ = mul, mul_
    div, div_ = div, div_
    floor_divide, floor_divide_ = floor_divide, floor_divide_
    remainder, remainder_ = remainder, remainder_
    fmod, fmod_ = fmod, fmod_
    pow, pow_ = pow, pow_
    square, square_ = square, square_
    addcmul, addcmul_ = addcmul, addcmul_
    addcdiv, addcdiv_ = addcdiv, addcdiv_
    lerp, lerp_ = lerp, lerp_
    clamp, clamp_ = clamp, clamp_
    clamp_min, clamp_min_ = clamp_min, clamp_min_
    clamp_max, clamp_max_ = clamp_max, clamp_max_
    copysign, copysign_ = copysign, copysign_
    maximum, minimum, fmax, fmin = maximum, minimum, fmax, fmin

    __add__, __radd__, __iadd__ = operator(add), operator(add, True), operator(add_)
    __sub__, __rsub__, __isub__ = operator(sub), operator(sub, True), operator(sub_)
    __mul__, __rmul__, __imul__ = operator(mul), operator(mul, True), operator(mul_)
    __truediv__, __rtruediv__, __itruediv__ = operator(div), operator(div, True), operator(div_)
    __floordiv__, __rfloordiv__ = operator(floor_divide), operator(floor_divide, True)
    __ifloordiv__ = operator(floor_divide_)
    __mod__, __rmod__, __imod__ = operator(remainder), operator(remainder, True), operator(remainder_)
    __pow__, __rpow__, __ipow__ = operator(pow), operator(pow, True), operator(pow_)
