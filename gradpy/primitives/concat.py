"""Concat: tensors joined along a dimension, which is an old one or a new one."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from gradpy._tensor import Tensor
from gradpy.backends.array import Array
from gradpy.backends.base import COPY, Backend, Lookup
from gradpy.core import dtypes, shapes
from gradpy.core.layout import Layout, contiguous
from gradpy.primitives import placement
from gradpy.primitives.bind import Primitive, bind
from gradpy.primitives.jvps import TangentOf, or_zeros
from gradpy.primitives.record import Rule

_WORTH_A_GATHER = 4  # parts whose launches cost more than an upload of their offsets and one launch


def joined(op: str, parts: Sequence[Tensor], dim: int, new: bool) -> Tensor:
    dtype = common_dtype(parts)
    backend = placement.meeting_place(op, parts, dtype)
    return bind(CONCAT, op, backend, dim, new, dtype, *[placement.move(each, backend) for each in parts])


def common_dtype(tensors: Sequence[Tensor]) -> dtypes.dtype:
    return functools.reduce(dtypes.promote_types, {each._array.layout.dtype for each in tensors})


def _spans(parts: Sequence[Tensor], dim: int) -> Iterator[tuple[int, int]]:
    """The start and the length of each part."""
    sizes = [each._array.layout.shape[dim] for each in parts]
    return zip(itertools.accumulate(sizes, initial=0), sizes)


def _shape(dim: int, new: bool, dtype: dtypes.dtype, *parts: Tensor) -> Layout:
    shape = parts[0]._array.layout.shape
    if new:
        return contiguous(dtype, (*shape[:dim], len(parts), *shape[dim:]))
    return contiguous(dtype, shapes.replaced(shape, dim, sum(each._array.layout.shape[dim] for each in parts)))


def _forward(backend: Backend, out: Array, dim: int, new: bool, dtype: dtypes.dtype, *parts: Tensor) -> None:
    if len(parts) >= _WORTH_A_GATHER and parts[0].is_cuda and _are_slices(parts, dtype):
        return _gather_slices([each._array for each in parts], dim, out)
    if backend.fused:
        arrays = [each._array for each in parts]
        if new:
            arrays = [Array(each.storage, each.layout.unsqueeze(dim)) for each in arrays]
        return backend.fused.concat(arrays, dim, out)
    if new:
        places = [out.layout.select(dim, i) for i in range(len(parts))]
    else:
        places = [out.layout.slice(dim, *span) for span in _spans(parts, dim)]
    for each, place in zip(parts, places):
        backend.pointwise(COPY, each._array.layout.dtype, [Array(out.storage, place)], [each._array])


def _are_slices(tensors: Sequence[Tensor], dtype: dtypes.dtype) -> bool:
    """Whether the tensors differ only in where they start in one storage, as a data set's samples do."""
    storage, first = tensors[0]._array.storage, tensors[0]._array.layout
    alike = (dtype, first.shape, first.strides)
    return first.numel > 0 and all(x._array.storage is storage and x._array.layout.fields[:3] == alike for x in tensors)


def _gather_slices(slices: list[Array], dim: int, out: Array) -> None:
    """Stack such slices with one launch."""
    storage, (dtype, shape, strides, _) = slices[0].storage, slices[0].layout.fields
    offsets = [each.layout.offset for each in slices]
    start, last = min(offsets), max(offsets)
    step = math.gcd(*(each - start for each in offsets)) or 1  # shows the kernel how wide its loads may be
    index = storage.backend.upload(((np.array(offsets) - start) // step).astype(np.int32))
    stacked = (*shape[:dim], len(slices), *shape[dim:])
    memory = Layout(dtype, (Layout(dtype, shape, strides, last).end - start,), (1,), start)
    walk = Layout(dtype, stacked, (*strides[:dim], 0, *strides[dim:]))
    along_dim = Layout(dtypes.int32, stacked, tuple(int(d == dim) for d in range(len(stacked))))
    lookup = Lookup("stack", walk, (((last - start) // step + 1, step),), False)
    storage.backend.gather(Array(storage, memory), lookup, [Array(index.storage, along_dim)], out.reshaped(stacked))


def _vjp(result: Tensor, dim: int, new: bool, dtype: dtypes.dtype, *parts: Tensor) -> list[Rule]:
    if new:
        return [(each, Tensor.select, dim, i) for i, each in enumerate(parts)]
    return [(each, Tensor.narrow, dim, *span) for each, span in zip(parts, _spans(parts, dim))]


def _jvp(result: Tensor, tangent_of: TangentOf, dim: int, new: bool, dtype: dtypes.dtype, *parts: Tensor) -> Tensor:
    return joined("cat", [or_zeros(tangent_of(each), each) for each in parts], dim, new)


CONCAT = Primitive("concat", shape=_shape, forward=_forward, vjp=_vjp, jvp=_jvp)
