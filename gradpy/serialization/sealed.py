"""Keeps the functions and classes that a file names from being called while it loads.

A module's `__setstate__` may call whatever it finds in its state, and the file chooses the state.
"""

from __future__ import annotations

from argparse import Namespace
from collections import OrderedDict, deque
from collections.abc import Callable, Container
from functools import partial
from types import MemberDescriptorType, SimpleNamespace
from typing import Any

import numpy as np

from gradpy._tensor import Tensor
from gradpy.core.unpickler import Allowed
from gradpy.serialization.source import Unreadable

_ATOMS = {type(None), bool, int, float, str, bytes}


class Sealed:
    """Stands for `target` until loading ends. One that a `__setstate__` has put out of reach then forwards calls."""

    __slots__ = ("__name__", "_target", "is_open")

    def __init__(self, name: str, target: Any) -> None:
        self.__name__, self._target, self.is_open = name, target, False

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not self.is_open:
            raise Unreadable(f"it would call {self.__name__:.200}, and loading runs no code that a file names")
        return self._target(*args, **kwargs)


class Unsealer:
    """Puts `reveal(it)` in the place of each stand-in. Of objects, it enters those whose ids are in `made`."""

    def __init__(self, reveal: Callable[[Sealed | Allowed], Any], made: Container[int]) -> None:
        self.reveal, self.made = reveal, made
        self.seen: dict[int, tuple[Any, Any]] = {}  # by id, each value and what takes its place

    def __call__(self, value: Any) -> Any:
        if type(value) in _ATOMS:
            return value
        if isinstance(value, (Sealed, Allowed)):
            value = self.reveal(value)
        if id(value) not in self.seen:
            self.seen[id(value)] = value, value
            self.seen[id(value)] = value, self._contents(value)
            if id(value) in self.made or isinstance(value, (Namespace, SimpleNamespace)):
                self._attributes(value)
        return self.seen[id(value)][1]

    def _contents(self, value: Any) -> Any:
        if type(value) is partial:
            value.__setstate__((self(value.func), self(value.args), self(value.keywords), vars(value)))  # type: ignore[attr-defined]
        elif isinstance(value, np.ndarray) and value.dtype == object:
            for index in np.ndindex(value.shape):
                value[index] = self(value[index])
        elif isinstance(value, dict):
            base: Any = OrderedDict if isinstance(value, OrderedDict) else dict
            keys, entries = list(base.keys(value)), list(base.values(value))
            if (changed := self._changed(keys + entries)) is not None:
                base.clear(value)
                for pair in zip(changed, changed[len(keys) :]):
                    base.__setitem__(value, *pair)
        for base in list, deque, set, tuple, frozenset:
            if isinstance(value, base) and (changed := self._changed(list(base.__iter__(value)))) is not None:
                if base in (tuple, frozenset):
                    return base.__new__(type(value), changed)
                base.clear(value)
                (set.update if base is set else base.extend)(value, changed)
        return value

    def _changed(self, items: list[Any]) -> list[Any] | None:
        revealed = [self(each) for each in items]
        return revealed if any(new is not old for new, old in zip(revealed, items)) else None

    def _attributes(self, value: Any) -> None:
        if type(value).__dictoffset__:
            self(vars(value))
        slotted = [kind for kind in type(value).__mro__ if "__slots__" in vars(kind) and kind is not Tensor]
        for name, slot in (pair for kind in slotted for pair in vars(kind).items()):
            if isinstance(slot, MemberDescriptorType) and hasattr(value, name):
                slot.__set__(value, self(slot.__get__(value)))
