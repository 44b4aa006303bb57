"""Walks nested containers: tuples, lists, mappings, their subclasses, and dataclasses. All else is a leaf."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping
from typing import Any, NamedTuple


class Structure(NamedTuple):
    """A tree without its leaves. A leaf's own place is None."""

    empty: Any  # a copy of the container, with None for each child
    children: dict[Any, Structure | None]


def children(node: Any) -> dict[Any, Any] | None:
    """What a container holds, by index, key or field name. None for a leaf."""
    if isinstance(node, (list, tuple)):
        return dict(enumerate(node))
    if isinstance(node, Mapping):
        return dict(node.items())
    if dataclasses.is_dataclass(type(node)):
        return {each.name: getattr(node, each.name) for each in dataclasses.fields(node) if hasattr(node, each.name)}
    return None


def leaves(tree: Any, kind: Any = object) -> list[Any]:
    """The leaves that are instances of `kind`, in order."""
    if (held := children(tree)) is None:
        return [tree] if isinstance(tree, kind) else []
    return [leaf for child in held.values() for leaf in leaves(child, kind)]


def map(function: Callable[[Any], Any], tree: Any, kind: Any = object) -> Any:
    """`tree` with `function` applied to each leaf that is an instance of `kind`.

    Containers keep their classes. One in which nothing changed is not copied.
    """
    if (held := children(tree)) is None:
        return function(tree) if isinstance(tree, kind) else tree
    changed = {key: map(function, child, kind) for key, child in held.items()}
    return tree if all(changed[key] is child for key, child in held.items()) else _like(tree, changed)


def flatten(tree: Any) -> tuple[list[Any], Structure | None]:
    """The leaves in order, and what `unflatten` needs to put others in their places."""
    if (held := children(tree)) is None:
        return [tree], None
    parts = {key: flatten(child) for key, child in held.items()}
    structure = Structure(_like(tree, dict.fromkeys(held)), {key: inner for key, (_, inner) in parts.items()})
    return [leaf for found, _ in parts.values() for leaf in found], structure


def unflatten(values: Iterable[Any], structure: Structure | None) -> Any:
    """A new tree that has `values` as its leaves."""
    given = list(values)
    if len(given) != (expected := _count(structure)):
        raise ValueError(f"the tree has {expected} leaves, but got {len(given)} values")
    return _fill(iter(given), structure)


def _count(structure: Structure | None) -> int:
    return 1 if structure is None else sum(_count(each) for each in structure.children.values())


def _fill(values: Iterator[Any], structure: Structure | None) -> Any:
    if structure is None:
        return next(values)
    return _like(structure.empty, {key: _fill(values, each) for key, each in structure.children.items()})


def _like(node: Any, held: dict[Any, Any]) -> Any:
    """A container like `node` that holds other children. It avoids constructors, which take what they please."""
    result: Any
    if isinstance(node, tuple):
        try:
            result = tuple.__new__(type(node), held.values())
        except TypeError:  # a class written in C
            return type(node)(held.values())
        if hasattr(node, "__dict__"):
            vars(result).update(vars(node))
    elif isinstance(node, (list, MutableMapping)):
        # A mapping of another kind keeps its items in an attribute, which a shallow copy may share.
        result = copy.copy(node) if isinstance(node, (list, dict)) else _with_own_attributes(node)
        for key, child in held.items():
            result[key] = child
    elif isinstance(node, Mapping):
        result = type(node)(held)  # type: ignore[call-arg]
    else:
        result = copy.copy(node)
        for name, child in held.items():
            object.__setattr__(result, name, child)  # it may be frozen
    return result


def _with_own_attributes(node: Any) -> Any:
    result = copy.copy(node)
    fields = getattr(result, "__dict__", {})
    fields.update({name: copy.copy(each) for name, each in fields.items() if isinstance(each, (dict, list))})
    return result
