"""Records a primitive in the gradient graph.

Its `vjp` gives one rule for each input: `(input, gradient, *saved)`. The input's gradient is `gradient(grad, *saved)`,
written in tensor ops so that it can be differentiated again. The walk sums it over broadcast dimensions and converts
it to the input's dtype and device. A rule gets its tensors through `saved`, never through a closure: only then are
they checked for overwriting, and freed as soon as they have been used.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import history
from gradpy.backends.array import Array
from gradpy.engine import anomaly
from gradpy.engine.graph import Edge, Node, recording
from gradpy.primitives.saved import Saved, already_freed, restored, save

Rule = tuple[Any, ...]


class Jointly(NamedTuple):
    """In place of rules that would share work: `gradients(grad, wanted, *saved)` returns one for each input."""

    inputs: Sequence[object]
    gradients: Callable[..., Sequence[Tensor | None]]
    saved: Sequence[object]


def unchanged(grad: Tensor) -> Tensor:
    return grad


class OpNode(Node):
    vjps: list[Any]  # for each edge, a function and what it saved: None once that is freed, and () if there is no edge
    holding: Sequence[int] = ()  # the edges whose functions have saved tensors
    takes_list = False  # of the gradients of several results

    def backward(self, grads: list[Tensor | None], wanted: Sequence[bool]) -> list[Tensor | None]:
        grad = grads if self.takes_list else grads[0]
        results: list[Tensor | None] = []
        for entry, want in zip(self.vjps, wanted):
            if not want:
                results.append(None)
            elif entry is None:
                raise already_freed(self)
            else:
                vjp, saved = entry
                results.append(vjp(grad, *restored(saved, self)) if self.holding else vjp(grad, *saved))
        return results

    def saved_arrays(self) -> list[Array]:
        return [each.array for entry in self.vjps if entry for each in entry[1] if type(each) is Saved]

    def release(self) -> None:
        for place in self.holding:
            self.vjps[place] = None

    @property
    def spent(self) -> bool:
        return None in self.vjps


class JointNode(Node):
    vjp: Callable[..., Sequence[Tensor | None]]
    saved: list[Any] | None

    def backward(self, grads: list[Tensor | None], wanted: Sequence[bool]) -> Sequence[Tensor | None]:
        if self.saved is None:
            raise already_freed(self)
        return self.vjp(grads[0] if len(grads) == 1 else grads, wanted, *restored(self.saved, self))

    def saved_arrays(self) -> list[Array]:
        return [each.array for each in self.saved or () if type(each) is Saved]

    def release(self) -> None:
        self.saved = None

    @property
    def spent(self) -> bool:
        return self.saved is None


def record(op: str, result: Any, rules: Sequence[Rule] | Jointly) -> None:
    """Give a result its history. For a list of results, a rule gets a list of gradients, with None for the unused."""
    results = result if type(result) is list else [result]
    if not results or not results[0]._array.layout.dtype._inexact:
        return
    specs = []
    for each in results:
        specs.append((each._array.layout, each._array.storage.backend))
    node = _joint_node(op, specs, rules) if type(rules) is Jointly else _node(op, result, specs, rules)
    if node is None:
        return
    if node.site:  # look for a NaN. Saved tensors count as inputs.
        inputs = rules.inputs if isinstance(rules, Jointly) else itertools.chain(*rules)
        anomaly.check_results(node, results, [x for x in inputs if isinstance(x, Tensor) and x is not result])
    for index, each in enumerate(results):
        each._edge = (node, index)
    if recording.observer:
        recording.observer(node)


def _node(op: str, result: Any, specs: list[Any], rules: Sequence[Any]) -> Node | None:
    edges: list[Edge | None] = []
    vjps: list[Any] = []
    holding: tuple[int, ...] = ()
    for source, vjp, *saved in rules:
        edge = history(source) if isinstance(source, Tensor) else None
        if edge and saved:
            for i, value in enumerate(saved):
                if isinstance(value, Tensor):
                    saved[i] = save(value, 0 if value is result else None)
                    holding += (len(edges),)
        edges.append(edge)
        vjps.append((vjp, saved) if edge else ())
    if not any(edges):
        return None
    node = OpNode(op, edges, specs)
    node.vjps, node.holding = vjps, holding
    if type(result) is list:
        node.takes_list = True
    return node


def _joint_node(op: str, specs: list[Any], rule: Jointly) -> Node | None:
    edges = [history(each) if isinstance(each, Tensor) else None for each in rule.inputs]
    if not any(edges):
        return None
    node = JointNode(op, edges, specs)
    node.vjp = rule.gradients
    node.saved = [save(each) if isinstance(each, Tensor) else each for each in rule.saved]
    return node
