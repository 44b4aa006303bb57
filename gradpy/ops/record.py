"""Records ops in the gradient graph.

An op gives one rule for each input: `(input, vjp, *saved)`. The input's gradient is `vjp(grad, *saved)`,
written in tensor ops so that it can be differentiated again. The walk sums it over broadcast dimensions
and converts it to the input's dtype and device. A `vjp` gets its tensors through `saved`, never through
its closure: only then are they checked for overwriting, and freed as soon as they have been used.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gradpy.backends.array import Array
from gradpy.engine import anomaly
from gradpy.engine.grad_mode import mode
from gradpy.engine.graph import Edge, Node, Spec, recording
from gradpy.ops.base import Tensor, wrap

Rule = tuple[Any, ...]

RESULT = object()  # stands for the op's own result among the saved values


def unchanged(grad: Tensor) -> Tensor:
    return grad


class Saved(NamedTuple):
    """A tensor as it was when an op used it. For the op's own results, `edge` is just the result's number."""

    array: Array
    version: int
    edge: Edge | int | None

    @classmethod
    def of(cls, tensor: Tensor, result: int | None = None) -> Saved:
        array = tensor._array
        return cls(array, array.storage.version, history(tensor) if result is None else result)

    def restore(self, node: Node) -> Tensor:
        array, version, edge = self
        if array.storage.version != version:
            raise RuntimeError(
                f"one of the variables needed for gradient computation has been modified by an inplace "
                f"operation: {node.name()} saved a {array.layout.dtype.name} tensor of shape "
                f"{list(array.layout.shape)} at version {version}, and it is now at version {array.storage.version}"
            )
        tensor = wrap(array)
        if edge is not None:
            tensor._edge = (node, edge) if isinstance(edge, int) else edge
        return tensor


def already_freed(node: Node) -> RuntimeError:
    return RuntimeError(
        f"Trying to backward through the graph a second time: {node.name()} has freed its saved tensors. "
        "Pass retain_graph=True the first time, or detach() what is carried from one step to the next."
    )


class OpNode(Node):
    vjps: list[tuple[Callable[..., Tensor | None], list[Any]] | None]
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
                results.append(vjp(grad, *_restored(saved, self)))
        return results

    def saved_arrays(self) -> list[Array]:
        return [each.array for entry in self.vjps if entry for each in entry[1] if type(each) is Saved]

    def release(self) -> None:
        self.vjps = [None if entry is None or Saved in map(type, entry[1]) else entry for entry in self.vjps]

    @property
    def spent(self) -> bool:
        return None in self.vjps


class JointNode(Node):
    vjp: Callable[..., Sequence[Tensor | None]]
    saved: list[Any] | None

    def backward(self, grads: list[Tensor | None], wanted: Sequence[bool]) -> Sequence[Tensor | None]:
        if self.saved is None:
            raise already_freed(self)
        return self.vjp(grads[0], wanted, *_restored(self.saved, self))

    def saved_arrays(self) -> list[Array]:
        return [each.array for each in self.saved or () if type(each) is Saved]

    def release(self) -> None:
        self.saved = None

    @property
    def spent(self) -> bool:
        return self.saved is None


def _restored(saved: list[Any], node: Node) -> list[Any]:
    return [each.restore(node) if type(each) is Saved else each for each in saved]


def history(tensor: Tensor) -> Edge | None:
    """Where a tensor's gradient goes. A view catches up here with in-place ops on its base."""
    base = tensor._base
    if base is not None and base._edge is not tensor._base_edge:
        tensor._follow_base()
    return tensor._edge


def tracked(*values: object) -> bool:
    """Whether an op on these would be recorded."""
    return mode.enabled and any(isinstance(each, Tensor) and history(each) for each in values)


def record(op: str, result: Tensor, *rules: Rule) -> Tensor:
    """Give `result` its history, if any input has one."""
    if mode.enabled and result._array.layout.dtype.is_floating_point:
        node = _node(op, result, [result._spec()], rules)
        if node:
            if node.site:
                _check(node, [result], *rules)
            result._edge = (node, 0)
            if recording.observer:
                recording.observer(node)
    return result


def record_many(op: str, results: Sequence[Tensor], *rules: Rule) -> None:
    """Like `record`, but each `vjp` takes a list of gradients, with None for a result that was not used."""
    if mode.enabled and results and results[0].dtype.is_floating_point:
        node = _node(op, results[0], [each._spec() for each in results], rules)
        if node:
            if node.site:
                _check(node, results, *rules)
            node.takes_list = True
            for index, result in enumerate(results):
                result._edge = (node, index)
            if recording.observer:
                recording.observer(node)


def record_jointly(
    op: str, result: Tensor, inputs: Sequence[object], vjp: Callable[..., Sequence[Tensor | None]], *saved: object
) -> Tensor:
    """For gradients that share work: `vjp(grad, wanted, *saved)` returns one for each of `inputs` that is wanted."""
    if tracked(*inputs):
        node = JointNode(op, [history(each) if isinstance(each, Tensor) else None for each in inputs], [result._spec()])
        node.vjp = vjp
        node.saved = [Saved.of(each) if isinstance(each, Tensor) else each for each in saved]
        if node.site:
            _check(node, [result], inputs)
        result._edge = (node, 0)
        if recording.observer:
            recording.observer(node)
    return result


def _check(node: Node, results: Sequence[Tensor], *rules: Sequence[object]) -> None:
    """Look for a NaN. Saved tensors count as inputs, since an operand that needs no gradient may have no rule."""
    anomaly.check_results(node, results, [each for rule in rules for each in rule if isinstance(each, Tensor)])


def _node(op: str, result: Tensor, specs: list[Spec], rules: Sequence[Rule]) -> OpNode | None:
    edges = []
    vjps: list[Any] = []
    for source, vjp, *saved in rules:
        edge = history(source) if isinstance(source, Tensor) else None
        if edge is None:
            continue
        for i, value in enumerate(saved):
            if value is RESULT:
                saved[i] = Saved.of(result, 0)
            elif isinstance(value, Tensor):
                saved[i] = Saved.of(value)
        edges.append(edge)
        vjps.append((vjp, saved))
    if not edges:
        return None
    node = OpNode(op, edges, specs)
    node.vjps = vjps
    return node
