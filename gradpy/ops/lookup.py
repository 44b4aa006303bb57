"""Reading and writing the elements that index tensors pick. Every indexing op is built on these two."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from gradpy.backends.array import Array
from gradpy.backends.base import BadIndexError, Lookup
from gradpy.core.layout import Layout
from gradpy.core.shapes import Shape
from gradpy.ops import aliasing, placement
from gradpy.ops.base import Tensor, allocate, backend_of
from gradpy.ops.record import record, unchanged


class Selection(NamedTuple):
    """Which elements of a tensor an op picks, given index tensors that broadcast to `shape`."""

    op: str
    shape: Shape  # of the picked elements
    follows: tuple[int | None, ...]  # for each dimension of those, the tensor's dimension that it runs along
    indexed: Shape  # the tensor's dimension for each index tensor
    wrap: bool = False  # whether negative indices count from the end
    distinct: bool = False  # whether no element is picked twice, so that a gradient needs no ordered sums

    def lookup(self, layout: Layout) -> Lookup:
        strides = tuple(0 if dim is None else layout.strides[dim] for dim in self.follows)
        axes = tuple((layout.shape[dim], layout.strides[dim]) for dim in self.indexed)
        if 0 not in self.shape and any(size == 0 for size, _ in axes):
            raise BadIndexError(f"{self.op}: cannot index into a dimension with size 0")
        return Lookup(self.op, Layout(layout.dtype, self.shape, strides), axes, self.wrap)


def _broadcast(tensor: Tensor, shape: Shape) -> Array:
    return Array(tensor._array.storage, tensor._array.layout.expand(shape))


def take(x: Tensor, selection: Selection, *indices: Tensor) -> Tensor:
    """Copy the picked elements."""
    backend = backend_of(x)
    indices = tuple(placement.move(each, backend) for each in indices)
    result = allocate(backend, x.dtype, selection.shape)
    arrays = [_broadcast(each, selection.shape) for each in indices]
    backend.gather(x._array, selection.lookup(x._array.layout), arrays, result._array)
    return record(selection.op, result, (x, _untake, selection, x._array.layout.shape, *indices))


def _untake(grad: Tensor, selection: Selection, shape: Shape, *indices: Tensor) -> Tensor:
    return put_(grad.new_zeros(shape), selection, indices, grad, accumulate=not selection.distinct)


def put_(x: Tensor, selection: Selection, indices: Sequence[Tensor], values: Tensor, accumulate: bool) -> Tensor:
    """Write or add `values`, which have the dtype of `x` and broadcast, to the picked elements."""
    backend = backend_of(x)
    aliasing.check_writable(selection.op, x, values)
    inputs = [placement.convert(each, backend, each.dtype) for each in (values, *indices)]
    values, *indices = (each.clone() if each._array.storage is x._array.storage else each for each in inputs)
    arrays = [_broadcast(each, selection.shape) for each in indices]
    backend.scatter(
        x._array, selection.lookup(x._array.layout), arrays, _broadcast(values, selection.shape), accumulate
    )
    kept = (x, unchanged) if accumulate else (x, _unpicked, selection, *indices)
    return aliasing.record_write(selection.op, x, kept, (values, take, selection, *indices))


def _unpicked(grad: Tensor, selection: Selection, *indices: Tensor) -> Tensor:
    return put_(grad.clone(), selection, indices, grad.new_zeros(()), accumulate=False)
