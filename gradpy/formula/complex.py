"""What the scalar operations mean for complex numbers. A formula that uses any other refuses them.

Their gradient rules carry the conjugate of PyTorch's gradient. For that, the rule of an analytic function is the one
that it has for real numbers, so only the others need a rule here.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gradpy.formula import scalar as s
from gradpy.formula.expr import Call, Expr, Op, evaluate

# These occur only in formulas that compute with complex numbers.
real: Op = Op("real", "T({0}.x, 0.0)", np.real, lambda g, out, a: real(g))
imag: Op = Op("imag", "T({0}.y, 0.0)", np.imag, lambda g, out, a: -1j * real(g))
conj: Op = Op("conj", "conjugate({0})", np.conj, lambda g, out, a: conj(g))
angle = Op("angle", "T(atan2_({0}.y, {0}.x), 0.0)", np.angle, lambda g, out, a: _over(-1j * real(g), a))
cartesian = Op("complex", "T({0}.x, {1}.x)", lambda a, b: _paired(a.real, b.real), lambda g, *_: (real(g), -imag(g)))
polar: Op = Op(
    "polar",
    "{0}.x * turned({1}.x)",
    lambda size, turn: _paired(size.real * np.cos(turn.real), size.real * np.sin(turn.real)),
    lambda g, out, size, turn: (real(g * polar(1, turn)), -imag(g * out)),
)

_IN_LIBRARY = (
    s.div, s.sign, s.sqrt, s.pow, s.exp, s.expm1, s.exp2, s.log, s.log1p, s.log2, s.log10,
    s.sin, s.cos, s.tan, s.asin, s.acos, s.atan, s.sinh, s.cosh, s.tanh, s.asinh, s.acosh, s.atanh,
)  # fmt: skip
_TRUTHS = {
    s.eq: "truth(all({0} == {1}) && ordered_({0}.x, {1}.x) && ordered_({0}.y, {1}.y))",
    s.lt: "truth(({0}.x < {1}.x) && ordered_({0}.x, {1}.x))",
    s.le: "truth({0}.x <= {1}.x && ordered_({0}.x, {1}.x))",
    s.isnan: "truth(!ordered_({0}.x, {0}.y))",
    s.isinf: "truth(magnitude({0}.x) == INF || magnitude({0}.y) == INF)",
    s.logical_not: "truth(!complex_nonzero({0}))",
    s.logical_and: "truth(complex_nonzero({0}) && complex_nonzero({1}))",
    s.logical_or: "truth(complex_nonzero({0}) || complex_nonzero({1}))",
}

# The functions are in `wgsl/lib/complex.wgsl`.
WGSL = {
    **{op: op.wgsl for op in (real, imag, conj, angle, cartesian, polar, s.neg, s.add, s.sub)},
    **{op: f"complex_{op.name}({'{0}, {1}' if op in (s.div, s.pow) else '{0}'})" for op in _IN_LIBRARY},
    **_TRUTHS,
    s.mul: "mul_({0}, {1})",
    s.abs: "T(hypot_({0}.x, {0}.y), 0.0)",
    s.where: "select({2}, {1}, complex_nonzero({0}))",
    s.settled: "T(settled({0}.x), settled({0}.y))",
}

GRADS: dict[Op, Callable[..., Any]] = {
    s.abs: lambda g, out, a: real(g) * conj(s.sign(a)),
    s.sign: lambda g, out, a: _over(1j * imag(g * out), a),
    s.acosh: lambda g, out, a: g / (s.sqrt(a + 1) * s.sqrt(a - 1)),  # one root of both would cross a branch cut
    s.pow: lambda g, out, a, b: (
        s.where(s.eq(b, 0), 0, g * (b * s.pow(a, b - 1))),
        s.where(s.eq(a, 0) & s.eq(imag(b), 0) & (real(b) >= 0), 0, g * (out * s.log(a))),
    ),
}

_REAL_VALUED = {real, imag, angle, s.abs, *_TRUTHS}
_ARITHMETIC = {s.neg, s.add, s.sub, s.mul, s.div, s.where}


def check_meaning(name: str, outputs: Sequence[Expr], reals: Sequence[bool]) -> None:
    """Refuse expressions that have no meaning for complex numbers. `reals` says which operands are real."""

    def is_real(op: Op, *args: bool) -> bool:
        if op not in WGSL or (op in (s.lt, s.le) and not all(args)):
            raise NotImplementedError(f"{name} is not implemented for complex numbers")
        return op in _REAL_VALUED or (op in _ARITHMETIC and all(args))

    evaluate(outputs, reals, lambda value: not value.imag, is_real)


def is_real_valued(output: Expr) -> bool:
    return isinstance(output, Call) and output.op in _REAL_VALUED


def _over(numerator: Expr, a: Expr) -> Expr:
    """Zero has no direction, and gets no gradient."""
    return s.where(s.eq(a, 0), 0, numerator / a)


def _paired(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Not `x + 1j * y`, in which an infinite `y` would spoil `x`."""
    result = np.empty(np.broadcast_shapes(x.shape, y.shape), np.result_type(x, np.complex64))
    result.real, result.imag = x, y
    return result
