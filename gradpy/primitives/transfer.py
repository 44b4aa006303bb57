"""Transfer: a contiguous copy on another device."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import wrap
from gradpy.backends.base import Backend
from gradpy.core.layout import Layout, contiguous
from gradpy.primitives.bind import Primitive, bind
from gradpy.primitives.record import unchanged


def transferred(x: Tensor, backend: Backend) -> Tensor:
    return bind(TRANSFER, "to", backend, x)


def _shape(x: Tensor) -> Layout:
    return contiguous(x.dtype, x._array.layout.shape)


def _make(backend: Backend, layout: Layout, x: Tensor) -> Tensor:
    return wrap(backend.receive(x._array))


TRANSFER = Primitive("transfer", shape=_shape, make=_make, vjp=lambda result, x: [(x, unchanged)])
