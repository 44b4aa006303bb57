"""Sort: the stable order of each row. It has no gradient: a gather by its result has."""

from __future__ import annotations

import math

from gradpy._tensor import Tensor
from gradpy.backends.array import Array
from gradpy.backends.base import Backend
from gradpy.core import dtypes
from gradpy.core.errors import refuse_complex
from gradpy.core.layout import Layout, contiguous
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.copy import dense


def row_order(x: Tensor, descending: bool) -> Tensor:
    return bind(SORT, "argsort", backend_of(x), x, descending)


def _shape(x: Tensor, descending: bool) -> Layout:
    refuse_complex("sort", x.dtype)
    return contiguous(dtypes.int64, x._array.layout.shape)


def _forward(backend: Backend, out: Array, x: Tensor, descending: bool) -> None:
    shape = out.layout.shape
    rows = math.prod(shape[:-1]), math.prod(shape[-1:])
    backend.argsort(dense(x).reshaped(rows), descending, out.reshaped(rows))


SORT = Primitive("sort", shape=_shape, forward=_forward)
