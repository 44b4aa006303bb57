"""Copy: a tensor or a number, broadcast and converted to another layout on the same device."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy.backends.array import Array
from gradpy.backends.base import COPY, Backend
from gradpy.core import dtypes
from gradpy.core.layout import Layout, contiguous
from gradpy.primitives.bind import Primitive, bind
from gradpy.primitives.inplace import bind_
from gradpy.primitives.jvps import same
from gradpy.primitives.record import Rule, unchanged


def copied(op: str, x: Tensor, layout: Layout) -> Tensor:
    return bind(COPYING, op, x._array.storage.backend, x, layout)


def filled(backend: Backend, layout: Layout, value: dtypes.Scalar) -> Tensor:
    return bind(COPYING, "fill", backend, value, layout)


def copy_into(op: str, target: Tensor, source: Tensor | dtypes.Scalar) -> Tensor:
    return bind_(COPYING, op, target, source, target._array.layout)


def dense(x: Tensor) -> Array:
    """The elements of `x` in row-major order, for a kernel that needs them so."""
    array = x._array
    if array.layout.is_contiguous:
        return array
    result = array.storage.backend.empty(contiguous(array.layout.dtype, array.layout.shape))
    _forward(array.storage.backend, result, x, result.layout)
    return result


def _forward(backend: Backend, out: Array, source: Tensor | dtypes.Scalar, layout: Layout) -> None:
    if isinstance(source, Tensor):
        dtype = source._array.layout.dtype
        if dtype is dtypes.uint64 and layout.dtype._inexact:  # on loading, while it is known to be unsigned
            dtype = layout.dtype._compute
        backend.pointwise(COPY, dtype, [out], [source._array])
    else:
        backend.pointwise(COPY, layout.dtype, [out], [dtypes.wrap_scalar(source, layout.dtype)])


def _vjp(result: Tensor, source: Tensor | dtypes.Scalar, layout: Layout) -> list[Rule]:
    return [(source, unchanged)]


COPYING = Primitive("copy", shape=lambda source, layout: layout, forward=_forward, vjp=_vjp, jvp=same)
