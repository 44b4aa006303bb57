"""Draws the plan of a compiled function."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING

from gradpy.compiler.compiled import Compiled
from gradpy.compiler.explain import Labels, calls_of, shape_of
from gradpy.compiler.plan import Plan
from gradpy.compiler.steps import Block, Step
from gradpy.inspection import canvas
from gradpy.nn import Module

if TYPE_CHECKING:
    from graphviz import Digraph

_FUSED = {"style": "rounded,filled", "color": "#c77700", "fillcolor": "#fff1d6", "labeljust": "l", "fontsize": "9"}


def plan_graph(function: object) -> Digraph:
    plan = _last_plan(function)
    graph, labels = canvas.new_graph(), Labels(plan)
    sources: dict[Block, str] = {}  # the node that each block's values last came from
    for number, step in enumerate(plan.program.steps):
        calls = calls_of(step)
        first, last = _add_kernel(graph, f"k{number}", step, len(calls))
        written = [block for writes, _ in calls for block in writes]
        # An update reads what it writes. Its state would only crowd the picture.
        used = [block for _, reads in calls for block in reads] + [x for x in written if x.temporary and x in sources]
        for block in dict.fromkeys(used):
            if block not in sources:
                sources[block] = f"input{number}_{len(sources)}"
                graph.node(sources[block], canvas.label(labels.name(block), shape_of(block.layout)), **canvas.INPUT)
            is_input = sources[block].startswith("input")
            graph.edge(sources[block], first, None if is_input else canvas.label(f" {shape_of(block.layout)}"))
        sources |= dict.fromkeys(written, last)
    return graph


def _add_kernel(graph: Digraph, name: str, step: Step, tensors: int) -> tuple[str, str]:
    """Returns the nodes of its first op and of its last."""
    nodes = [f"{name}_{i}" for i in range(len(step.ops))]
    if len(nodes) == 1 and tensors == 1:
        graph.node(nodes[0], canvas.label(step.ops[0]))
        return nodes[0], nodes[0]
    with graph.subgraph(name=f"cluster_{name}") as box:
        box.attr(label="fused" if tensors == 1 else f"fused, {tensors} tensors", **_FUSED)
        for node, op in zip(nodes, step.ops):
            box.node(node, canvas.label(op))
        box.edges(itertools.pairwise(nodes))
    return nodes[0], nodes[-1]


def _last_plan(function: object) -> Plan:
    compiled = function.forward if isinstance(function, Module) else getattr(function, "__func__", function)
    if not isinstance(compiled, Compiled):
        raise TypeError(f"draw(): expected a Tensor or a result of gradpy.compile, got {type(function).__name__}")
    if not compiled._plans or compiled._plans[0].reason:
        raise RuntimeError(f"draw(): there is no plan to draw. {compiled.explain()}")
    return compiled._plans[0]
