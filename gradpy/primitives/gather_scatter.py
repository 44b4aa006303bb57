"""Gather and scatter: reading and writing the elements that index tensors pick. Each is the other's gradient."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from gradpy._tensor import Tensor
from gradpy.backends.array import Array
from gradpy.backends.base import COPY, Backend, BadIndexError, Fold, Lookup
from gradpy.core.errors import refuse_complex
from gradpy.core.layout import Layout, contiguous
from gradpy.core.shapes import Shape
from gradpy.primitives import placement
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.inplace import bind_
from gradpy.primitives.jvps import TangentOf, linear, or_zeros
from gradpy.primitives.record import Rule, unchanged
from gradpy.primitives.relayout import add_at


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


def gathered(x: Tensor, selection: Selection, *indices: Tensor) -> Tensor:
    """Copy the picked elements."""
    backend = backend_of(x)
    return bind(GATHER, selection.op, backend, x, selection, *[placement.move(each, backend) for each in indices])


def _gather_shape(x: Tensor, selection: Selection, *indices: Tensor) -> Layout:
    return contiguous(x._array.layout.dtype, selection.shape)


def _gather(backend: Backend, out: Array, x: Tensor, selection: Selection, *indices: Tensor) -> None:
    arrays = [_broadcast(each, selection.shape) for each in indices]
    backend.gather(x._array, selection.lookup(x._array.layout), arrays, out)


def _gather_vjp(result: Tensor, x: Tensor, selection: Selection, *indices: Tensor) -> list[Rule]:
    return [(x, _into_zeros, selection, x._array.layout.shape, *indices)]


def _into_zeros(grad: Tensor, selection: Selection, shape: Shape, *indices: Tensor) -> Tensor:
    return scatter_into(grad.new_zeros(shape), selection, indices, grad, accumulate=not selection.distinct)


GATHER = Primitive("gather", shape=_gather_shape, forward=_gather, vjp=_gather_vjp, jvp=linear(gathered))


def scatter_into(
    x: Tensor, selection: Selection, indices: Sequence[Tensor], values: Tensor, accumulate: bool
) -> Tensor:
    """Write or add `values`, which broadcast, to the picked elements."""
    inputs = [placement.convert(each, backend_of(x), each.dtype) for each in (values.to(x.dtype), *indices)]
    apart = [each.clone() if each._array.storage is x._array.storage else each for each in inputs]
    return bind_(SCATTER, selection.op, x, x, selection, accumulate, *apart)


def _scatter(backend: Backend, out: Array, x: Tensor, selection: Selection, accumulate: bool, *rest: Tensor) -> None:
    values, *indices = (_broadcast(each, selection.shape) for each in rest)
    if accumulate:
        add_at(out, selection.lookup(out.layout), indices, values)
    else:
        backend.scatter(out, selection.lookup(out.layout), indices, values, False)


def _scatter_vjp(
    result: Tensor, x: Tensor, selection: Selection, accumulate: bool, values: Tensor, *indices: Tensor
) -> list[Rule]:
    kept = (x, unchanged) if accumulate else (x, _unpicked, selection, *indices)
    return [kept, (values, gathered, selection, *indices)]


def _unpicked(grad: Tensor, selection: Selection, *indices: Tensor) -> Tensor:
    return scatter_into(grad.clone(), selection, indices, grad.new_zeros(()), accumulate=False)


def _scatter_jvp(
    result: Tensor,
    tangent_of: TangentOf,
    x: Tensor,
    selection: Selection,
    accumulate: bool,
    values: Tensor,
    *indices: Tensor,
) -> Tensor:
    old, new = (or_zeros(tangent_of(each), each) for each in (x, values))
    return scatter_into(old.clone(), selection, indices, new, accumulate)


SCATTER = Primitive(
    "scatter", shape=lambda x, *rest: x._array.layout, forward=_scatter, vjp=_scatter_vjp, jvp=_scatter_jvp
)


def extremes_at(op: Fold, x: Tensor, selection: Selection, index: Tensor, values: Tensor) -> Tensor:
    """A copy of `x` in which each picked element is the extreme of itself and its values. It has no gradient."""
    refuse_complex(f"{selection.op} by {op}", x.dtype)
    return bind(EXTREMES_AT, selection.op, backend_of(x), x, op, selection, index, values)


def _extremes_at(
    backend: Backend, out: Array, x: Tensor, op: Fold, selection: Selection, index: Tensor, values: Tensor
) -> None:
    backend.pointwise(COPY, out.layout.dtype, [out], [x._array])
    indices = [_broadcast(index, selection.shape)]
    add_at(out, selection.lookup(out.layout), indices, _broadcast(values, selection.shape), op)


EXTREMES_AT = Primitive("scatter", shape=lambda x, *rest: contiguous(x.dtype, tuple(x.shape)), forward=_extremes_at)
