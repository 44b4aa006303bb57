"""Notices changes to Python's mutable objects: quickly that there are some, and after a capture which."""

from __future__ import annotations

import functools
import itertools
import operator
from collections import OrderedDict
from collections.abc import Callable, Collection, Iterable, Iterator
from types import CellType, FunctionType, MemberDescriptorType
from typing import Any, NamedTuple

ABSENT = object()
CONTENTS = object()  # the key of a change to a list or a set, or to the order of a dict


def slots(kind: type) -> list[str]:
    members = (each for base in kind.__mro__ if "__slots__" in vars(base) for each in vars(base).items())
    return [name for name, member in members if type(member) is MemberDescriptorType and name[:2] != "__"]


class Attributes:
    """The attributes of a class, a function, a cell or an object with slots, as a mapping."""

    def __init__(self, owner: object) -> None:
        self.owner = owner
        self.get: Callable[[str, object], Any] = functools.partial(slot, owner)
        if isinstance(owner, type):
            self.get = vars(owner).get
        elif isinstance(owner, FunctionType):
            self.get = functools.partial(getattr, owner)

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self.owner) if isinstance(self.owner, type) else slots(type(self.owner)))

    def __setitem__(self, name: str, value: object) -> None:
        (setattr if isinstance(self.owner, type) else object.__setattr__)(self.owner, name, value)

    def __delitem__(self, name: str) -> None:
        (delattr if isinstance(self.owner, type) else object.__delattr__)(self.owner, name)


def slot(owner: object, name: str, default: object) -> Any:
    try:
        return object.__getattribute__(owner, name)
    except (AttributeError, ValueError):  # an empty slot or cell
        return default


class Change(NamedTuple):
    container: int  # its number among the watched ones
    key: Any
    value: Any


class _Columns(list[list[Any]]):
    """Owners, keys and values. Three long lists are read with fewer cache misses than many small tuples."""

    def __init__(self) -> None:
        super().__init__([[], [], []])

    def add(self, *row: Any) -> None:
        for column, each in zip(self, row):
            column.append(each)


