"""Describes the tensors that a call may use: all that decides which kernels it launches."""

from __future__ import annotations

import contextlib
import itertools
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import history
from gradpy.backends.array import WriteCounter
from gradpy.backends.base import Backend
from gradpy.core.layout import Layout
from gradpy.engine.graph import Leaf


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
        layout, storage, edge = x._array.layout, x._array.storage, history(x)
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
        self._seen: list[list[Any]] = []  # the arrays, edges and classes
        self._views: list[Any] | None = None

    def described(self, tensors: list[Tensor]) -> _Part:
        if not self._still_holds(tensors):
            self._part = part = _described(tensors)
            # Weakly, as a model that is moved must free its memory. Nor must a graph be kept.
            seen: Any = [weakref.ref(x._array) for x in tensors], [x._edge for x in tensors], list(map(type, tensors))
            self._seen = [] if any(each.is_leaf is False for each in part.described) else seen
            self._views = _views(tensors) if self._seen and any(any(x.is_view) for x in part.described) else None
        return self._part

    def _still_holds(self, tensors: list[Tensor]) -> bool:
        if not self._seen or len(self._seen[0]) != len(tensors):
            return False
        if self._views is not None and self._views != _views(tensors):
            return False
        for x, array, edge, kind in zip(tensors, *self._seen):
            if x._array is not array() or x._edge is not edge or type(x) is not kind:
                return False
        return True


def _views(tensors: list[Tensor]) -> list[Any]:
    return [(history(x), x._base is None) for x in tensors if x._base is not None or x._unlinked]


class Inputs:
    """The tensors are numbered: first the arguments, then those that the call can reach, and then all their grads."""

    def __init__(self, given: list[Tensor], reached: list[Tensor], memos: tuple[Memo, Memo]) -> None:
        tensors = self.tensors = given + reached
        self._first_grad = len(tensors)
        self._owners: list[int] = []  # the numbers of the tensors that have gradients
        for number, each in enumerate(tensors):  # which grows, as a gradient may have its own
            if each._grad is not None:
                tensors.append(each._grad)
                self._owners.append(number)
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
        self.key = a.described, b.described, c.described, self._owners, self.sharing

    def first(self, number: int) -> int:
        """The first number that this tensor has."""
        return self.sharing[0][number] if self.sharing else number

    def grads(self) -> dict[int, int]:
        """The number of each tensor's gradient."""
        return dict(zip(self._owners, itertools.count(self._first_grad)))

    @contextlib.contextmanager
    def without_grads(self) -> Iterator[None]:
        """Let the function free the old gradients. Those that it does are None afterward."""
        weak = list(map(weakref.ref, self.tensors[self._first_grad :]))
        del self.tensors[self._first_grad :]
        yield
        self.tensors += [each() for each in weak]  # type: ignore[misc]


def descriptions(key: tuple[Any, ...]) -> list[tuple[Description, bool]]:
    """From the key of some inputs, each tensor's description, and whether it has no gradient."""
    owners = set(key[3])
    return [(each, number not in owners) for number, each in enumerate(itertools.chain(*key[:3]))]


def _firsts(values: list[Any]) -> list[int]:
    return list(map(dict[Any, int]().setdefault, values, itertools.count()))
