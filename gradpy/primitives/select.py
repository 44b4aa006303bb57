"""Select: positions by their place in the stable order of a row, without sorting the row. It has no gradient."""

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
from gradpy.primitives.sort import row_order

_SHORT = 64  # a row that is quick to sort
_FEW = 8  # elements that are quicker still to pick from it
_LEAST_ELEMENTS = 2**14


def selects(x: Tensor, k: int | None = None) -> bool:
    """Whether selecting the first `k`, or else one by its rank, beats sorting, which has the smaller kernel."""
    if backend_of(x).fused is None or x.numel() < _LEAST_ELEMENTS:
        return False
    length = x.shape[-1]
    return length > _SHORT if k is None else 0 < k <= length // 2 and (length > _SHORT or k <= _FEW)


def first_in_order(x: Tensor, k: int, descending: bool) -> Tensor:
    """The first `k` indices of those that sort each row."""
    if not selects(x, k):
        return row_order(x, descending)[..., :k]
    chosen: Tensor = bind(SELECT, "topk", backend_of(x), x, descending, None, k)
    return chosen.gather(-1, row_order(x.gather(-1, chosen), descending))


def at_rank(x: Tensor, rank: Tensor | int) -> Tensor:
    """The index that a rising sort puts at `rank` in each row. A tensor of ranks has the result's shape."""
    if not selects(x):
        order = row_order(x, False)
        return order.gather(-1, rank) if isinstance(rank, Tensor) else order[..., rank : rank + 1]
    ranks = rank if isinstance(rank, Tensor) else x.new_full((*x.shape[:-1], 1), rank, dtype=dtypes.int64)
    return bind(SELECT, "kthvalue", backend_of(x), x, False, ranks, 1)


def _shape(x: Tensor, descending: bool, ranks: Tensor | None, k: int) -> Layout:
    refuse_complex("sort", x.dtype)
    return contiguous(dtypes.int64, (*x._array.layout.shape[:-1], k))


def _forward(backend: Backend, out: Array, x: Tensor, descending: bool, ranks: Tensor | None, k: int) -> None:
    assert backend.fused
    rows = math.prod(x.shape[:-1])
    wanted = None if ranks is None else dense(ranks)
    backend.fused.select(dense(x).reshaped((rows, x.shape[-1])), descending, wanted, out.reshaped((rows, k)))


SELECT = Primitive("select", shape=_shape, forward=_forward)
