"""The classes and functions that the program has said a file may name."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from gradpy.serialization import names

_entries: list[Any] = []  # each is a class or a function, alone or paired with its name in files


def add_safe_globals(safe_globals: Iterable[Any]) -> None:
    """Let `load` rebuild these classes, with their own `__setstate__` or constructor, and refer to these functions.

    An entry may be a pair of the object and the `"module.name"` that files have for it.
    """
    for each in list(safe_globals):
        if isinstance(each, tuple) and not (len(each) == 2 and isinstance(each[1], str)):
            raise ValueError(f"expected a pair of an object and its name in files, got {each!r}")
        if each not in _entries:
            _entries.append(each)


def get_safe_globals() -> list[Any]:
    """Return what has been added."""
    return list(_entries)


def clear_safe_globals() -> None:
    """Forget all that has been added."""
    _entries.clear()


@contextmanager
def safe_globals(safe_globals: Iterable[Any]) -> Iterator[None]:
    """`add_safe_globals` for the length of a `with` block."""
    added = [each for each in safe_globals if each not in _entries]
    try:
        add_safe_globals(added)
        yield
    finally:
        _entries[:] = [each for each in _entries if each not in added]


def by_name() -> dict[str, Any]:
    pairs = [each if isinstance(each, tuple) else (each, str(names.name_of(each))) for each in _entries]
    return {name: value for value, name in pairs}
