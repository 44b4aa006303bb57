"""Elementwise functions of one tensor. Most are one row, which gives the function and its in-place form."""

from __future__ import annotations

from typing import Any

from gradpy.core import dtypes
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.ops.base import Tensor, op
from gradpy.ops.elementwise import apply, apply_
from gradpy.ops.rows import unary

__all__ = [
    "abs", "abs_", "ceil", "ceil_", "cos", "cos_", "erf", "erf_", "exp", "exp_", "expm1", "expm1_", "floor", "floor_",
    "frac", "frac_", "log", "log1p", "log1p_", "log_", "nan_to_num", "nan_to_num_", "neg", "neg_", "reciprocal",
    "reciprocal_", "relu", "relu_", "round", "round_", "rsqrt", "rsqrt_", "sigmoid", "sigmoid_", "sign", "sin", "sin_",
    "sqrt", "sqrt_", "tanh", "tanh_", "trunc", "trunc_",
]  # fmt: skip

abs, abs_ = unary("abs", s.abs, "numeric", "Return the absolute value of each element.")
neg, neg_ = unary("neg", s.neg, "numeric", "Return the negative of each element.")
sign, sign_ = unary("sign", s.sign, "same", "Return -1, 0 or 1 for each element.")
reciprocal, reciprocal_ = unary("reciprocal", s.reciprocal, "to_float", "Return 1 / x for each element.")
sqrt, sqrt_ = unary("sqrt", s.sqrt, "to_float", "Return the square root of each element.")
rsqrt, rsqrt_ = unary("rsqrt", s.rsqrt, "to_float", "Return 1 / sqrt(x) for each element.")

floor, floor_ = unary("floor", s.floor, "numeric", "Round each element down.")
ceil, ceil_ = unary("ceil", s.ceil, "numeric", "Round each element up.")
trunc, trunc_ = unary("trunc", s.trunc, "numeric", "Round each element toward zero.")
frac, frac_ = unary("frac", lambda a: a - s.trunc(a), "floating", "Return what `trunc` takes from each element.")

exp, exp_ = unary("exp", s.exp, "to_float", "Return e to the power of each element.")
expm1, expm1_ = unary("expm1", s.expm1, "to_float", "Return exp(x) - 1, accurately near zero.")
log, log_ = unary("log", s.log, "to_float", "Return the natural logarithm of each element.")
log1p, log1p_ = unary("log1p", s.log1p, "to_float", "Return log(1 + x), accurately near zero.")

sin, sin_ = unary("sin", s.sin, "to_float", "Return the sine of each element.")
cos, cos_ = unary("cos", s.cos, "to_float", "Return the cosine of each element.")
tanh, tanh_ = unary("tanh", s.tanh, "to_float", "Return the hyperbolic tangent of each element.")
erf, erf_ = unary("erf", s.erf, "to_float", "Return the error function of each element.")
sigmoid, sigmoid_ = unary("sigmoid", s.sigmoid, "to_float", "Return 1 / (1 + exp(-x)) for each element.")
relu, relu_ = unary("relu", s.relu, "numeric", "Replace each negative element with zero.")

_ROUND = Formula("round", s.round, 1, "numeric")
_ROUND_UP_SCALED = Formula("round", lambda a, scale: s.round(a * scale) / scale, 2, "floating")
_ROUND_DOWN_SCALED = Formula("round", lambda a, scale: s.round(a / scale) * scale, 2, "floating")


def _round(input: Tensor, decimals: int) -> tuple[Any, ...]:
    if not decimals:
        return _ROUND, input
    return (_ROUND_UP_SCALED, input, 10**decimals) if decimals > 0 else (_ROUND_DOWN_SCALED, input, 10**-decimals)


@op
def round(input: Tensor, *, decimals: int = 0) -> Tensor:
    """Round each element to `decimals` places. A half goes to the even neighbour."""
    return apply(*_round(input, decimals))


def round_(input: Tensor, *, decimals: int = 0) -> Tensor:
    """In-place `round`."""
    return apply_(*_round(input, decimals))


_NAN_TO_NUM = Formula(
    "nan_to_num",
    lambda a, nan, high, low: s.where(s.isnan(a), nan, s.where(s.isinf(a), s.where(a > 0, high, low), a)),
    4,
)


def _nan_to_num(input: Tensor, nan: float | None, posinf: float | None, neginf: float | None) -> tuple[Any, ...]:
    if not input.dtype.is_floating_point:
        return _NAN_TO_NUM, input, False, False, False
    largest = dtypes.finfo(input.dtype).max
    return _NAN_TO_NUM, input, nan or 0.0, largest if posinf is None else posinf, -largest if neginf is None else neginf


@op
def nan_to_num(
    input: Tensor, nan: float | None = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    """Replace NaN with `nan`, and infinities with the given values or the largest finite ones."""
    return apply(*_nan_to_num(input, nan, posinf, neginf))


def nan_to_num_(
    input: Tensor, nan: float | None = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    """In-place `nan_to_num`."""
    return apply_(*_nan_to_num(input, nan, posinf, neginf))


class Methods:
    abs = __abs__ = abs
    neg = __neg__ = neg
    abs_, neg_ = abs_, neg_
    sign, sign_ = sign, sign_
    reciprocal, reciprocal_ = reciprocal, reciprocal_
    sqrt, sqrt_ = sqrt, sqrt_
    rsqrt, rsqrt_ = rsqrt, rsqrt_
    floor, floor_ = floor, floor_
    ceil, ceil_ = ceil, ceil_
    trunc, trunc_ = trunc, trunc_
    frac, frac_ = frac, frac_
    round, round_ = round, round_
    exp, exp_ = exp, exp_
    expm1, expm1_ = expm1, expm1_
    log, log_ = log, log_
    log1p, log1p_ = log1p, log1p_
    sin, sin_ = sin, sin_
    cos, cos_ = cos, cos_
    tanh, tanh_ = tanh, tanh_
    erf, erf_ = erf, erf_
    sigmoid, sigmoid_ = sigmoid, sigmoid_
    relu, relu_ = relu, relu_
    nan_to_num, nan_to_num_ = nan_to_num, nan_to_num_
