"""Comparisons, truth values, bits, and choosing elements by a condition."""

from __future__ import annotations

from typing import Any, overload

from gradpy.core import dtypes
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.ops.base import Tensor, number, op
from gradpy.ops.elementwise import Operand, apply, apply_, as_element, check_integers
from gradpy.ops.rows import binary, operator, unary

__all__ = [
    "allclose", "bitwise_and", "bitwise_left_shift", "bitwise_not", "bitwise_or", "bitwise_right_shift", "bitwise_xor",
    "eq", "equal", "ge", "gt", "isclose", "isfinite", "isinf", "isnan", "isneginf", "isposinf", "le", "logical_and",
    "logical_not", "logical_or", "logical_xor", "lt", "masked_fill", "ne", "where",
]  # fmt: skip

eq, eq_ = binary("eq", s.eq, "to_bool", "Return `input == other`.")
ne, ne_ = binary("ne", s.ne, "to_bool", "Return `input != other`.")
lt, lt_ = binary("lt", s.lt, "to_bool", "Return `input < other`.")
le, le_ = binary("le", s.le, "to_bool", "Return `input <= other`.")
gt, gt_ = binary("gt", lambda a, b: a > b, "to_bool", "Return `input > other`.")
ge, ge_ = binary("ge", lambda a, b: a >= b, "to_bool", "Return `input >= other`.")

isnan, _ = unary("isnan", s.isnan, "to_bool", "Return which elements are NaN.")
isinf, _ = unary("isinf", s.isinf, "to_bool", "Return which elements are infinite.")
isposinf, _ = unary("isposinf", lambda a: s.isinf(a) & (a > 0), "to_bool", "Return which elements are infinity.")
isneginf, _ = unary("isneginf", lambda a: s.isinf(a) & (a < 0), "to_bool", "Return which elements are minus infinity.")
isfinite, _ = unary("isfinite", s.isfinite, "to_bool", "Return which elements are neither NaN nor infinite.")

logical_not, logical_not_ = unary("logical_not", s.logical_not, "to_bool", "Return which elements are zero.")
logical_and, logical_and_ = binary("logical_and", s.logical_and, "to_bool", "Return where both are nonzero.")
logical_or, logical_or_ = binary("logical_or", s.logical_or, "to_bool", "Return where either is nonzero.")
logical_xor, logical_xor_ = binary("logical_xor", s.logical_xor, "to_bool", "Return where just one is nonzero.")

bitwise_and, bitwise_and_ = binary("bitwise_and", s.bitwise_and, "integral", "Return `input & other`.")
bitwise_or, bitwise_or_ = binary("bitwise_or", s.bitwise_or, "integral", "Return `input | other`.")
bitwise_xor, bitwise_xor_ = binary("bitwise_xor", s.bitwise_xor, "integral", "Return `input ^ other`.")
bitwise_left_shift, bitwise_left_shift_ = binary(
    "bitwise_left_shift", s.shift_left, "integral", "Return `input << other`."
)
bitwise_right_shift, bitwise_right_shift_ = binary(
    "bitwise_right_shift", s.shift_right, "integral", "Return `input >> other`."
)

_INVERT = Formula("bitwise_not", s.bitwise_not, 1, "integral")


@op
def bitwise_not(input: Tensor) -> Tensor:
    """Return `~input`."""
    return logical_not(input) if input.dtype is dtypes.bool_ else apply(_INVERT, input)


def _invert(input: Tensor) -> Tensor:
    """Return `~input`."""
    if input.dtype.is_floating_point:
        raise TypeError(f"~ needs a tensor of integers or bools, got {input.dtype}")
    return bitwise_not(input)


def bitwise_not_(input: Tensor) -> Tensor:
    """In-place `bitwise_not`."""
    return logical_not_(input) if input.dtype is dtypes.bool_ else apply_(_INVERT, input)


_ISCLOSE = Formula(
    "isclose",
    lambda a, b, rtol, atol, equal_nan: (
        s.eq(a, b)
        | (s.isfinite(a) & s.isfinite(b) & (s.abs(a - b) <= atol + rtol * s.abs(b)))
        | (equal_nan & s.isnan(a) & s.isnan(b))
    ),
    5,
    "to_bool",
)


