"""Arrays: a storage seen through a layout. A tensor is an array with a gradient history."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from gradpy.core.layout import CACHED_LAYOUTS, Layout
from gradpy.core.shapes import Shape

if TYPE_CHECKING:
    from gradpy.backends.base import Backend


class WriteCounter:
    """Counts the in-place writes to a tensor and its views, so that `backward` notices an overwritten one."""

    __slots__ = ("__weakref__", "version")

    def __init__(self, version: int = 0) -> None:
        self.version = version


class SharedCounter(WriteCounter):
    """Another name for a counter. Forward mode keeps a tangent under the counter that a tensor shares with its views,
    so a tensor that shares the memory but not the tangent needs one of these."""

    def __init__(self, other: WriteCounter) -> None:
        self.other: WriteCounter = other.other if isinstance(other, SharedCounter) else other

    @property
    def version(self) -> int:
        return self.other.version

    @version.setter
    def version(self, value: int) -> None:
        self.other.version = value


class Storage:
    """A block of memory on one backend, shared by all the views of it."""

    __slots__ = ("__weakref__", "backend", "counter", "data", "exposed", "loan", "meant_for", "nbytes")

    def __init__(self, backend: Backend, data: Any, nbytes: int = 0) -> None:
        self.backend = backend
        self.data = data
        self.nbytes = nbytes
        self.counter = object.__new__(WriteCounter)  # the one that new tensors over this memory get
        self.counter.version = 0  # its constructor would cost every op a call
        self.exposed = False  # set on a gradient that user code may hold, which a leaf must then copy
        self.meant_for: Backend | None = None  # the GPU on which these float64 values were asked for
        self.loan: Any = None  # if other storages read this memory: call its `settle(self)` before a write


class Array:
    __slots__ = ("__weakref__", "layout", "storage")

    def __init__(self, storage: Storage, layout: Layout) -> None:
        self.storage = storage
        self.layout = layout

    def reshaped(self, shape: Shape) -> Array:
        """A contiguous array in another shape."""
        layout = self.layout.reshape(shape)
        assert layout is not None
        return Array(self.storage, layout)

    def around(self, dim: int) -> Array:
        """A contiguous array as (outer, length, inner), where `length` is the size of `dim`."""
        return Array(self.storage, _around(self.layout, dim))

    def overlaps(self, other: Array) -> bool:
        """Whether the two might share an element."""
        return self.storage is other.storage and self.layout.overlaps(other.layout)


@lru_cache(maxsize=CACHED_LAYOUTS)
def _around(layout: Layout, dim: int) -> Layout:
    shape = layout.shape
    result = layout.reshape((math.prod(shape[:dim]), math.prod(shape[dim : dim + 1]), math.prod(shape[dim + 1 :])))
    assert result is not None
    return result


def any_overlap(arrays: Sequence[Array]) -> bool:
    """Whether some two of the arrays might share an element."""
    if len({each.storage for each in arrays}) == len(arrays):
        return False
    ordered = sorted(arrays, key=lambda each: (id(each.storage), each.layout.offset))
    return any(itertools.starmap(Array.overlaps, itertools.pairwise(each for each in ordered if each.layout.numel)))
