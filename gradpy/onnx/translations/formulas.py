"""Pointwise formulas, one scalar operation at a time, and the other primitives that make single elements."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from gradpy.core import dtypes, shapes
from gradpy.core.layout import Layout
from gradpy.formula import scalar as s
from gradpy.formula.expr import Call, Constant, Custom, Expr, Input, evaluate
from gradpy.formula.special.normal import laplace_tail
from gradpy.onnx.graph import Graph, UntranslatableError, Value, widened
from gradpy.primitives.bind import Primitive
from gradpy.primitives.copy import COPYING
from gradpy.primitives.pointwise import POINTWISE, Typed
from gradpy.primitives.random import RANDOM
from gradpy.primitives.transfer import TRANSFER

_SAME_NAME = (
    "add sub mul div neg abs sign sqrt exp log pow sin cos tan asin acos atan sinh cosh asinh acosh atanh tanh erf"
)
_OPERATORS = {name: name.capitalize() for name in _SAME_NAME.split()} | {"maximum": "Max", "minimum": "Min"}
_ROUNDINGS = {"floor": "Floor", "ceil": "Ceil", "round": "Round"}
_COMPARISONS = {"eq": "Equal", "lt": "Less", "le": "LessOrEqual"}
_LOGIC = {"logical_not": "Not", "logical_and": "And", "logical_or": "Or"}
_BITS = {"bitwise_not": "Not", "bitwise_and": "And", "bitwise_or": "Or", "bitwise_xor": "Xor"}

# A composed function is known by its gradient rule.
_WHOLE = {function(0).grad: name for function, name in ((s.sigmoid, "Sigmoid"), (s.relu, "Relu"))}  # type: ignore[attr-defined]


def _trunc(a: Expr) -> Expr:
    return s.where(a < 0, s.ceil(a), s.floor(a))


def _is_negative(a: Expr) -> Expr:
    return (a < 0) | (1 / a < 0)  # the second is for -0.0


def _log1p(a: Expr) -> Expr:
    """The quotient corrects for the digits that the sum has lost."""
    total = 1 + a
    return s.where(s.eq(total, 1) | s.eq(total, math.inf), a, s.log(total) * (a / (total - 1)))


def _erfc(a: Expr) -> Expr:
    """In the tail, where `1 - erf` has no digits left, by Laplace's continued fraction."""
    rest = a + 0.5 / laplace_tail(a, 16)
    return s.where(a < 2, 1 - s.erf(a), s.exp(-a * a) / (math.sqrt(math.pi) * rest))


def _atan2(y: Expr, x: Expr) -> Expr:
    turn = s.where(_is_negative(x), s.copysign(math.pi, y), 0)
    return s.where(s.eq(y, 0), 0, s.atan(y / x)) + turn


def _remainder(a: Expr, b: Expr) -> Expr:
    rest = s.fmod(a, b)
    return s.where(s.ne(rest, 0) & s.logical_xor(rest < 0, b < 0), rest + b, rest)


# The scalar operations that ONNX lacks, in those that it has.
_FOR_FLOATS: dict[str, Callable[..., Expr]] = {
    "settled": lambda a: a,
    "trunc": _trunc,
    "trunc_divide": lambda a, b: _trunc(a / b),
    "floor_divide": lambda a, b: s.where(s.eq(b, 0), a / b, s.round((a - s.remainder(a, b)) / b)),
    "remainder": _remainder,
    "copysign": lambda a, b: s.abs(a) * s.where(_is_negative(b), -1, 1),
    "isinf": lambda a: s.eq(s.abs(a), math.inf),
    "expm1": lambda a: s.tanh(a / 2) * (s.exp(a) + 1),
    "log1p": _log1p,
    "exp2": lambda a: s.pow(2, a),
    "log2": lambda a: s.log(a) / math.log(2),
    "log10": lambda a: s.log(a) / math.log(10),
    "hypot": lambda a, b: s.sqrt(a * a + b * b),
    "atan2": _atan2,
    "erfc": _erfc,
}
_FOR_INTEGERS: dict[str, Callable[..., Expr]] = {
    **{name: lambda a: a for name in ("settled", "trunc", *_ROUNDINGS)},
    **{name: lambda a: a < a for name in ("isnan", "isinf")},
    "trunc_divide": lambda a, b: a / b,
    "floor_divide": lambda a, b: (a - s.remainder(a, b)) / b,
    "fmod": lambda a, b: a - a / b * b,
    "shift_left": lambda a, b: a * s.pow(2, b),
    "shift_right": lambda a, b: s.floor_divide(a, s.pow(2, b)),
}


