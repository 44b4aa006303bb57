"""Tensors that depend on no other: unfilled memory, values from the host and back, and positions."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from functools import lru_cache
from typing import cast

import numpy as np

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import wrap
from gradpy.backends.array import Array, Storage, WriteCounter
from gradpy.backends.base import Backend
from gradpy.backends.batched import base_of
from gradpy.backends.cpu import CPU
from gradpy.core import dtypes, shapes
from gradpy.core.layout import Layout
from gradpy.core.shapes import Shape
from gradpy.engine import repeat
from gradpy.engine.transforms import current, live
from gradpy.primitives.bind import backend_of

CACHED_TABLES = 256


def empty(backend: Backend, layout: Layout) -> Tensor:
    """An unfilled tensor with a dense layout."""
    result = _made(backend.empty(layout))
    if live and current.tracer:
        current.tracer.allocated(result)
    return result


def upload(backend: Backend, values: np.ndarray) -> Tensor:
    return _made(backend.upload(values))


def _made(array: Array) -> Tensor:
    for level in current.levels if live else ():
        level.made.add(array.storage)
    return wrap(array)


def share(values: np.ndarray) -> Tensor:
    """A cpu tensor over the memory of `values`."""
    return wrap(CPU.share(values))


def over(x: Tensor, layout: Layout) -> Tensor:
    """A tensor over the storage of `x`. It has no history, and `backward` does not notice its writes."""
    result = wrap(Array(x._array.storage, layout))
    result._counter = WriteCounter()
    return result


def values_of(x: Tensor) -> np.ndarray:
    """Wait for the elements. On cpu they share the tensor's memory."""
    if live and current.tracer:
        return current.tracer.read(x)
    return backend_of(x).download(x._array)


def cells_of(values: Iterable[object]) -> list[np.ndarray]:
    """The memory of those that are cpu tensors, which must have one element each. It comes as vectors."""
    cells = []
    for each in values:
        if isinstance(each, Tensor) and (array := each._array).storage.backend is CPU:
            data = array.storage.data
            whole = data.size == data.ndim == 1 and data.dtype is array.layout.dtype._numpy
            cells.append(data if whole else CPU.download(array).reshape(1))
    return cells


def positions(backend: Backend, shape: shapes.Shape, strides: shapes.Shape, start: int = 0) -> Tensor:
    """An operand whose element `i` is `start + sum(i * strides)`. It takes no memory; only formulas read it."""
    return wrap(Array(Storage(base_of(backend), None), Layout(dtypes.position, shape, strides, start)))


def places_along(like: Tensor, shape: Shape, dim: int) -> Tensor:
    """An operand that holds each element's index along `dim`."""
    return positions(backend_of(like), shape, tuple(int(d == dim) for d in range(len(shape))))


def table(like: Tensor, make: Callable[..., np.ndarray], *sizes: Hashable) -> Tensor:
    """`make(*sizes)` on the device of `like`. It is uploaded once and shared, so it must never be written."""
    return _table(cast(Hashable, base_of(backend_of(like))), make, sizes)


@lru_cache(maxsize=CACHED_TABLES)
def _table(backend: Backend, make: Callable[..., np.ndarray], sizes: tuple[Hashable, ...]) -> Tensor:
    return constant(backend, make(*sizes))


def constant(backend: Backend, values: np.ndarray) -> Tensor:
    array = backend.upload(values)
    repeat.constants.add(array.storage)
    return wrap(array)
