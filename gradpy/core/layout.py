"""Layouts: how a tensor's elements map to addresses in its storage. Views are new layouts."""

from __future__ import annotations

import math
import weakref
from _weakref import _remove_dead_weakref  # type: ignore[attr-defined]
from collections.abc import Sequence
from functools import lru_cache, partial
from operator import index
from typing import Any

from gradpy.core import dtypes
from gradpy.core.shapes import Shape, replaced

CACHED_LAYOUTS = 1024  # a training step asks for the same few again and again


Fields = tuple[dtypes.dtype, Shape, Shape, int]


class Layout:
    """Element `i` is at `offset + sum(i * strides)`, counted in elements. A layout never changes.

    Equal layouts are one object. Every op looks up caches by its layouts, which then hash and compare by address.
    """

    __slots__ = ("__weakref__", "dtype", "fields", "is_contiguous", "numel", "offset", "shape", "strides")
    dtype: dtypes.dtype
    shape: Shape
    strides: Shape
    offset: int
    fields: Fields  # those four
    numel: int
    is_contiguous: bool

    def __new__(cls, dtype: dtypes.dtype, shape: Shape, strides: Shape, offset: int = 0) -> Layout:
        return _interned(dtype, shape, strides, offset)

    def __reduce__(self) -> tuple[Any, ...]:
        return Layout, self.fields

    def __repr__(self) -> str:
        return f"Layout{self.fields}"

    def replace(
        self,
        dtype: dtypes.dtype | None = None,
        shape: Shape | None = None,
        strides: Shape | None = None,
        offset: int | None = None,
    ) -> Layout:
        return _interned(
            dtype or self.dtype,
            self.shape if shape is None else shape,
            self.strides if strides is None else strides,
            self.offset if offset is None else offset,
        )

    @property
    def end(self) -> int:
        """One past the highest address."""
        if 0 in self.shape:
            return self.offset
        return self.offset + sum((size - 1) * stride for size, stride in zip(self.shape, self.strides)) + 1

    @property
    def is_dense(self) -> bool:
        """Whether some order of the dimensions is contiguous."""
        return self.is_contiguous or self.permute(self.memory_order()).is_contiguous

    @property
    def may_overlap(self) -> bool:
        """Whether two elements might share an address."""
        reach = 0
        for stride, size in sorted(zip(self.strides, self.shape)):
            if size > 1 and stride <= reach:
                return 0 not in self.shape
            reach += (size - 1) * stride
        return False

    @property
    def is_broadcast(self) -> bool:
        repeats = 0 in self.strides and any(n > 1 and s == 0 for n, s in zip(self.shape, self.strides))
        return repeats and 0 not in self.shape

    def overlaps(self, other: Layout) -> bool:
        """Whether the two might share an address."""
        ours, theirs = self.dtype.itemsize, other.dtype.itemsize
        return self.offset * ours < other.end * theirs and other.offset * theirs < self.end * ours

    def memory_order(self) -> list[int]:
        """The dimensions from the largest stride to the smallest."""
        return sorted(range(len(self.shape)), key=lambda dim: -self.strides[dim])

    @lru_cache(maxsize=CACHED_LAYOUTS)  # noqa: B019  # a layout is a small value
    def fresh(self, dtype: dtypes.dtype) -> Layout:
        """The layout for a copy, without gaps. A transposed tensor stays transposed, as in PyTorch."""
        if self.is_contiguous or self.is_broadcast:
            return contiguous(dtype, self.shape)
        order = self.memory_order()
        packed = contiguous(dtype, self.permute(order).shape).permute(inverse(order))
        return contiguous(dtype, self.shape) if packed.is_contiguous else packed

    def as_bits(self) -> Layout:
        """The same memory in a dtype whose elements can be moved without being converted."""
        return self.replace(dtype=dtypes.BITS[self.dtype.itemsize]) if self.dtype._narrow_float else self

    def as_real(self) -> Layout:
        """Complex numbers as a last dimension of two real ones. Other elements stay as they are."""
        if not self.dtype.is_complex:
            return self
        return Layout(self.dtype.to_real(), (*self.shape, 2), (*[2 * s for s in self.strides], 1), 2 * self.offset)

    def as_complex(self) -> Layout | None:
        """The reverse, or None unless the last dimension holds such pairs."""
        steps = [stride for size, stride in zip(self.shape[:-1], self.strides) if size > 1]
        if self.shape[-1:] != (2,) or self.strides[-1] != 1 or any(each % 2 for each in (*steps, self.offset)):
            return None
        halves = tuple([stride // 2 for stride in self.strides[:-1]])
        return Layout(self.dtype.to_complex(), self.shape[:-1], halves, self.offset // 2)

    def permute(self, dims: Sequence[int]) -> Layout:
        """These dimensions in this order. Any left out stay at index 0."""
        return self._permuted(*dims)

    @lru_cache(maxsize=CACHED_LAYOUTS)  # noqa: B019  # a layout is a small value
    def _permuted(self, *dims: int) -> Layout:
        shape, strides = self.shape, self.strides
        return Layout(self.dtype, tuple([shape[d] for d in dims]), tuple([strides[d] for d in dims]), self.offset)

    @lru_cache(maxsize=CACHED_LAYOUTS)  # noqa: B019  # a layout is a small value
    def slice(self, dim: int, start: int, length: int, step: int = 1) -> Layout:
        stride = self.strides[dim]
        shape, strides = replaced(self.shape, dim, length), replaced(self.strides, dim, stride * step)
        return Layout(self.dtype, shape, strides, self.offset + start * stride)

    def select(self, dim: int, index: int) -> Layout:
        offset = self.offset + index * self.strides[dim]
        return Layout(self.dtype, replaced(self.shape, dim), replaced(self.strides, dim), offset)

    @lru_cache(maxsize=CACHED_LAYOUTS)  # noqa: B019  # a layout is a small value
    def unsqueeze(self, dim: int) -> Layout:
        shape, strides = self.shape, self.strides
        stride = shape[dim] * strides[dim] if dim < len(shape) else 1
        return self.replace(shape=(*shape[:dim], 1, *shape[dim:]), strides=(*strides[:dim], stride, *strides[dim:]))

    @lru_cache(maxsize=CACHED_LAYOUTS)  # noqa: B019  # a layout is a small value
    def expand(self, shape: Shape) -> Layout:
        if shape == self.shape:
            return self
        added = len(shape) - len(self.shape)
        kept = (s if old == new else 0 for old, new, s in zip(self.shape, shape[added:], self.strides))
        return Layout(self.dtype, shape, (0,) * added + tuple(kept), self.offset)

    @lru_cache(maxsize=CACHED_LAYOUTS)  # noqa: B019  # a layout is a small value
    def reshape(self, shape: Shape) -> Layout | None:
        """The same elements in another shape, or None if no strides can describe that."""
        if self.is_contiguous:
            return Layout(self.dtype, shape, contiguous(self.dtype, shape).strides, self.offset)
        sizes, (steps,) = collapse(self.shape, [self.strides])
        runs = list(zip(sizes, steps))
        left, stride = 1, 1
        strides = []
        for size in reversed(shape):  # each new dimension must lie inside one evenly spaced run
            if left == 1 and size > 1:
                left, stride = runs.pop()
            if left % size:
                return None
            strides.append(stride)
            left, stride = left // size, stride * size
        return Layout(self.dtype, shape, tuple(reversed(strides)), self.offset)


_alive: dict[Fields, weakref.ref[Layout]] = {}


@lru_cache(maxsize=2 * CACHED_LAYOUTS)
def _interned(dtype: dtypes.dtype, shape: Shape, strides: Shape, offset: int) -> Layout:
    new = object.__new__(Layout)
    new.fields = fields = dtype, tuple(map(index, shape)), tuple(map(index, strides)), index(offset)
    new.dtype, new.shape, new.strides, new.offset = fields
    new.numel = math.prod(new.shape)
    new.is_contiguous = not new.numel or _is_row_major(new.shape, new.strides)
    # A `WeakValueDictionary` in effect. Threads would race in that one's Python code, and a Ctrl-C that arrived in its
    # callback would be lost, so this callback is all C: advancing the `map` removes the entry.
    ours = weakref.ref(new, partial(next, map(_remove_dead_weakref, (_alive,), (fields,))))
    while (layout := _alive.setdefault(fields, ours)()) is None:  # the collector has yet to call an old one's callback
        _remove_dead_weakref(_alive, fields)
    return layout


def _is_row_major(shape: Shape, strides: Shape) -> bool:
    expected = 1
    for size, stride in zip(shape[::-1], strides[::-1]):
        if size != 1 and stride != expected:
            return False
        expected *= size
    return True


def inverse(order: Sequence[int]) -> list[int]:
    """The order of dimensions that undoes this one."""
    return sorted(range(len(order)), key=order.__getitem__)


@lru_cache(maxsize=CACHED_LAYOUTS)
def contiguous(dtype: dtypes.dtype, shape: Shape) -> Layout:
    """The row-major layout of `shape`."""
    strides, stride = [], 1
    for size in reversed(shape):
        strides.append(stride)
        stride *= max(size, 1)
    return Layout(dtype, tuple(shape), tuple(reversed(strides)))


def collapse(shape: Shape, strides: Sequence[Shape]) -> tuple[Shape, list[Shape]]:
    """Merge the neighbouring dimensions that every operand walks as one. The result has rank 1 or more."""
    sizes: list[int] = []
    merged: list[Shape] = []  # for each dimension kept, every operand's stride
    for dim, size in enumerate(shape):
        if size == 1:
            continue
        here = tuple(each[dim] for each in strides)
        if merged and all(outer == inner * size for outer, inner in zip(merged[-1], here)):
            sizes[-1] *= size
            merged[-1] = here
        else:
            sizes.append(size)
            merged.append(here)
    if not sizes:
        return (1,), [(0,)] * len(strides)
    return tuple(sizes), list(zip(*merged))
