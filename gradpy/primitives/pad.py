"""Pad: grows the last dimensions with a constant, or with their own elements."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from gradpy._tensor import Tensor
from gradpy.backends.array import Array
from gradpy.backends.base import Backend
from gradpy.core import dtypes
from gradpy.core.layout import Layout, contiguous
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.copy import dense
from gradpy.primitives.gather_scatter import Selection, gathered
from gradpy.primitives.jvps import linear
from gradpy.primitives.memory import CACHED_TABLES, table
from gradpy.primitives.record import Rule
from gradpy.primitives.resample import SparseRows, resample_last

Amounts = Sequence[tuple[int, int]]  # (before, after) for each of the last dimensions, in their order

NUMPY_MODES: dict[str, Any] = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def padded(x: Tensor, amounts: Amounts, how: str = "constant", value: float = 0) -> Tensor:
    return bind(PAD, "pad", backend_of(x), x, amounts, how, value)


def _shape(x: Tensor, amounts: Amounts, *rest: object) -> Layout:
    kept = x.ndim - len(amounts)
    return contiguous(x.dtype, (*x.shape[:kept], *(size + sum(pair) for size, pair in zip(x.shape[kept:], amounts))))


def _fits(backend: Backend, x: Tensor, amounts: Amounts, *rest: object) -> bool:
    if not (backend.fused and amounts and x.numel() and x.is_floating_point()):
        return False
    return backend.fused.can_bind(x._array.layout, _shape(x, amounts))


def _forward(backend: Any, out: Array, x: Tensor, amounts: Amounts, how: str, value: float) -> None:
    backend.fused.pad(dense(x), tuple(pair[0] for pair in amounts), how, dtypes.fill_value(value, x.dtype), out)


def _composed(x: Tensor, amounts: Amounts, how: str, value: float) -> Tensor:
    kept, shape = x.ndim - len(amounts), _shape(x, amounts).shape
    if how == "constant":
        result = x.new_full(shape, value)
        _inside(result, amounts).copy_(x)
        return result
    selection = Selection("pad", shape, (*range(kept), *[None] * len(amounts)), tuple(range(kept, x.ndim)))
    sources = [table(x, _sources, size, pair, how) for size, pair in zip(x.shape[kept:], amounts)]
    return gathered(x, selection, *[each.view(-1, *[1] * (len(sources) - 1 - i)) for i, each in enumerate(sources)])


def _inside(x: Tensor, amounts: Amounts) -> Tensor:
    sizes = x.shape[x.ndim - len(amounts) :]
    return x[(..., *(slice(before, size - after) for size, (before, after) in zip(sizes, amounts)))]


def _sources(size: int, pair: tuple[int, int], how: str) -> np.ndarray:
    """For each element of a padded dimension, the one that it copies."""
    return np.pad(np.arange(size, dtype=np.int32), pair, NUMPY_MODES[how])


def _matrices(x: Tensor, sizes: Sequence[int], amounts: Amounts, how: str) -> list[SparseRows | None]:
    """The padding of each dimension as a resampling, whose transpose is its gradient, if that has a kernel for `x`."""
    if not (backend_of(x).fused and x.is_floating_point() and any(map(any, amounts))):
        return []
    return [_matrix(size, pair, how) if any(pair) else None for size, pair in zip(sizes, amounts)]


@lru_cache(maxsize=CACHED_TABLES)
def _matrix(size: int, pair: tuple[int, int], how: str) -> SparseRows:
    return SparseRows(size, _sources(size, pair, how)[:, None])


def _vjp(result: Tensor, x: Tensor, amounts: Amounts, how: str, value: float) -> list[Rule]:
    return [(x, _inside, amounts) if how == "constant" else (x, _folded, amounts, how)]


def _folded(grad: Tensor, amounts: Amounts, how: str) -> Tensor:
    """Add the borders onto the elements that they copied."""
    sizes = [size - sum(pair) for size, pair in zip(grad.shape[grad.ndim - len(amounts) :], amounts)]
    # A resampling would give every element as many taps as a replicated edge has copies.
    if (how != "replicate" or max(map(max, amounts)) < 4) and (matrices := _matrices(grad, sizes, amounts, how)):
        return resample_last(grad, *(each and each.transposed for each in matrices))
    if any(map(any, amounts)):
        grad = grad.clone()
    for dim, (before, after) in enumerate(amounts, -len(amounts)):
        size = grad.shape[dim] - before - after
        inside, source = grad.narrow(dim, before, size), table(grad, _sources, size, (before, after), how)
        for start, length in (0, before), (before + size, after):
            if length:
                inside.index_add_(dim, source.narrow(0, start, length), grad.narrow(dim, start, length))
        grad = inside
    return grad


PAD = Primitive(
    "pad",
    shape=_shape,
    forward=_forward,
    vjp=_vjp,
    jvp=linear(lambda x, amounts, how, value: padded(x, amounts, how)),
    fallback=_composed,
    fits=_fits,
    always_vjp=True,
)
