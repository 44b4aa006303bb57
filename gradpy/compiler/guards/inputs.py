"""Describes the tensors that a call may use: all that decides which kernels it launches."""

from __future__ import annotations

import contextlib
import itertools
import weakref
from collections.abc import Iterator
from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import history
from gradpy.engine.graph import Leaf


class Inputs:
    """Where a tensor starts in its memory is left out of the key, so that the slices of a data set share a plan.

    This runs at every call for every parameter, so it is written as a few comprehensions.
    """

    def __init__(self, tensors: list[Tensor]) -> None:
        """The gradients join the list."""
        self.tensors, self._reached = tensors, len(tensors)
        start = 0
        while start < len(tensors):
            start, grads = len(tensors), [x._grad for x in tensors[start:] if x._grad is not None]
            tensors += grads
        for view in [x for x in tensors if x._base is not None]:
            history(view)  # it catches up with its base
        self.described: list[Any] = [
            (
                (array := x._array).layout, (storage := array.storage).backend, storage.meant_for, type(x),
                x._grad is None, (edge := x._edge) and type(edge[0]) is Leaf, x._base is None, x._unlinked,
                x._hides_history, x._counter is storage.counter,
            )
            for x in tensors
        ]  # fmt: skip
        self.offsets = {number: offset for number, each in enumerate(self.described) if (offset := each[0][3])}
        for number in self.offsets:
            layout, *rest = self.described[number]
            self.described[number] = (layout._replace(offset=0), *rest)
        self.sharing: Any = None
        if len({x._array.storage for x in tensors}) < len(tensors):
            owners = _firsts([x._array.storage for x in tensors])
            at = self.offsets.get
            gaps = [at(number, 0) - at(owner, 0) for number, owner in enumerate(owners)] if self.offsets else None
            self.sharing = _firsts(list(map(id, tensors))), owners, gaps if gaps and any(gaps) else None

    def first(self, number: int) -> int:
        """The first number that this tensor has."""
        return self.sharing[0][number] if self.sharing else number

    def grads(self) -> dict[int, int]:
        """The number of each tensor's gradient."""
        return dict(zip((n for n, each in enumerate(self.described) if not each[4]), itertools.count(self._reached)))

    @contextlib.contextmanager
    def without_grads(self) -> Iterator[None]:
        """Let the function free the old gradients. Those that it does are None afterward."""
        weak = list(map(weakref.ref, self.tensors[self._reached :]))
        del self.tensors[self._reached :]
        yield
        self.tensors += [each() for each in weak]  # type: ignore[misc]


def _firsts(values: list[Any]) -> list[int]:
    return list(map(dict[Any, int]().setdefault, values, itertools.count()))
