"""Comparing elements, and telling special values."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.ops.declare import METHOD, NONE, binary, op, unary
from gradpy.ops.precision import widened
from gradpy.primitives.pointwise import Operand, apply

eq = binary("eq", s.eq, "to_bool", "Return `input == other`.", operator="eq")
ne = binary("ne", s.ne, "to_bool", "Return `input != other`.", aliases=("not_equal",), operator="ne")
lt = binary("lt", s.lt, "to_bool", "Return `input < other`.", aliases=("less",), operator="lt")
le = binary("le", s.le, "to_bool", "Return `input <= other`.", aliases=("less_equal",), operator="le")
gt = binary("gt", lambda a, b: a > b, "to_bool", "Return `input > other`.", aliases=("greater",), operator="gt")
ge = binary("ge", lambda a, b: a >= b, "to_bool", "Return `input >= other`.", aliases=("greater_equal",), operator="ge")

isnan = unary("isnan", s.isnan, "to_bool", "Return which elements are NaN.", inplace=NONE)
isinf = unary("isinf", s.isinf, "to_bool", "Return which elements are infinite.", inplace=NONE)
isposinf = unary(
    "isposinf", lambda a: s.isinf(a) & (a > 0), "to_bool", "Return which elements are infinity.", inplace=NONE
)
isneginf = unary(
    "isneginf", lambda a: s.isinf(a) & (a < 0), "to_bool", "Return which elements are minus infinity.", inplace=NONE
)
isfinite = unary("isfinite", s.isfinite, "to_bool", "Return which elements are neither NaN nor infinite.", inplace=NONE)


maximum = binary("maximum", s.maximum, "same", "Return the larger of each pair of elements. NaN wins.", inplace=NONE)
minimum = binary("minimum", s.minimum, "same", "Return the smaller of each pair of elements. NaN wins.", inplace=NONE)
fmax = binary(
    "fmax", lambda a, b: s.where((a >= b) | s.isnan(b), a, b), "same", "Like `maximum`, but NaN loses.", inplace=NONE
)
fmin = binary(
    "fmin", lambda a, b: s.where((a <= b) | s.isnan(b), a, b), "same", "Like `minimum`, but NaN loses.", inplace=NONE
)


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
    if not dtypes.alike(input.dtype, other.dtype):
        raise RuntimeError(f"isclose: {input.dtype} did not match {other.dtype}")
    if rtol < 0 or atol < 0:
        raise RuntimeError(f"isclose: rtol and atol must not be negative, got {rtol} and {atol}")
    return apply(_ISCLOSE, widened(input), widened(other), float(rtol), float(atol), bool(equal_nan))


@op
def allclose(input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> bool:
    """Return whether `isclose` holds everywhere."""
    return bool(isclose(input, other, rtol, atol, equal_nan).all())


@op
def equal(input: Tensor, other: Tensor) -> bool:
    """Return whether two tensors have the same shape and elements."""
    return input.shape == other.shape and bool(eq(input, other).all())


@op(METHOD)
def __contains__(input: Tensor, value: Operand) -> bool:
    return bool(eq(input, value).any())
