"""Resample: weighted sums of nearby elements along a dimension. Resizing, average pooling and folding run on it.

The weights are a sparse matrix that depends only on sizes, so it is built on the host, once. The gradient
applies its transpose in the same way. Both directions only gather, so every element gets its own thread.
"""

from __future__ import annotations

from functools import cache, cached_property
from typing import Any

import numpy as np

from gradpy._tensor import Tensor
from gradpy.backends.array import Array
from gradpy.backends.base import Backend, Blend
from gradpy.backends.batched import base_of
from gradpy.core import dtypes, shapes
from gradpy.core.layout import Layout, contiguous
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import Formula
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.copy import dense
from gradpy.primitives.gather_scatter import Selection, gathered
from gradpy.primitives.jvps import linear
from gradpy.primitives.memory import constant
from gradpy.primitives.pointwise import apply, apply_to
from gradpy.primitives.record import Rule

_FUSED = 4  # the most terms that one formula adds up; each takes two bindings


class SparseRows:
    """Element `i` of a result is `sum(weights[i] * x[places[i]])`, for an `x` of `length` elements.

    Places outside `x` count as zeros. `weights` broadcasts to `places`.
    """

    def __init__(self, length: int, places: np.ndarray, weights: np.ndarray | float = 1.0) -> None:
        self.length, self.places = length, places.clip(0, length - 1)
        self.weights = np.where(self.places == places, weights, 0)
        self._uploaded: dict[tuple[Backend, dtypes.dtype], tuple[Tensor, Tensor]] = {}

    @cached_property
    def transposed(self) -> SparseRows:
        """For each element of `x`, the results that it went into."""
        results, terms = self.weights.nonzero()
        order = self.places[results, terms].argsort(kind="stable")
        results, terms = results[order], terms[order]
        sources = self.places[results, terms]
        slots = np.arange(len(sources)) - np.searchsorted(sources, sources)
        places = np.zeros((self.length, slots.max(initial=0) + 1), np.int64)
        weights = np.zeros(places.shape)
        places[sources, slots], weights[sources, slots] = results, self.weights[results, terms]
        return SparseRows(len(self.places), places, weights)

    @cached_property
    def blend(self) -> Blend:
        """The most exact way to apply it."""
        if self.places.shape[1] == 1 and (self.weights == 1).all():
            return "pick"
        counts = np.round(1 / self.weights.max(1, keepdims=True, initial=2**-20)).clip(1)
        used = self.weights != 0
        return "average" if used.any(1).all() and (self.weights == used / counts).all() else "weigh"

    def tables(self, backend: Backend, dtype: dtypes.dtype) -> tuple[Tensor, Tensor]:
        """The places and the weights on a device, with a row for each term."""
        if (backend, dtype) not in self._uploaded:
            places, weights = self.places.T.astype(np.int32), self.weights.T.astype(dtype._numpy)
            self._uploaded[backend, dtype] = constant(backend, places), constant(backend, weights)
        return self._uploaded[backend, dtype]


@cache
def _weighted_sum(count: int) -> Formula:
    """Takes `count` values, then their weights."""

    def total(*args: Expr) -> Expr:
        # An unused term must not turn the infinity that it happens to point at into NaN.
        first, *rest = (s.where(weight, value * weight, 0) for value, weight in zip(args[:count], args[count:]))
        return sum(rest, first)

    return Formula("weighted_sum", total, 2 * count)


Axes = tuple[tuple[int, SparseRows], ...]  # any one dimension with its matrix, or the last two


def resample(x: Tensor, dim: int, matrix: SparseRows) -> Tensor:
    """Multiply a dimension by a sparse matrix."""
    return bind(RESAMPLE, "resample", backend_of(x), x, ((dim % x.ndim, matrix),))


def resample_last(x: Tensor, *matrices: SparseRows | None) -> Tensor:
    """Multiply each of the last dimensions by its matrix, if it has one."""
    return _along(x, tuple((dim, each) for dim, each in enumerate(matrices, x.ndim - len(matrices)) if each))


def _along(x: Tensor, axes: Axes) -> Tensor:
    backend, last = backend_of(x), axes[-2:]
    if len(last) == 2 and last[0][0] == x.ndim - 2 and _fits(backend, x, last):
        x, axes = bind(RESAMPLE, "resample", backend, x, last), axes[:-2]
    # Loads along the last dimension cannot be wide, so that pass comes where the data is smallest.
    grows = bool(axes) and len(axes[0][1].places) > axes[0][1].length
    for dim, matrix in reversed(axes) if grows else axes:
        x = resample(x, dim, matrix)
    return x


def _fits(backend: Backend, x: Tensor, axes: Axes) -> bool:
    layout, taps = x._array.layout, tuple(matrix.places.shape[1] for _, matrix in axes)
    return bool(
        backend.fused and x.dtype.is_floating_point and backend.fused.can_resample(layout, taps, _shape(x, axes))
    )


def _shape(x: Tensor, axes: Axes) -> Layout:
    shape = x._array.layout.shape
    for dim, matrix in axes:
        shape = shapes.replaced(shape, dim, len(matrix.places))
    return contiguous(x.dtype, shape)


def _forward(backend: Any, out: Array, x: Tensor, axes: Axes) -> None:
    tables = [[each._array for each in matrix.tables(backend, dtypes.float32)] for _, matrix in axes]
    source, dim = dense(x).around(axes[0][0]), axes[0][0]
    if len(axes) == 2:
        rows, columns = tables
        out = out.around(dim)
    elif source.layout.shape[2] > 1:
        rows, columns, out = tables[0], [], out.around(dim)
    else:
        rows, columns, planes = [], tables[0], source.layout.shape[0]
        source, out = (each.reshaped((planes, 1, each.layout.numel // planes)) for each in (source, out))
    blends = {matrix.blend for _, matrix in axes}
    backend.fused.resample(source, rows, columns, blends.pop() if len(blends) == 1 else "weigh", out)


def _composed(x: Tensor, axes: Axes) -> Tensor:
    ((dim, matrix),) = axes
    size, count = matrix.places.shape
    shape = shapes.replaced(tuple(x.shape), dim, size)
    follows = tuple(None if d == dim else d for d in range(x.ndim))
    places, weights = (
        each.view(count, size, *[1] * (x.ndim - dim - 1))
        for each in matrix.tables(base_of(backend_of(x)), dtypes.accumulator(x.dtype))
    )
    if matrix.blend == "pick":
        result = gathered(x, Selection("resample", shape, follows, (dim,)), places[0])
    else:
        stacked = (count, *[1] * dim, *places.shape[1:])
        picked = gathered(x, Selection("resample", (count, *shape), (None, *follows), (dim,)), places.view(stacked))
        if count <= _FUSED:
            result = apply_to(x.dtype, _weighted_sum(count), *picked.unbind(), *weights.unbind())
        else:
            result = apply(_weighted_sum(1), picked, weights.view(stacked)).sum(0).to(x.dtype)
    return result


def _vjp(result: Tensor, x: Tensor, axes: Axes) -> list[Rule]:
    return [(x, lambda grad: _along(grad, tuple((dim, matrix.transposed) for dim, matrix in axes)))]


RESAMPLE = Primitive(
    "resample",
    shape=_shape,
    forward=_forward,
    vjp=_vjp,
    jvp=linear(_along),
    fallback=_composed,
    fits=_fits,
    always_vjp=True,
)