@op
def isclose(input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Tensor:
    """Return where `|input - other| <= atol + rtol * |other|`."""
    if input.dtype is not other.dtype:
        raise RuntimeError(f"isclose: {input.dtype} did not match {other.dtype}")
    if rtol < 0 or atol < 0:
        raise RuntimeError(f"isclose: rtol and atol must not be negative, got {rtol} and {atol}")
    return apply(_ISCLOSE, input, other, float(rtol), float(atol), bool(equal_nan))


@op
def allclose(input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> bool:
    """Return whether `isclose` holds everywhere."""
    return bool(isclose(input, other, rtol, atol, equal_nan).all())


@op
def equal(input: Tensor, other: Tensor) -> bool:
    """Return whether two tensors have the same shape and elements."""
    return input.shape == other.shape and bool(eq(input, other).all())


_WHERE = Formula("where", s.where, 3)
_MASKED_FILL = Formula("masked_fill", lambda a, mask, value: s.where(mask, value, a), 3)


@overload
def where(condition: Tensor) -> tuple[Tensor, ...]: ...
@overload
def where(condition: Tensor, input: Operand, other: Operand) -> Tensor: ...
@op
def where(condition: Tensor, input: Operand | None = None, other: Operand | None = None) -> Any:
    """Take `input` where `condition` holds and `other` elsewhere. Alone, it returns the true indices."""
    if input is None and other is None:
        return condition.nonzero(as_tuple=True)
    if input is None or other is None:
        raise TypeError("where() takes a condition alone, or with both input and other")
    if condition.dtype not in (dtypes.bool_, dtypes.uint8):
        raise RuntimeError(f"where: expected condition to be a boolean tensor, got {condition.dtype}")
    check_integers(input, other)
    return apply(_WHERE, condition.bool(), input, other)


def _masked_fill(input: Tensor, mask: Tensor, value: Operand) -> tuple[Any, ...]:
    if mask.dtype is not dtypes.bool_:
        raise RuntimeError(f"masked_fill only supports boolean masks, but got a mask of {mask.dtype}")
    if isinstance(value, Tensor):
        if value.ndim:
            raise RuntimeError(f"masked_fill only supports a 0-dimensional value, but got shape {list(value.shape)}")
        return _MASKED_FILL, input, mask, value.to(input.dtype)
    value = number("masked_fill", value)
    dtypes.check_fits(value, input.dtype)
    return _MASKED_FILL, input, mask, as_element(value, input.dtype)


@op
def masked_fill(input: Tensor, mask: Tensor, value: Operand) -> Tensor:
    """Return `input` with `value` wherever `mask` is true."""
    return apply(*_masked_fill(input, mask, value))


@op
def masked_fill_(input: Tensor, mask: Tensor, value: Operand) -> Tensor:
    """In-place `masked_fill`."""
    return apply_(*_masked_fill(input, mask, value))


def _where(input: Tensor, condition: Tensor, other: Operand) -> Tensor:
    """Take this tensor where `condition` holds and `other` elsewhere."""
    return where(condition, input, other)


class Methods:
    eq, eq_ = eq, eq_
    ne, ne_ = ne, ne_
    lt, lt_ = lt, lt_
    le, le_ = le, le_
    gt, gt_ = gt, gt_
    ge, ge_ = ge, ge_
    isnan, isinf, isfinite, isposinf, isneginf = isnan, isinf, isfinite, isposinf, isneginf
    isclose, allclose, equal = isclose, allclose, equal
    logical_not, logical_not_ = logical_not, logical_not_
    logical_and, logical_and_ = logical_and, logical_and_
    logical_or, logical_or_ = logical_or, logical_or_
    logical_xor, logical_xor_ = logical_xor, logical_xor_
    bitwise_not, bitwise_not_ = bitwise_not, bitwise_not_
    bitwise_and, bitwise_and_ = bitwise_and, bitwise_and_
    bitwise_or, bitwise_or_ = bitwise_or, bitwise_or_
    bitwise_xor, bitwise_xor_ = bitwise_xor, bitwise_xor_
    bitwise_left_shift, bitwise_left_shift_ = bitwise_left_shift, bitwise_left_shift_
    bitwise_right_shift, bitwise_right_shift_ = bitwise_right_shift, bitwise_right_shift_
    masked_fill, masked_fill_ = masked_fill, masked_fill_
    where = _where

    __eq__, __ne__ = operator(eq), operator(ne)  # type: ignore[assignment]
    __lt__, __le__, __gt__, __ge__ = operator(lt), operator(le), operator(gt), operator(ge)
    __invert__ = _invert
    __and__, __rand__, __iand__ = operator(bitwise_and), operator(bitwise_and, True), operator(bitwise_and_)
    __or__, __ror__, __ior__ = operator(bitwise_or), operator(bitwise_or, True), operator(bitwise_or_)
    __xor__, __rxor__, __ixor__ = operator(bitwise_xor), operator(bitwise_xor, True), operator(bitwise_xor_)
    __lshift__, __rlshift__ = operator(bitwise_left_shift), operator(bitwise_left_shift, True)
    __rshift__, __rrshift__ = operator(bitwise_right_shift), operator(bitwise_right_shift, True)
    __ilshift__, __irshift__ = operator(bitwise_left_shift_), operator(bitwise_right_shift_)