class _Lowering:
    """In a formula every value has one dtype. Here truth values stay bool until they are needed as numbers."""

    def __init__(self, g: Graph, typed: Typed, operands: Sequence[Any]) -> None:
        self.g, self.own, self.operands = g, typed.dtype, operands
        single = typed.formula.size == 1 and all(isinstance(each, Value) for each in operands)
        self.dtype = typed.dtype if single and typed.dtype is dtypes.float16 else widened(typed.dtype)
        self.shapes: list[shapes.Shape] = []  # of the operands that were used
        self._known: dict[Expr, Value] = {}

    def number(self, node: Expr) -> Value:
        return self.g.cast(self.value(node), self.dtype)

    def truth(self, node: Expr) -> Value:
        return self.g.cast(self.value(node), dtypes.bool_)

    def value(self, node: Expr) -> Value:
        if node not in self._known:
            self._known[node] = self._lowered(node)
        return self._known[node]

    def _lowered(self, node: Expr) -> Value:
        g = self.g
        if isinstance(node, Constant):
            return g.constant(node.value, self.dtype)
        if isinstance(node, Input):
            operand = self.operands[node.index]
            if not isinstance(operand, Value):
                return g.constant(dtypes.wrap_scalar(operand, self.own), self.dtype)
            self.shapes.append(operand.shape)
            return operand if operand.dtype is dtypes.bool_ else g.cast(operand, self.dtype)
        if isinstance(node, Custom):
            if node.grad in _WHOLE and self.dtype.is_floating_point:
                return g.op(_WHOLE[node.grad], self.number(node.args[0]))
            return self.value(node.body)
        assert isinstance(node, Call)
        return self._called(node.op.name, node.args)

    def _called(self, name: str, args: Sequence[Expr]) -> Value:
        g, floats = self.g, self.dtype.is_floating_point
        if rewrite := (_FOR_FLOATS if floats else _FOR_INTEGERS).get(name):
            return self.value(rewrite(*args))
        if name == "le" and g.opset < 12:
            return self.value((args[0] < args[1]) | s.eq(*args))
        if name in ("maximum", "minimum") and not floats:
            return self.value(s.where(args[0] < args[1], *args[:: -1 if name == "maximum" else 1]))
        if name == "where":
            return g.op("Where", self.truth(args[0]), *map(self.number, args[1:]), dtype=self.dtype)
        if name in _LOGIC or (name in _BITS and self.own is dtypes.bool_):
            return g.op((_LOGIC | _BITS)[name], *map(self.truth, args))
        numbers = list(map(self.number, args))
        if name in _BITS:
            g.require(18)
            return g.op(f"Bitwise{_BITS[name]}", *numbers)
        if name in _COMPARISONS or name == "isnan":
            return g.op(_COMPARISONS.get(name, "IsNaN"), *numbers, dtype=dtypes.bool_)
        if name in ("fmod", "remainder"):
            return g.op("Mod", *numbers, fmod=int(floats))
        if name == "minimum" and numbers[0].op == "Max" and _are_numbers(numbers[0].inputs[1], numbers[1]):
            return g.op("Clip", *numbers[0].inputs, numbers[1])  # which runtimes fuse into a convolution
        if name in _OPERATORS or name in _ROUNDINGS:
            return g.op((_OPERATORS | _ROUNDINGS)[name], *numbers)
        if name in dtypes.ALL:
            return g.cast(g.cast(numbers[0], dtypes.named(name)), self.dtype)
        raise UntranslatableError(f"has no translation, as ONNX has no {name}")


def _are_numbers(*values: Value | None) -> bool:
    return all(each and each.op == "Constant" and not each.shape for each in values)


def _pointwise(g: Graph, out: Layout, typed: Typed, *operands: Any) -> Value:
    if typed.dtype.is_complex:
        raise UntranslatableError("computes with complex numbers, which ONNX's operators lack")
    lowering, formula = _Lowering(g, typed, operands), typed.formula
    if formula.name == "gelu" and g.opset >= 20:
        (exact,) = evaluate(formula.outputs, [False], lambda _: False, lambda op, *args: "erf" in op.name or any(args))
        return g.op("Gelu", lowering.number(formula.inputs[0]), approximate="none" if exact else "tanh")
    result = lowering.value(formula.outputs[0])
    return result if shapes.broadcast(formula.name, (), *lowering.shapes) == out.shape else g.expand(result, out.shape)


def _copy(g: Graph, out: Layout, source: Any, layout: Layout) -> Value:
    if not isinstance(source, Value):
        return g.filled(out.shape, dtypes.wrap_scalar(source, out.dtype), out.dtype)
    return source if source.shape == out.shape else g.expand(g.cast(source, out.dtype), out.shape)


def _random(g: Graph, out: Layout, layout: Layout, kind: str, *seed: int) -> Value:
    """The runtime draws its own numbers."""
    if kind == "bits":
        raise UntranslatableError("draws random integers, which has no translation")
    return g.op(f"Random{kind.capitalize()}Like", g.filled(out.shape, 0, widened(out.dtype)))


PRIMITIVES: dict[Primitive, Callable[..., Any]] = {
    POINTWISE: _pointwise,
    COPYING: _copy,
    TRANSFER: lambda g, out, x: x,
    RANDOM: _random,
}
