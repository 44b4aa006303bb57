"""Formulas: whole pointwise functions, each run as one kernel and differentiated symbolically."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Literal, NamedTuple

from gradpy.formula import complex as c
from gradpy.formula.expr import Call, Custom, Expr, Input, Op, Value, as_expr, evaluate

# How the result's dtype follows from the operands' promoted dtype. Complex numbers count as floats.
Kind = Literal[
    "same",  # it is that dtype
    "numeric",  # likewise, but bool is refused
    "integral",  # likewise, but floats are refused
    "floating",  # likewise, but only floats are accepted
    "to_float",  # integers become float32
    "to_bool",  # the result is bool
    "real",  # like "same", but complex numbers are refused although the formula has a meaning for them
    "real_to_float",  # likewise for "to_float"
]


class Gradient(NamedTuple):
    """`formula` takes the upstream gradient, then the values numbered in `uses`: the operands in order,
    followed by the result. Only those values need to be saved. A None formula passes the gradient on."""

    formula: Formula | None
    uses: tuple[int, ...]


class Formula:
    """A function of `arity` scalars, traced into expressions. It may return a tuple of results."""

    def __init__(
        self, name: str, function: Callable[..., Value | tuple[Value, ...]], arity: int, kind: Kind = "same"
    ) -> None:
        self.name = name
        self.kind = kind
        self.inputs = tuple(Input(index) for index in range(arity))
        results = function(*self.inputs)
        self.outputs = tuple(map(as_expr, results if isinstance(results, tuple) else (results,)))

    def __call__(self, *args: Expr) -> list[Expr]:
        """The results as expressions of `args`, from which to build a larger formula."""
        inputs, done = dict(enumerate(args)), dict[Expr, Expr]()
        return [_substitute(output, inputs, done) for output in self.outputs]

    @cached_property
    def size(self) -> int:
        """How many scalar operations it takes."""
        calls: list[object] = []
        evaluate(self.outputs, [None] * len(self.inputs), lambda _: None, lambda op, *_: calls.append(op))
        return len(calls)

    @cached_property
    def gradients(self) -> list[Gradient]:
        """The gradient of the one result with respect to each operand."""
        upstream = Input(-1)
        return [self._gradient(each, upstream) for each in self._pulled_back(upstream, {})]

    @cached_property
    def complex_gradients(self) -> list[Gradient]:
        """The same for complex numbers, by PyTorch's convention."""
        upstream = Input(-1)
        start = c.conj(upstream)
        totals = self._pulled_back(start, c.GRADS)
        return [self._gradient(upstream if each is start else c.conj(each), upstream) for each in totals]

    def _pulled_back(self, upstream: Expr, rules: Mapping[Op, Callable[..., Any]]) -> list[Expr]:
        """Each operand's gradient. The `rules` replace those of their ops."""
        (output,), result = self.outputs, Input(len(self.inputs))
        totals: dict[Expr, Expr] = {output: upstream}
        for node in reversed(_in_order(output)):
            if node not in totals or not isinstance(node, (Call, Custom)):
                continue
            rule = rules.get(node.op, node.op.grad) if isinstance(node, Call) else node.grad
            parts = rule(totals[node], result if node is output else node, *node.args) if rule else ()
            for arg, part in zip(node.args, parts if isinstance(parts, tuple) else (parts,)):
                if part is not None:
                    totals[arg] = totals[arg] + part if arg in totals else part
        return [totals.get(each, as_expr(0)) for each in self.inputs]

    def _gradient(self, expr: Expr, upstream: Input) -> Gradient:
        if expr is upstream:
            return Gradient(None, ())
        used = sorted({node.index for node in _in_order(expr) if isinstance(node, Input)} - {upstream.index})

        def rebuild(*inputs: Expr) -> Expr:
            return _substitute(expr, dict(zip((upstream.index, *used), inputs)), {})

        return Gradient(Formula(f"{self.name}_backward", rebuild, len(used) + 1), tuple(used))


def formula(kind: Kind = "same") -> Callable[[Callable[..., Value | tuple[Value, ...]]], Formula]:
    """Turn a function of expressions into a `Formula` with the same name."""
    return lambda function: Formula(function.__name__.strip("_"), function, function.__code__.co_argcount, kind)


def _in_order(node: Expr, seen: dict[Expr, None] | None = None) -> list[Expr]:
    """The nodes under `node`, each after its arguments."""
    seen = {} if seen is None else seen
    if node not in seen:
        for arg in node.args if isinstance(node, (Call, Custom)) else ():
            _in_order(arg, seen)
        seen[node] = None
    return list(seen)


def _substitute(node: Expr, inputs: dict[int, Expr], done: dict[Expr, Expr]) -> Expr:
    """A copy of `node` with other inputs."""
    if isinstance(node, Input):
        return inputs[node.index]
    if node not in done and isinstance(node, (Call, Custom)):
        args = tuple(_substitute(arg, inputs, done) for arg in node.args)
        if isinstance(node, Call):
            done[node] = Call(node.op, args)
        else:
            done[node] = Custom(_substitute(node.body, inputs, done), args, node.grad)
    return done.get(node, node)
