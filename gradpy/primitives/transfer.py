"""Transfer: a copy on another device."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import wrap
from gradpy.backends.array import Array
from gradpy.backends.base import Backend
from gradpy.core.layout import Layout
from gradpy.primitives.bind import Primitive, bind
from gradpy.primitives.jvps import same
from gradpy.primitives.record import unchanged


def transferred(x: Tensor, backend: Backend) -> Tensor:
    return bind(TRANSFER, "to", backend, x)


def _shape(x: Tensor) -> Layout:
    return x._array.layout.fresh(x.dtype)


def _make(backend: Backend, layout: Layout, x: Tensor) -> Tensor:
    if layout.is_contiguous:
        return wrap(backend.receive(x._array))
    in_order = Array(x._array.storage, x._array.layout.permute(layout.memory_order()))
    return wrap(Array(backend.receive(in_order).storage, layout))


TRANSFER = Primitive("transfer", shape=_shape, make=_make, vjp=lambda result, x: [(x, unchanged)], jvp=same)
