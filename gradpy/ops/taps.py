"""Weighted sums of nearby elements along one dimension: the work of resizing, average pooling and folding.

The weights are a sparse matrix that depends only on sizes, so it is built on the host, once. The gradient
applies its transpose in the same way. Both directions only gather, so every element gets its own thread.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import cache, cached_property, lru_cache
from typing import cast

import numpy as np

from gradpy.backends.base import Backend
from gradpy.core import dtypes, shapes
from gradpy.engine import repeat
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import Formula
from gradpy.ops.base import Tensor, backend_of, wrap
from gradpy.ops.elementwise import apply
from gradpy.ops.lookup import Selection, take
from gradpy.ops.record import record

CACHED_TABLES = 256
_FUSED = 4  # the most taps that one kernel adds up; each takes two bindings


def table(like: Tensor, make: Callable[..., np.ndarray], *sizes: Hashable) -> Tensor:
    """`make(*sizes)` on the device of `like`. It is uploaded once and shared, so it must never be written."""
    return _table(cast(Hashable, backend_of(like)), make, sizes)


@lru_cache(maxsize=CACHED_TABLES)
def _table(backend: Backend, make: Callable[..., np.ndarray], sizes: tuple[Hashable, ...]) -> Tensor:
    return _constant(backend, make(*sizes))


def _constant(backend: Backend, values: np.ndarray) -> Tensor:
    array = backend.upload(values)
    repeat.constants.add(array.storage)
    return wrap(array)


class Taps:
    """Element `i` of a result is `sum(weights[i] * x[places[i]])`, for an `x` of `length` elements.

    Places outside `x` count as zeros. `weights` broadcasts to `places`.
    """

    def __init__(self, length: int, places: np.ndarray, weights: np.ndarray | float = 1.0) -> None:
        self.length, self.places = length, places.clip(0, length - 1)
        self.weights = np.where(self.places == places, weights, 0)
        self._uploaded: dict[tuple[Backend, dtypes.dtype], tuple[Tensor, Tensor]] = {}

    @cached_property
    def transposed(self) -> Taps:
        """For each element of `x`, the results that it went into."""
        results, taps = self.weights.nonzero()
        order = self.places[results, taps].argsort(kind="stable")
        results, taps = results[order], taps[order]
        sources = self.places[results, taps]
        slots = np.arange(len(sources)) - np.searchsorted(sources, sources)
        places = np.zeros((self.length, slots.max(initial=0) + 1), np.int64)
        weights = np.zeros(places.shape)
        places[sources, slots], weights[sources, slots] = results, self.weights[results, taps]
        return Taps(len(self.places), places, weights)

    @cached_property
    def only_picks(self) -> bool:
        """Whether each result is a copy of one element."""
        return self.places.shape[1] == 1 and bool((self.weights == 1).all())

    def tables(self, backend: Backend, dtype: dtypes.dtype) -> tuple[Tensor, Tensor]:
        """The places and the weights on a device, with a row for each tap."""
        if (backend, dtype) not in self._uploaded:
            places, weights = self.places.T.astype(np.int32), self.weights.T.astype(dtype.name)
            self._uploaded[backend, dtype] = _constant(backend, places), _constant(backend, weights)
        return self._uploaded[backend, dtype]


@cache
def _weighted_sum(count: int) -> Formula:
    """Takes `count` values, then their weights."""

    def total(*args: Expr) -> Expr:
        # An unused tap must not turn the infinity that it happens to point at into NaN.
        first, *rest = (s.where(weight, value * weight, 0) for value, weight in zip(args[:count], args[count:]))
        return sum(rest, first)

    return Formula("weighted_sum", total, 2 * count)


def blend(x: Tensor, dim: int, taps: Taps) -> Tensor:
    """Apply `taps` along a dimension."""
    dim, (size, count) = dim % x.ndim, taps.places.shape
    shape = shapes.replaced(tuple(x.shape), dim, size)
    follows = tuple(None if d == dim else d for d in range(x.ndim))
    places, weights = (
        each.view(count, size, *[1] * (x.ndim - dim - 1)) for each in taps.tables(backend_of(x), x.dtype)
    )
    if taps.only_picks:
        result = take(x.detach(), Selection("blend", shape, follows, (dim,)), places[0])
    else:
        stacked = (count, *[1] * dim, *places.shape[1:])
        picked = take(x.detach(), Selection("blend", (count, *shape), (None, *follows), (dim,)), places.view(stacked))
        if count <= _FUSED:
            result = apply(_weighted_sum(count), *picked.unbind(), *weights.unbind())
        else:
            result = apply(_weighted_sum(1), picked, weights.view(stacked)).sum(0)
    return record("blend", result, (x, lambda grad: blend(grad, dim, taps.transposed)))
