"""Draws the gradient graph, or a compiled function's plan."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import history
from gradpy.compiler.explain import shape_of
from gradpy.engine.graph import Edge, Leaf, Node
from gradpy.inspection import canvas
from gradpy.inspection.plans import plan_graph
from gradpy.nn import Module

if TYPE_CHECKING:
    from graphviz import Digraph

__all__ = ["draw"]

Named = Mapping[str, Tensor] | Iterable[tuple[str, Tensor]] | Module


def draw(
    tensors: Tensor | Sequence[Tensor] | Callable[..., Any],
    path: str | os.PathLike[str] | None = None,
    *,
    params: Named | None = None,
) -> Digraph:
    """Return a `graphviz.Digraph` of the recorded ops that made `tensors`, with their shapes. Given a compiled
    function or module instead, draw the kernels of the plan that it used last.

    `params` names tensors in it: a module, or a mapping from names. With `path`, the picture is also written
    there, in the format that its suffix names.
    """
    if callable(tensors):
        if params is not None:
            raise TypeError("draw(): a plan takes no params, as it knows its tensors' names")
        graph = plan_graph(tensors)
    else:
        graph = _gradient_graph(_roots(tensors), {} if params is None else _names(params))
    if path is not None:
        canvas.render(graph, path)
    return graph


def _roots(tensors: object) -> list[Edge]:
    edges = []
    for i, each in enumerate(tensors if isinstance(tensors, list | tuple) else [tensors]):
        if not isinstance(each, Tensor):
            raise TypeError(f"draw(): expected a Tensor or a list of them, got {type(each).__name__}")
        if (edge := history(each)) is None:
            raise RuntimeError(
                f"draw(): tensor {i} does not require grad, so it has no graph. Was it computed under no_grad?"
            )
        edges.append(edge)
    if not edges:
        raise ValueError("draw(): got no tensors")
    return edges


def _names(params: Named) -> dict[Node, list[str]]:
    """Tied weights have several."""
    pairs: Any = params.named_parameters(remove_duplicate=False) if isinstance(params, Module) else params
    names: dict[Node, list[str]] = {}
    for pair in pairs.items() if isinstance(pairs, Mapping) else pairs:
        if not isinstance(pair, tuple) or len(pair) != 2 or not isinstance(pair[1], Tensor):
            raise TypeError("draw(): params must be a Module, or map names to Tensors")
        if edge := history(pair[1]):
            names.setdefault(edge[0], []).append(pair[0])
    return names


def _reachable(roots: list[Edge]) -> list[Node]:
    """Oldest first, so that a program always gives the same source."""
    found: set[Node] = set()
    stack = [node for node, _ in roots]
    while stack:
        if (node := stack.pop()) not in found:
            found.add(node)
            node.unfold()
            stack += [edge[0] for edge in node.edges if edge]
    return sorted(found, key=lambda node: node.sequence)


def _gradient_graph(roots: list[Edge], names: dict[Node, list[str]]) -> Digraph:
    graph, ends = canvas.new_graph(), {node for node, _ in roots}
    ids = {node: f"n{i}" for i, node in enumerate(_reachable(roots))}
    for node, name in ids.items():
        is_leaf = isinstance(node, Leaf)
        shapes = [shape_of(spec[0]) for spec in node.specs if spec]
        if len(shapes) > 1 and len(set(shapes)) == 1:  # `unbind` may have thousands
            shapes = [f"{len(shapes)} x {shapes[0]}"]
        lines = names.get(node, ["leaf"]) if is_leaf else [*names.get(node, ()), node.op]
        style = canvas.OUTPUT if node in ends else canvas.INPUT if is_leaf else {}
        graph.node(name, canvas.label(*lines, ", ".join(shapes)), **style)
        for source, index in filter(None, node.edges):
            graph.edge(ids[source], name, str(index) if len(source.specs) > 1 else None)
    return graph
