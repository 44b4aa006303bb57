"""The backward walk."""

from __future__ import annotations

import heapq
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING

from gradpy.engine import anomaly, hooks, repeat
from gradpy.engine.grad_mode import set_grad_enabled
from gradpy.engine.graph import Edge, Node

if TYPE_CHECKING:
    from gradpy._tensor import Tensor


class _Running(threading.local):
    accumulates = False  # whether the innermost walk fills `.grad`
    afterwards: dict[Callable[[], None], int] | None = None  # None outside a walk


_running = _Running()


def is_walking() -> bool:
    return _running.afterwards is not None


def after_backward(callback: Callable[[], None], turn: int) -> None:
    """From a hook: call `callback` once, when the outermost walk has filled every `.grad`. The lowest `turn` is first.

    A walk that only returns gradients ignores this.
    """
    if _running.accumulates and _running.afterwards is not None:
        _running.afterwards[callback] = turn


def walk(
    roots: Sequence[tuple[Edge, Tensor]], targets: Collection[Edge] | None, retain_graph: bool, create_graph: bool
) -> dict[Edge, Tensor]:
    """Push gradients from the roots back through the graph.

    With `targets`, return the gradients that reach them, and run only the nodes on the way there.
    Without, add each gradient to the `.grad` of the tensor that keeps it. Targets that map to tensors have theirs
    added to those.
    """
    outer = _running.accumulates, _running.afterwards
    outermost = _running.afterwards is None
    _running.accumulates = targets is None or isinstance(targets, Mapping)
    afterwards = _running.afterwards = {} if _running.afterwards is None else _running.afterwards
    try:
        found = _push(roots, targets, retain_graph, create_graph)
    finally:
        _running.accumulates, _running.afterwards = outer
    if isinstance(targets, Mapping):
        with set_grad_enabled(create_graph):
            for edge in list(found):
                _keep(edge[0], targets[edge], found.pop(edge))
    if outermost and afterwards:
        with set_grad_enabled(create_graph):
            for callback in sorted(afterwards, key=afterwards.__getitem__):
                callback()
    return found


def _push(
    roots: Sequence[tuple[Edge, Tensor]], targets: Collection[Edge] | None, retain_graph: bool, create_graph: bool
) -> dict[Edge, Tensor]:
    needed = None if targets is None else _leading_to(targets, [node for (node, _), _ in roots], create_graph)
    # The nodes that have received gradients. Taken newest first, each has all of its own by its turn.
    heap: list[tuple[float, Node]] = []
    waiting: dict[Node, list[Tensor | None]] = {}
    found = {}

    def send(edge: Edge, grad: Tensor) -> None:
        node, index = edge
        layout, backend = spec = node.specs[index]  # type: ignore[misc]
        if grad._array.layout is not layout or grad._array.storage.backend is not backend:
            grad = grad._conform(spec)  # type: ignore[arg-type]
        if node not in waiting:
            waiting[node] = [None] * len(node.specs)
            heapq.heappush(heap, (-node.sequence, node))
        grads = waiting[node]
        grads[index] = grad if (earlier := grads[index]) is None else earlier + grad

    capture = repeat.current.capture
    if checking := anomaly.mode.enabled:
        anomaly.check_roots(roots)
    with set_grad_enabled(create_graph):
        for edge, root_grad in roots:
            send(edge, root_grad)
        while heap:
            _, node = heapq.heappop(heap)
            grads = waiting.pop(node)
            if node.folded and (create_graph or checking):
                node.unfold()
            if capture:
                capture.differentiates(node)
            if checking:
                anomaly.check_arrived(node, grads, "Adding infinities of both signs")
            if node.hooks:
                hooks.on_results(node, grads)
                if checking:
                    anomaly.check_arrived(node, grads, "A hook")
            if targets is not None:
                for index, grad in enumerate(grads):
                    if grad is not None and (node, index) in targets:
                        found[node, index] = grad
            elif node.keepers:
                for index, kept_in in node.keepers.items():
                    if (grad := grads[index]) is not None and (keeper := kept_in()) is not None:
                        _keep(node, keeper, grad)
            if not node.edges:
                continue
            wanted = list(map(bool, node.edges)) if needed is None else _among(needed, node.edges)
            if any(wanted):
                results = _run(node, grads, wanted) if checking or node.hooks else node.backward(grads, wanted)
                for next_edge, want, grad in zip(node.edges, wanted, results):
                    if want and next_edge and grad is not None:
                        send(next_edge, grad)
                results = grad = None  # type: ignore[assignment]  # or they would outlive their sums
                if not retain_graph:
                    node.release()
    return found


def _among(needed: set[Node], edges: Sequence[Edge | None]) -> list[bool]:
    return [edge is not None and edge[0] in needed for edge in edges]


def _run(node: Node, grads: list[Tensor | None], wanted: list[bool]) -> Sequence[Tensor | None]:
    """`node.backward`, with its hooks and anomaly detection."""
    grads = hooks.before(node, grads)
    if all(each is None for each in grads):
        return ()
    results = anomaly.backward(node, grads, wanted) if anomaly.mode.enabled else node.backward(grads, wanted)
    return hooks.after(node, results, grads)


def _keep(node: Node, tensor: Tensor, grad: Tensor) -> None:
    if node.hooks and not node.edges:
        hooks.accumulate(node, tensor, [grad])
    else:
        tensor._accumulate(grad)


def _leading_to(targets: Collection[Edge], roots: list[Node], create_graph: bool) -> set[Node]:
    """The targets' nodes, and those between them and the roots."""
    needed = {node for node, _ in targets}
    oldest = min((node.sequence for node in needed), default=0)
    seen, stack = set(roots), list(roots)
    while stack:
        for edge in stack.pop().edges:
            if edge and edge[0] not in seen and edge[0].sequence > oldest:
                seen.add(edge[0])
                stack.append(edge[0])
    for node in sorted(seen, key=lambda node: node.sequence):
        if any(edge and edge[0] in needed for edge in node.edges):
            needed.add(node)
    # A folded node computes all its gradients or none, and nodes that appear later would not count as needed.
    folded = [node for node in seen if node.folded and node in needed]
    whole = not (create_graph or anomaly.mode.enabled)
    if partly := [node for node in folded if not (whole and all(edge and edge[0] in needed for edge in node.edges))]:
        for node in partly:
            node.unfold()
        return _leading_to(targets, roots, create_graph)
    return needed
