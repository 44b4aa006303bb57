"""Describes the tensors that a call may use: all that decides which kernels it launches."""

from __future__ import annotations

import contextlib
import itertools
import operator
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import history
from gradpy.backends.array import WriteCounter
from gradpy.backends.base import Backend
from gradpy.core.layout import Layout
from gradpy.engine.graph import Leaf

_ARRAY, _EDGE = operator.attrgetter("_array"), operator.attrgetter("_edge")


class Description(NamedTuple):
    layout: Layout
    backend: Backend
    meant_for: Backend | None
    kind: type
    is_leaf: bool | None  # None if it requires no gradient
    is_view: tuple[bool, ...]  # in each of the ways that autograd tells apart


class _Part(NamedTuple):
    """Where a tensor starts in its memory is kept apart, so that the slices of a data set share a plan."""

    described: list[Any]
    offsets: dict[int, int]
    memory: set[WriteCounter]  # one for each storage, which it does not keep alive


def _described(tensors: list[Tensor]) -> _Part:
    described, offsets, memory = [], {}, set()
    for number, x in enumerate(tensors):
        layout, storage, edge = x._array.layout, x._array.storage, x._edge if x._base is None else history(x)
        if layout.offset:
            offsets[number], layout = layout.offset, layout.replace(offset=0)
        is_view = x._base is not None, x._unlinked, x._hides_history, x._counter is not storage.counter
        fields = layout, storage.backend, storage.meant_for, type(x), edge and type(edge[0]) is Leaf, is_view
        described.append(tuple.__new__(Description, fields))  # its own constructor is slow
        memory.add(storage.counter)
    return tuple.__new__(_Part, (described, offsets, memory))


class Memo:
    """Describes tensors that are the same at most calls, as parameters are. All else follows from a tensor's array,
    its class and its history, unless it is a view."""

    def __init__(self) -> None:
        self._state: Any = None
        self._arrays: list[weakref.ref[Any]] = []
        self._has_views = False

    def described(self, tensors: list[Tensor]) -> _Part:
        same = self._state is not None and list(map(_ARRAY, tensors)) == list(map(operator.call, self._arrays))
        if not same or self._state_of(tensors) != self._state:
            self._arrays = [weakref.ref(each._array) for each in tensors]  # a model that is moved must free its memory
            self._part = _described(tensors)
            holds_graph = any(each.is_leaf is False for each in self._part.described)
            self._has_views = any(any(each.is_view) for each in self._part.described)
            self._state = None if holds_graph else self._state_of(tensors)
        return self._part

    def _state_of(self, tensors: list[Tensor]) -> tuple[Any, ...]:
        views = self._has_views and [
            (history(x), x._base is None) for x in tensors if x._base is not None or x._unlinked
        ]
        return list(map(_EDGE, tensors)), list(map(type, tensors)), views


class Inputs:
    """The tensors are numbered: first the arguments, then those that the call can reach, and then all their grads."""

    def __init__(self, given: list[Tensor], reached: list[Tensor], memos: tuple[Memo, Memo]) -> None:
        tensors = self.tensors = given + reached
        self._first_grad = len(tensors)
        self._gradless: list[bool] = []
        note = self._gradless.append
        for each in tensors:  # which grows, as a gradient may have its own
            note((grad := each._grad) is None)
            if grad is not None:
                tensors.append(grad)
        a, b, c = _described(given), memos[0].described(reached), memos[1].described(tensors[self._first_grad :])
        self.offsets = a.offsets
        for start, part in (len(given), b), (self._first_grad, c):
            if part.offsets:
                self.offsets.update({start + number: x for number, x in part.offsets.items()})
        self.sharing: Any = None
        apart = a.memory.isdisjoint(b.memory) and a.memory.isdisjoint(c.memory) and b.memory.isdisjoint(c.memory)
        if not apart or len(a.memory) + len(b.memory) + len(c.memory) < len(tensors):
            owners = _firsts([x._array.storage for x in tensors])
            at = {number: offset * tensors[number].itemsize for number, offset in self.offsets.items()}.get
            gaps = [at(number, 0) - at(owner, 0) for number, owner in enumerate(owners)] if self.offsets else None
            self.sharing = _firsts(list(map(id, tensors))), owners, gaps if gaps and any(gaps) else None
        self.key = a.described, b.described, c.described, self._gradless, self.sharing

    def first(self, number: int) -> int:
        """The first number that this tensor has."""
        return self.sharing[0][number] if self.sharing else number

    def grads(self) -> dict[int, int]:
        """The number of each tensor's gradient."""
        return dict(zip((n for n, none in enumerate(self._gradless) if not none), itertools.count(self._first_grad)))

    @contextlib.contextmanager
    def without_grads(self) -> Iterator[None]:
        """Let the function free the old gradients. Those that it does are None afterward."""
        weak = list(map(weakref.ref, self.tensors[self._first_grad :]))
        del self.tensors[self._first_grad :]
        yield
        self.tensors += [each() for each in weak]  # type: ignore[misc]


def descriptions(key: tuple[Any, ...]) -> list[tuple[Description, bool]]:
    """From the key of some inputs, each tensor's description, and whether it has no gradient."""
    return list(zip(itertools.chain(*key[:3]), key[3]))


def _firsts(values: list[Any]) -> list[int]:
    return list(map(dict[Any, int]().setdefault, values, itertools.count()))
