"""Memory on cpu that other processes see too. `multiprocessing` passes it on, and a plain pickle copies it."""

from __future__ import annotations

from multiprocessing.heap import Arena
from multiprocessing.reduction import ForkingPickler
from typing import Any

import numpy as np

from gradpy.backends.array import Array, Storage
from gradpy.backends.cpu import CPU
from gradpy.core.layout import Layout


class _Mapped(np.ndarray):
    """The elements of a storage, in a file that the system frees when the last process lets go."""

    arena: Arena

    @classmethod
    def of(cls, arena: Arena, dtype: np.dtype[Any], count: int) -> _Mapped:
        elements = np.frombuffer(arena.buffer, dtype, count).view(cls)
        elements.arena = arena
        return elements


def is_shared(storage: Storage) -> bool:
    return isinstance(storage.data, _Mapped)


def share(storage: Storage) -> None:
    """Move a cpu storage to shared memory, under all the tensors that use it."""
    if not is_shared(storage):
        elements = _Mapped.of(Arena(max(storage.nbytes, 1)), storage.data.dtype, storage.data.size)
        elements[...] = storage.data
        storage.data = elements


class SharedValues:
    """A tensor's part of shared memory, while it is pickled."""

    def __init__(self, array: Array) -> None:
        self.array = array

    def __reduce_ex__(self, protocol: Any) -> Any:
        return CPU.download(self.array).__reduce_ex__(protocol)

    def by_reference(self) -> tuple[Any, ...]:
        elements = self.array.storage.data
        return _attach, (elements.arena, elements.dtype, elements.size, self.array.layout)


def _attach(arena: Arena, dtype: np.dtype[Any], count: int, layout: Layout) -> Array:
    return Array(Storage(CPU, _Mapped.of(arena, dtype, count), count * dtype.itemsize), layout)


ForkingPickler.register(SharedValues, SharedValues.by_reference)
