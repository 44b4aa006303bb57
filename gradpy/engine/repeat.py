"""Tells `compile` about the work that it cannot see, because that happens in Python and launches nothing."""

from __future__ import annotations

import functools
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar, cast

from gradpy.backends.array import Storage
from gradpy.engine.graph import Node

F = TypeVar("F", bound=Callable[..., Any])

Work = Callable[[], Sequence[Any] | None]  # returns the numbers that it has made for kernels, if any


class Capture(Protocol):
    has_read: bool  # whether the function has read a tensor's value

    def each_time(self, work: Work, owner: object, first: Work) -> Sequence[Any]: ...

    def give_up(self, reason: str) -> None: ...

    def differentiates(self, node: Node) -> None: ...


class _Current(threading.local):
    capture: Capture | None = None


current = _Current()

# Tables that ops keep and never write. A plan may hold on to them.
constants: weakref.WeakSet[Storage] = weakref.WeakSet()


def each_time(work: Work, owner: object = None, first: Work | None = None) -> Sequence[Any]:
    """Do `work` now, and again before each replay of the function that is being captured, if there is one.

    A kernel that is given one of the numbers that it returns gets each replay's own. `owner` is the object
    whose state it changes, which it should hold weakly, as a plan may outlive it. `first` stands in for it this once.
    """
    capture = current.capture
    return ((first or work)() or ()) if capture is None else capture.each_time(work, owner, first or work)


def repeated(method: F) -> F:
    """Make each replay call a method again."""

    @functools.wraps(method)
    def call(self: object, *args: Any, **kwargs: Any) -> None:
        owner = weakref.ref(self)
        each_time(lambda: method(owner(), *args, **kwargs), self)

    return cast(F, call)


def cannot_repeat(what: str) -> None:
    """Make the function that is being captured run eagerly. `what` completes a sentence that starts "it"."""
    if current.capture is not None:
        current.capture.give_up(what)
