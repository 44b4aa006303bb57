"""Expression trees over the elements of tensors.

Every value in an expression has the same type, chosen when it runs. Truth values are 0 and 1.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")

OPS: dict[str, Op] = {}


@dataclass(frozen=True, eq=False)
class Op:
    """One scalar operation. Calling it builds an expression.

    `grad(g, out, *args)` gives each argument's gradient, or None where it is zero. An op with no `grad`
    is a step function. `int_wgsl` replaces `wgsl` for integers.
    """

    name: str
    wgsl: str
    numpy: Callable[..., Any]
    grad: Callable[..., Any] | None = None
    int_wgsl: str | None = None

    def __post_init__(self) -> None:
        OPS[self.name] = self

    def __call__(self, *args: Value) -> Expr:
        return Call(self, tuple(map(as_expr, args)))


def _operator(name: str, reflected: bool = False) -> Callable[[Expr, Value], Expr]:
    return (lambda a, b: OPS[name](b, a)) if reflected else (lambda a, b: OPS[name](a, b))


class Expr:
    """A node of an expression. `==` stays identity, so that nodes can key dictionaries: use `eq`."""

    __add__, __radd__ = _operator("add"), _operator("add", reflected=True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", reflected=True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", reflected=True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", reflected=True)
    __lt__, __gt__ = _operator("lt"), _operator("lt", reflected=True)
    __le__, __ge__ = _operator("le"), _operator("le", reflected=True)
    __and__, __or__ = _operator("logical_and"), _operator("logical_or")

    def __neg__(self) -> Expr:
        return OPS["neg"](self)

    def __bool__(self) -> bool:
        raise TypeError("an expression has no truth value until it runs: use where()")


Value = Expr | complex


@dataclass(frozen=True, eq=False)
class Input(Expr):
    index: int


@dataclass(frozen=True, eq=False)
class Constant(Expr):
    value: complex


@dataclass(frozen=True, eq=False)
class Call(Expr):
    op: Op
    args: tuple[Expr, ...]


@dataclass(frozen=True, eq=False)
class Custom(Expr):
    """Evaluates to `body`, a function of `args`, but is differentiated by its own rule."""

    body: Expr
    args: tuple[Expr, ...]
    grad: Callable[..., Any]


def as_expr(value: Value) -> Expr:
    return value if isinstance(value, Expr) else Constant(value)


def with_grad(grad: Callable[..., Any]) -> Callable[[Callable[..., Expr]], Callable[..., Expr]]:
    """Give a composed function its own gradient rule, where the chain rule is slow or inexact."""

    def decorate(function: Callable[..., Expr]) -> Callable[..., Expr]:
        def build(*args: Value) -> Expr:
            nodes = tuple(map(as_expr, args))
            return Custom(function(*nodes), nodes, grad)

        return build

    return decorate


def evaluate(
    outputs: Sequence[Expr], inputs: Sequence[T], constant: Callable[[Any], T], call: Callable[..., T]
) -> list[T]:
    """Fold expressions into values, visiting each shared node once. `call` takes an op and its arguments."""
    known: dict[Expr, T] = {}
    return [_fold(output, known, inputs, constant, call) for output in outputs]


def _fold(node: Expr, known: dict[Expr, T], inputs: Sequence[T], constant: Any, call: Any) -> T:
    if node not in known:
        if isinstance(node, Input):
            known[node] = inputs[node.index]
        elif isinstance(node, Constant):
            known[node] = constant(node.value)
        elif isinstance(node, Custom):
            known[node] = _fold(node.body, known, inputs, constant, call)
        else:
            assert isinstance(node, Call)
            known[node] = call(node.op, *[_fold(arg, known, inputs, constant, call) for arg in node.args])
    return known[node]
