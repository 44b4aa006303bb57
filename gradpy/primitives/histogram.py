"""Histogram: how often each integer occurs in a vector."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy.backends.array import Array
from gradpy.backends.base import Backend
from gradpy.core import dtypes
from gradpy.core.layout import Layout, contiguous
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.copy import dense


def counted(x: Tensor, size: int) -> Tensor:
    """The count of each integer below `size`. There must be no others."""
    return bind(HISTOGRAM, "bincount", backend_of(x), x, size)


def _shape(x: Tensor, size: int) -> Layout:
    return contiguous(dtypes.int64, (size,))


def _fits(backend: Backend, x: Tensor, size: int) -> bool:
    return backend.fused is not None and size <= backend.fused.max_bins and len(x) > 0


def _forward(backend: Backend, out: Array, x: Tensor, size: int) -> None:
    assert backend.fused
    backend.fused.histogram(dense(x), out)


def _fallback(x: Tensor, size: int) -> Tensor:
    return x.new_zeros(size, dtype=dtypes.int64).scatter_(0, x, 1, reduce="add")


HISTOGRAM = Primitive("histogram", shape=_shape, forward=_forward, fallback=_fallback, fits=_fits)
