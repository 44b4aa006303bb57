"""Notices changes to Python's mutable objects: quickly that there are some, and after a capture which."""

from __future__ import annotations

import contextlib
import itertools
import operator
from collections.abc import Callable, Collection, Iterable, Iterator
from types import MemberDescriptorType
from typing import Any, NamedTuple

ABSENT = object()
CONTENTS = object()  # the key of a change to a list or a set


def slots(kind: type) -> list[str]:
    members = (each for base in kind.__mro__ for each in vars(base).items())
    return [name for name, member in members if type(member) is MemberDescriptorType and name[:2] != "__"]


class Attributes:
    """The attributes of a class, a cell or an object with slots, as a mapping."""

    def __init__(self, owner: object) -> None:
        self._owner = owner

    def get(self, name: str, default: object) -> Any:
        if isinstance(self._owner, type):
            return vars(self._owner).get(name, default)
        with contextlib.suppress(AttributeError, ValueError):  # an empty slot or cell
            return object.__getattribute__(self._owner, name)
        return default

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self._owner) if isinstance(self._owner, type) else slots(type(self._owner)))

    def __setitem__(self, name: str, value: object) -> None:
        setattr(self._owner, name, value)

    def __delitem__(self, name: str) -> None:
        delattr(self._owner, name)


class Change(NamedTuple):
    container: int  # its number among the watched ones
    key: Any
    value: Any


class Watches:
    """Containers, and what they held when they were added."""

    def __init__(self) -> None:
        self.containers: list[Any] = []
        self._before: list[Any] = []
        self._known: dict[int, Collection[Any]] = {}  # all the keys of the mappings in which a new one counts
        # The same again, laid out so that `unchanged` runs no Python for each entry.
        self._getters: list[Callable[..., Any]] = []
        self._keys: list[Any] = []
        self._values: list[Any] = []
        self._sized: list[Any] = []
        self._sizes: list[int] = []
        self._iterables: list[Iterable[Any]] = []
        self._items: list[Any] = []
        self._probes: list[tuple[Callable[[], Any], Any]] = []

    def entries(self, mapping: Any, keys: Iterable[Any], growing: bool = False) -> dict[Any, Any]:
        """Watch some entries of a mapping, and if it is `growing`, for new ones. Returns the entries."""
        before = {key: mapping.get(key, ABSENT) for key in keys}
        self._getters += [mapping.get] * len(before)
        self._keys += before
        self._values += before.values()
        if growing:
            self._known[len(self.containers)] = set(mapping)
            self.size(mapping)
        self.containers.append(mapping)
        self._before.append(before)
        return before

    def whole(self, container: Any) -> None:
        """Watch all of a dict, a list, a deque or a set."""
        self.size(container)
        views = (container, container.values()) if isinstance(container, dict) else (container,)
        if container:
            self._iterables += views
            self._items += itertools.chain(*views)
        if isinstance(container, dict):
            self._known[len(self.containers)] = set(container)
        self.containers.append(container)
        self._before.append(dict(container) if isinstance(container, dict) else list(container))

    def probe(self, read: Callable[[], Any]) -> Any:
        """Watch the result of a function. A replay cannot repeat a change to it."""
        self._probes.append((read, read()))
        return self._probes[-1][1]

    def size(self, container: Any) -> None:
        """Watch for new entries, which a replay does not add."""
        self._sized.append(container)
        self._sizes.append(len(container))

    def unchanged(self) -> bool:
        values = map(operator.call, self._getters, self._keys, itertools.repeat(ABSENT))
        return (
            list(map(len, self._sized)) == self._sizes
            and all(map(operator.is_, values, self._values))
            and all(map(operator.is_, itertools.chain.from_iterable(self._iterables), self._items))
            and self.probes_unchanged()
        )

    def probes_unchanged(self) -> bool:
        return all(read() == before for read, before in self._probes)

    def changes(self) -> Iterator[Change]:
        for number, (container, before) in enumerate(zip(self.containers, self._before)):
            if isinstance(before, list):
                if len(container) != len(before) or not all(map(operator.is_, container, before)):
                    yield Change(number, CONTENTS, list(container))
                continue
            added = [key for key in container if key not in self._known[number]] if number in self._known else []
            for key in (*before, *added):
                if (value := container.get(key, ABSENT)) is not before.get(key, ABSENT):
                    yield Change(number, key, value)

    def apply(self, change: Change) -> None:
        container = self.containers[change.container]
        if change.key is CONTENTS:
            container.clear()
            (container.update if isinstance(container, set) else container.extend)(change.value)
        elif change.value is ABSENT:
            del container[change.key]
        else:
            container[change.key] = change.value
