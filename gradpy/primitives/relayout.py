"""Relayout: adds a tensor into zeroed memory through one layout, and reads that through another.

This is the gradient of any view, and its own gradient is the same with the layouts swapped.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import wrap
from gradpy.backends.array import Array
from gradpy.backends.base import COPY, Backend, Fold, Lookup
from gradpy.core import dtypes
from gradpy.core.layout import Layout, contiguous
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.jvps import linear
from gradpy.primitives.pairs import as_pairs, from_pairs
from gradpy.primitives.record import Rule


def relayout(x: Tensor, source: Layout, target: Layout) -> Tensor:
    if source.dtype.is_complex != target.dtype.is_complex:  # then addresses count real numbers
        real = relayout(as_pairs(x) if source.dtype.is_complex else x, source.as_real(), target.as_real())
        return from_pairs(real) if target.dtype.is_complex else real
    return bind(RELAYOUT, "as_strided", backend_of(x), x, source, target)


def _within(layout: Layout, other: Layout, dtype: dtypes.dtype) -> Layout:
    """`layout` in memory that starts where the first of the two does."""
    return Layout(dtype, layout.shape, layout.strides, max(layout.offset - other.offset, 0))


def _shape(x: Tensor, source: Layout, target: Layout) -> Layout:
    return _within(target, source, x.dtype)


def _make(backend: Backend, read: Layout, x: Tensor, source: Layout, target: Layout) -> Tensor:
    size = max(_within(source, target, read.dtype).end, read.end)
    return wrap(Array(backend.empty(contiguous(read.dtype, (size,))).storage, read))


def _forward(backend: Backend, out: Array, x: Tensor, source: Layout, target: Layout) -> None:
    dtype = out.layout.dtype
    written, size = _within(source, target, dtype), out.storage.nbytes // dtype.itemsize
    memory, overlaps = Array(out.storage, contiguous(dtype, (size,))), written.may_overlap
    if overlaps or written.numel < size:
        backend.pointwise(COPY, dtype, [memory], [dtypes.wrap_scalar(0, dtype)])
    if overlaps:
        _add_into(memory, written, x._array)
    else:
        backend.pointwise(COPY, dtype, [Array(out.storage, written)], [x._array])


def add_at(target: Array, lookup: Lookup, indices: Sequence[Array], values: Array, op: Fold = "sum") -> None:
    """An accumulating scatter. A narrow float takes a detour through float32, or each addition would round."""
    backend, layout = target.storage.backend, target.layout
    if not layout.dtype._narrow_float:
        return backend.scatter(target, lookup, indices, values, True, op)
    wide = layout.replace(dtype=layout.dtype._compute, offset=0)
    sums = Array(backend.empty(contiguous(wide.dtype, (wide.end,))).storage, wide)
    backend.pointwise(COPY, layout.dtype, [sums], [target])
    backend.scatter(sums, lookup, indices, values, True, op)
    backend.pointwise(COPY, wide.dtype, [target], [sums])


def _add_into(memory: Array, layout: Layout, values: Array) -> None:
    """Add `values` to flat memory through a layout that overlaps itself. A scatter walks the dimensions
    that its index spans in order, so the index spans only those along which elements can meet."""
    backend, meeting = memory.storage.backend, _meeting_dims(layout)
    shape = tuple(size if dim in meeting else 1 for dim, size in enumerate(layout.shape))
    apart = tuple(0 if dim in meeting else stride for dim, stride in enumerate(layout.strides))
    addresses = backend.empty(contiguous(dtypes.int32, shape))
    positions = Array(memory.storage, layout.replace(dtype=dtypes.position, shape=shape))
    backend.pointwise(COPY, dtypes.int32, [addresses], [positions])
    lookup = Lookup("view", Layout(layout.dtype, layout.shape, apart), ((memory.layout.numel, 1),), False)
    add_at(memory, lookup, [Array(addresses.storage, addresses.layout.expand(layout.shape))], values)


def _meeting_dims(layout: Layout) -> list[int]:
    """The dimensions in which two elements with one address may differ."""
    strides, reach = layout.strides, [(size - 1) * stride for size, stride in zip(layout.shape, layout.strides)]
    dims = [dim for dim in layout.memory_order() if layout.shape[dim] > 1]
    while strides[dims[0]] > sum(reach[dim] for dim in dims[1:]):  # one step clears all the others
        del dims[0]
    while 0 < reach[dims[-1]] < math.gcd(*(strides[dim] for dim in dims[:-1])):  # it fits between their steps
        del dims[-1]
    return dims


def _vjp(result: Tensor, x: Tensor, source: Layout, target: Layout) -> list[Rule]:
    return [(x, relayout, target, source)]


RELAYOUT = Primitive("relayout", shape=_shape, make=_make, forward=_forward, vjp=_vjp, jvp=linear(relayout))
