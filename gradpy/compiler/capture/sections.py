"""Cuts the gradient graph that a call returns into sections, each of which a replay makes as one node.

A section's nodes are consecutive, and only its last is known outside it. So they run together in any `backward`, and
every gradient is summed in the order that it would be without sections.
"""

from __future__ import annotations

import itertools
import threading
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from gradpy.backends.array import Storage
from gradpy.engine.graph import Edge, Node
from gradpy.primitives.record import JointNode, OpNode
from gradpy.primitives.saved import Saved

_FEWEST = 3  # nodes whose replay saves more than it costs
_HEADROOM = 1.03  # over an eager walk's peak of memory, since a section frees its saved tensors only at its end
_LEAST_ROOM = 2**16  # bytes, so that a tiny graph is one section


class Inner(NamedTuple):
    """An edge to another node of the section."""

    node: int
    result: int


class Kept(NamedTuple):
    """One of the section's saved tensors. The tensor's own edge is replaced if it leads to an inner node."""

    number: int
    edge: Inner | None


class Outline(NamedTuple):
    """A node without its tensors. An edge that leaves the section is its number among those that do."""

    kind: type[Node]
    op: str
    edges: list[Inner | int | None]
    fields: dict[str, Any]


class Section:
    """Shared by the nodes of all replays."""

    def __init__(self, outlines: list[Outline]) -> None:
        self.outlines = outlines  # the newest first
        self.plans: list[Any] = []  # of its backward pass
        self.lock = threading.RLock()

    def build(self, edges: list[Edge], saved: list[Saved] | None, last: Node | None = None) -> Node:
        """Make the nodes, and return the last. A given `last` becomes that node, and keeps its place in the order.
        With no `saved` tensors, the nodes have freed theirs."""
        nodes: dict[int, Node] = {}

        def edge_of(edge: Inner | int | None) -> Edge | None:
            return (nodes[edge.node], edge.result) if isinstance(edge, Inner) else None if edge is None else edges[edge]

        def restored(each: Kept) -> Saved:
            if saved is None:
                return Saved._make([None] * len(Saved._fields))
            return saved[each.number]._replace(edge=edge_of(each.edge)) if each.edge else saved[each.number]

        for number, (kind, op, own_edges, fields) in reversed(list(enumerate(self.outlines))):
            node = nodes[number] = last if last and not number else object.__new__(kind)
            sequence = last and last.sequence - number / len(self.outlines)
            node.__class__ = kind
            Node.__init__(node, op, list(map(edge_of, own_edges)), ())
            vars(node).update(_with_saved(fields, Kept, restored), sequence=sequence or node.sequence)
            if saved is None:
                node.release()
        return nodes[0]


def _with_saved(fields: Mapping[str, Any], kind: type, change: Any) -> dict[str, Any]:
    def changed(values: Iterable[Any]) -> list[Any]:
        return [change(each) if type(each) is kind else each for each in values]

    if "vjps" in fields:
        return {**fields, "vjps": [entry and (entry[0], changed(entry[1])) for entry in fields["vjps"]]}
    return {**fields, "saved": changed(fields["saved"])}


def values_in(node: Any) -> list[Any]:
    """The functions of an op's node, and all that it has saved for them."""
    if isinstance(node, OpNode):
        return [each for entry in node.vjps if entry for each in (entry[0], *entry[1])]
    return [node.vjp, *node.saved]


def is_plain(node: Node) -> bool:
    return type(node) in (OpNode, JointNode) and not (node.spent or node.hooks or node.keepers or node.site)


def outlined(nodes: list[Node]) -> tuple[Section, list[Edge], list[Saved]]:
    """The section of these nodes, the edges that leave it, and its saved tensors. Each use of a tensor from outside
    has its own edge, so the walk adds them up as usual."""
    numbers, edges, saved = {node: number for number, node in enumerate(nodes)}, list[Edge](), list[Saved]()

    def inner(edge: Any) -> Inner | None:
        return Inner(numbers[edge[0]], edge[1]) if isinstance(edge, tuple) and edge[0] in numbers else None

    def leaving(edge: Edge) -> int:
        edges.append(edge)
        return len(edges) - 1

    def kept(each: Saved) -> Kept:
        saved.append(each._replace(edge=None) if inner(each.edge) else each)
        return Kept(len(saved) - 1, inner(each.edge))

    outlines = []
    for node in nodes:
        fields = {name: value for name, value in vars(node).items() if name not in ("op", "edges", "sequence")}
        own_edges = [edge and (inner(edge) or leaving(edge)) for edge in node.edges]
        outlines.append(Outline(type(node), node.op, own_edges, _with_saved(fields, Saved, kept)))
    return Section(outlines), edges, saved


def cut(
    nodes: Collection[Node], plain: Collection[Node], pinned: Collection[Node], lasting: Collection[Storage]
) -> Iterator[list[Node]]:
    """Something other than a `plain` node knows of the `pinned` ones. `lasting` memory outlives the graph."""
    ordered = sorted(nodes, key=lambda node: -node.sequence)
    users: dict[Node, set[Node]] = defaultdict(set)
    for node in plain:
        for edge in (*node.edges, *(each.edge for each in values_in(node) if type(each) is Saved)):
            if isinstance(edge, tuple):
                users[edge[0]].add(node)
    held, (made, repeats) = _held(ordered, lasting), _gradients(ordered)
    room = max(_HEADROOM * max(map(sum, zip(held, made)), default=0), _LEAST_ROOM)
    section: dict[Node, None] = {}
    start, unsummed = 0, Counter[Node]()  # the bytes of terms that a walk would have added up, by where they lead
    for at, node in enumerate(ordered):
        del unsummed[node]
        joins = node in plain and node not in pinned and users[node] <= section.keys()
        if not (joins and held[start] + _size(ordered[start].specs) + made[at] + unsummed.total() <= room):
            yield from [list(section)] * (len(section) >= _FEWEST)
            section, start, unsummed = {}, at, Counter()
        if node in plain:
            section[node] = None
            for edge in repeats[at]:
                unsummed[edge[0]] += _gradient_size([edge])
    yield from [list(section)] * (len(section) >= _FEWEST)


def _held(ordered: list[Node], lasting: Collection[Storage]) -> list[int]:
    """About how many bytes are still held as each node runs, apart from gradients."""
    last_uses = {array.storage: at for at, node in enumerate(ordered) for array in node.saved_arrays()}
    freed = [0] * len(ordered) + [sum(each.nbytes for each in lasting)]
    for storage, at in last_uses.items():
        freed[at] += storage.nbytes * (storage not in lasting)
    return list(itertools.accumulate(reversed(freed)))[:0:-1]


def _gradients(ordered: list[Node]) -> tuple[list[int], list[list[Edge]]]:
    """For each node, about how many bytes lie in gradients as it runs, and its edges to those that have a term already.

    The first node's own is left out: a loss's gradient is often one number, repeated.
    """
    begun: set[Edge] = set()
    made, repeats, waiting = [], [], 0
    for node in ordered:
        edges = list(filter(None, node.edges))
        made.append(waiting + _gradient_size(edges))
        repeats.append(again := list[Edge]())
        for edge in edges:
            again += [edge] * (edge in begun)
            begun.add(edge)
        arrived = begun.intersection((node, index) for index in range(len(node.specs)))
        waiting = made[-1] - _gradient_size([*again, *arrived])
    return made, repeats


def _gradient_size(edges: Iterable[Edge]) -> int:
    return _size(source.specs[index] for source, index in edges)


def _size(specs: Iterable[Any]) -> int:
    return sum(layout.numel * layout.dtype.itemsize for layout, _ in filter(None, specs))
