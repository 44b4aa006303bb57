"""What rules for forward mode are made of.

A `jvp` takes the result, `tangent_of` and the primitive's arguments. It returns a tangent, or a list of them, that
broadcasts to the result. None stands for zeros.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import history
from gradpy.engine.grad_mode import enable_grad, mode
from gradpy.engine.walk import walk
from gradpy.primitives.record import Jointly, Rule
from gradpy.primitives.saved import KEPT

TangentOf = Callable[[object], Tensor | None]


def linear(function: Callable[..., Any]) -> Callable[..., Any]:
    """The rule of a primitive that is linear in its first argument, and which `function` applies."""
    return lambda result, tangent_of, x, *rest: None if (tangent := tangent_of(x)) is None else function(tangent, *rest)


def same(result: Tensor, tangent_of: TangentOf, x: object, *rest: object) -> Tensor | None:
    """The rule of a copy."""
    return tangent_of(x)


def by_fallback(*args: object) -> None:
    """Stands for the rule of a primitive whose fallback can be differentiated, although it is `always_vjp`."""


def total(*terms: Tensor | None) -> Tensor | None:
    given = [each for each in terms if each is not None]
    return functools.reduce(operator.add, given) if given else None


def bilinear(product: Callable[[Tensor, Tensor], Tensor], tangent_of: TangentOf, a: Tensor, b: Tensor) -> Tensor | None:
    pairs = (tangent_of(a), b), (a, tangent_of(b))
    return total(*(product(x, y) for x, y in pairs if x is not None and y is not None))


def or_zeros(tangent: Tensor | None, x: Tensor) -> Tensor:
    return x.new_zeros(()).expand(x.shape) if tangent is None else tangent


def by_transposing(result: Any, tangent_of: TangentOf, rules: Sequence[Rule] | Jointly) -> Any:
    """A gradient is linear in the result's gradient. Differentiating it by that gives the tangent."""
    results, recording = [result] if isinstance(result, Tensor) else list(result), mode.enabled
    roots = []
    with enable_grad():
        probes = [each.new_zeros(each.shape).requires_grad_() for each in results]
        for x, grad in _pulled_back(probes[0] if len(probes) == 1 else probes, results, tangent_of, rules):
            if (
                grad is not None
                and (tangent := tangent_of(x)) is not None
                and (edge := history(grad._conform(x._spec())))
            ):
                roots.append((edge, tangent))
    used = (*rules.inputs, *rules.saved) if isinstance(rules, Jointly) else [x for rule in rules for x in rule]
    goes_on = recording and any(isinstance(x, Tensor) and history(x) for x in (*used, *(each for _, each in roots)))
    edges = [each._edge for each in probes if each._edge]
    found = walk(roots, set(edges), retain_graph=True, create_graph=goes_on)
    return found.get(edges[0]) if isinstance(result, Tensor) else [found.get(each) for each in edges]


def _pulled_back(
    grad: Any, results: list[Tensor], tangent_of: TangentOf, rules: Sequence[Rule] | Jointly
) -> list[tuple[Any, Tensor | None]]:
    if not isinstance(rules, Jointly):
        return [(x, rule(grad, *saved)) for x, rule, *saved in rules if tangent_of(x) is not None]
    saved = [results[each.edge] if type(each) in KEPT else each for each in rules.saved]  # type: ignore[attr-defined]
    return list(zip(rules.inputs, rules.gradients(grad, [tangent_of(x) is not None for x in rules.inputs], *saved)))