class Watches:
    """Containers, and what they held when they were added."""

    def __init__(self) -> None:
        self.containers: list[Any] = []
        self._before: list[Any] = []
        self._known: dict[int, Collection[Any]] = {}  # all the keys of the mappings in which a new one counts
        self._ordered: set[int] = set()
        # The same again, laid out for `unchanged`.
        self._entries = _Columns()  # of dicts
        self._attributes = _Columns()
        self._lookups = _Columns()  # by the `get` of any mapping, which is slower
        self._sized: list[Any] = []
        self._sizes: list[int] = []
        self._empty: list[Any] = []
        self._iterables: list[Iterable[Any]] = []
        self._items: list[Any] = []
        self._tails: list[Any] = []
        self._newest: list[Any] = []
        self._owners: list[Any] = []
        self._classes: list[type] = []
        self._probes: list[Callable[[], Any]] = []
        self._probed: list[Any] = []

    def entries(self, mapping: Any, keys: Iterable[Any], growing: bool = False) -> dict[Any, Any]:
        """Watch some entries of a mapping, and if it is `growing`, for new ones. Returns the entries."""
        before = {key: mapping.get(key, ABSENT) for key in keys}
        for key, value in before.items():
            if type(mapping) is dict and value is not ABSENT:
                self._entries.add(mapping, key, value)
            elif type(mapping) is Attributes and type(mapping.owner) is CellType and value is not ABSENT:
                self.attribute(mapping.owner, key)
            else:
                self._lookups.add(mapping.get, key, value)
        if growing:
            self._known[len(self.containers)] = set(mapping)
            self.size(vars(mapping.owner) if isinstance(mapping, Attributes) else mapping)
        self.containers.append(mapping)
        self._before.append(before)
        return before

    def whole(self, container: Any) -> Any:
        """Watch all of a dict, a list, a deque or a set. Returns its contents as a dict or a list."""
        self.size(container)
        if isinstance(container, dict):
            base = _base(container)
            self._walked(base.keys(container), base.values(container))
            before: Any = dict(base.items(container))
            self._known[len(self.containers)] = before
            self._ordered.add(len(self.containers))
        else:
            self._walked(container)
            before = list(container)
        self.containers.append(container)
        self._before.append(before)
        return before

    def _walked(self, *views: Any) -> None:
        self._iterables += filter(None, views)
        self._items += itertools.chain(*views)

    def form(self, owner: object) -> None:
        """Watch an object's class, and which dict holds its attributes. A replay cannot repeat a change to those."""
        self._owners.append(owner)
        self._classes.append(type(owner))
        if slot(owner, "__dict__", None) is not None:
            self.attribute(owner, "__dict__")

    def attribute(self, owner: object, name: str) -> None:
        """Watch an attribute that C code keeps. A replay does not repeat a change to it."""
        self._attributes.add(owner, name, getattr(owner, name))

    def newest_key(self, mapping: dict[Any, Any]) -> None:
        """Notices an entry that has been added while another was removed, which leaves the size as it was."""
        self._tails.append(mapping)
        self._newest.append(next(reversed(mapping)))

    def probe(self, read: Callable[[], Any]) -> Any:
        """Watch the result of a function. A replay cannot repeat a change to it."""
        self._probed.append(read())
        self._probes.append(read)
        return self._probed[-1]

    def size(self, container: Any) -> None:
        """Watch for new entries, which a replay does not add."""
        if size := len(container):
            self._sized.append(container)
            self._sizes.append(size)
        else:
            self._empty.append(container)

    def unchanged(self) -> bool:
        try:
            return (
                self._same_values()
                and not any(self._empty)
                and list(map(len, self._sized)) == self._sizes
                and all(map(operator.is_, itertools.chain.from_iterable(self._iterables), self._items))
                and (not self._tails or list(map(next, map(reversed, self._tails))) == self._newest)
                and self.same_classes()
                and self.repeatable()
            )
        except (KeyError, ValueError, RuntimeError):  # an entry or a cell's value is gone, or a thread is adding one
            return False

    def _same_values(self) -> bool:
        """Plain loops are the quickest here."""
        for mapping, key, value in zip(*self._entries):
            if mapping[key] is not value:
                return False
        for owner, name, value in zip(*self._attributes):
            if getattr(owner, name, ABSENT) is not value:
                return False
        for get, key, value in zip(*self._lookups):  # noqa: SIM110
            if get(key, ABSENT) is not value:
                return False
        return True

    def same_classes(self) -> bool:
        return list(map(type, self._owners)) == self._classes

    def repeatable(self) -> bool:
        """Whether `changes` lists all that has changed, apart from classes."""
        return list(map(operator.call, self._probes)) == self._probed

    def changes(self) -> Iterator[Change]:
        for number, (container, before) in enumerate(zip(self.containers, self._before)):
            if isinstance(before, list):
                if not _same(list(container), before):
                    yield Change(number, CONTENTS, list(container))
                continue
            now = dict(_base(container).items(container)) if number in self._ordered else container
            added = [key for key in now if key not in self._known[number]] if number in self._known else []
            if number in self._ordered and not _same(list(now), [key for key in before if key in now] + added):
                yield Change(number, CONTENTS, list(now.items()))
                continue
            for key in (*before, *added):
                if (value := now.get(key, ABSENT)) is not before.get(key, ABSENT):
                    yield Change(number, key, value)

    def apply(self, change: Change) -> None:
        container = self.containers[change.container]
        base = _base(container) if isinstance(container, dict) else type(container)
        if change.key is CONTENTS:
            base.clear(container)
            (base.extend if hasattr(base, "extend") else base.update)(container, change.value)
        elif change.value is ABSENT:
            base.__delitem__(container, change.key)
        else:
            base.__setitem__(container, change.key, change.value)


def _base(mapping: dict[Any, Any]) -> Any:
    """The class that holds its entries. A subclass's own methods have had their say during the capture."""
    return OrderedDict if isinstance(mapping, OrderedDict) else dict


def _same(these: list[Any], those: list[Any]) -> bool:
    return len(these) == len(those) and all(map(operator.is_, these, those))
