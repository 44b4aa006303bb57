"""PyTorch's trees, whose parts libraries take hold of. Unlike `core/pytree.py`, it opens only registered types."""

from __future__ import annotations

from collections import OrderedDict, defaultdict, deque, namedtuple
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

PyTree: TypeAlias = Any
Context: TypeAlias = Any
IsLeaf = Callable[[Any], bool] | None


class NodeDef(NamedTuple):
    type: Any
    flatten_fn: Callable[[Any], tuple[list[Any], Context]]
    unflatten_fn: Callable[[Iterable[Any], Context], Any]


class SequenceKey(NamedTuple):
    idx: int


class MappingKey(NamedTuple):
    key: Any


SUPPORTED_NODES: dict[Any, NodeDef] = {}


def register_pytree_node(cls: Any, flatten_fn: Any, unflatten_fn: Any, **for_export: Any) -> None:
    """Make `cls` a container. The other arguments say how `torch.export` would store it."""
    SUPPORTED_NODES[cls] = NodeDef(cls, flatten_fn, unflatten_fn)


_register_pytree_node = register_pytree_node


def _dict_flatten(node: dict[Any, Any]) -> tuple[list[Any], Context]:
    return list(node.values()), list(node)


def _dict_flatten_with_keys(node: dict[Any, Any]) -> tuple[list[Any], Context]:
    return [(MappingKey(key), value) for key, value in node.items()], list(node)


def _dict_unflatten(values: Iterable[Any], keys: Context) -> dict[Any, Any]:
    return dict(zip(keys, values))


register_pytree_node(tuple, lambda node: (list(node), None), lambda values, _: tuple(values))
register_pytree_node(list, lambda node: (list(node), None), lambda values, _: list(values))
register_pytree_node(deque, lambda node: (list(node), node.maxlen), deque)
register_pytree_node(namedtuple, lambda node: (list(node), type(node)), lambda values, kind: kind(*values))
register_pytree_node(dict, _dict_flatten, _dict_unflatten)
register_pytree_node(OrderedDict, _dict_flatten, lambda values, keys: OrderedDict(zip(keys, values)))
register_pytree_node(
    defaultdict,
    lambda node: (list(node.values()), [node.default_factory, list(node)]),
    lambda values, context: defaultdict(context[0], zip(context[1], values)),
)


def _get_node_type(tree: PyTree) -> Any:
    is_named = isinstance(tree, tuple) and hasattr(tree, "_fields") and type(tree) not in SUPPORTED_NODES
    return namedtuple if is_named else type(tree)


@dataclass
class TreeSpec:
    """A tree without its leaves."""

    type: Any
    context: Context
    children_specs: list[TreeSpec] = field(default_factory=list)

    def is_leaf(self) -> bool:
        return self.type is None

    @property
    def num_leaves(self) -> int:
        return 1 if self.is_leaf() else sum(each.num_leaves for each in self.children_specs)

    def _fill(self, leaves: Iterator[Any]) -> PyTree:
        if self.is_leaf():
            return next(leaves)
        children = [each._fill(leaves) for each in self.children_specs]
        return SUPPORTED_NODES[self.type].unflatten_fn(children, self.context)

    def flatten_up_to(self, tree: PyTree) -> list[Any]:
        """Return what `tree` has where this has leaves."""
        if self.is_leaf():
            return [tree]
        if _get_node_type(tree) is not self.type:
            raise ValueError(f"Node type mismatch: expected {self.type}, but got {type(tree)}")
        children, context = SUPPORTED_NODES[self.type].flatten_fn(tree)
        if self.type is dict and set(context) == set(self.context):
            children = [tree[key] for key in self.context]
        elif context != self.context or len(children) != len(self.children_specs):
            raise ValueError(f"Node mismatch: the keys or the length of a {type(tree).__name__} differ")
        return [leaf for spec, child in zip(self.children_specs, children) for leaf in spec.flatten_up_to(child)]


class LeafSpec(TreeSpec):
    def __init__(self) -> None:
        super().__init__(None, None)


def tree_flatten(tree: PyTree, is_leaf: IsLeaf = None) -> tuple[list[Any], TreeSpec]:
    """Return the leaves in order, and what `tree_unflatten` needs to put others in their places."""
    kind = _get_node_type(tree)
    if kind not in SUPPORTED_NODES or (is_leaf and is_leaf(tree)):
        return [tree], LeafSpec()
    children, context = SUPPORTED_NODES[kind].flatten_fn(tree)
    parts = [tree_flatten(child, is_leaf) for child in children]
    return [leaf for leaves, _ in parts for leaf in leaves], TreeSpec(kind, context, [spec for _, spec in parts])


def tree_unflatten(leaves: Iterable[Any], treespec: TreeSpec) -> PyTree:
    """Return a new tree that has these leaves."""
    given = list(leaves)
    if len(given) != treespec.num_leaves:
        raise ValueError(f"the tree has {treespec.num_leaves} leaves, but got {len(given)} values")
    return treespec._fill(iter(given))


def tree_leaves(tree: PyTree, is_leaf: IsLeaf = None) -> list[Any]:
    """Return the leaves in order."""
    return tree_flatten(tree, is_leaf)[0]


def tree_map(func: Callable[..., Any], tree: PyTree, *rests: PyTree, is_leaf: IsLeaf = None) -> PyTree:
    """Return a tree of `func` applied to each leaf, and to what the other trees have in its place."""
    leaves, spec = tree_flatten(tree, is_leaf)
    return tree_unflatten(map(func, leaves, *map(spec.flatten_up_to, rests)), spec)


def tree_map_only(kinds: Any, func: Callable[[Any], Any], tree: PyTree, is_leaf: IsLeaf = None) -> PyTree:
    """`tree_map` for the leaves that are instances of `kinds`."""
    return tree_map(lambda leaf: func(leaf) if isinstance(leaf, kinds) else leaf, tree, is_leaf=is_leaf)
