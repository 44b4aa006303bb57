"""Reduce: the sum, mean or product over some dimensions."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any, Literal

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import standalone
from gradpy.backends.array import Array
from gradpy.backends.base import Backend
from gradpy.core import dtypes, shapes
from gradpy.core.layout import CACHED_LAYOUTS, Layout, contiguous
from gradpy.core.shapes import Shape
from gradpy.primitives.bind import Primitive, bind
from gradpy.primitives.expand import expanded
from gradpy.primitives.jvps import TangentOf, by_transposing, or_zeros
from gradpy.primitives.record import Rule
from gradpy.primitives.reshape import reshaped
from gradpy.primitives.scan import product_before

Kind = Literal["sum", "mean", "prod"]


def reduction(kind: Kind, x: Tensor, dims: Shape, keepdim: bool, dtype: dtypes.dtype) -> Tensor:
    return bind(REDUCE, kind, x._array.storage.backend, x, kind, dims, keepdim, dtype)


@lru_cache(maxsize=CACHED_LAYOUTS)
def reduced_shape(shape: Shape, dims: Shape, keepdim: bool) -> Shape:
    return tuple([1 if d in dims else n for d, n in enumerate(shape) if keepdim or d not in dims])


def summed_to(x: Tensor, shape: Shape, dtype: dtypes.dtype | None = None) -> Tensor:
    """Summed over the dimensions that broadcasting would repeat to turn `shape` into that of `x`."""
    layout = x._array.layout
    dims, keepdim, done = _repeated_dims(shape, layout.shape)
    if not dims:
        return x
    result = reduction("sum", x, dims, keepdim, dtype or layout.dtype)
    return result if done else standalone(reshaped(result, shape))


@lru_cache(maxsize=CACHED_LAYOUTS)
def _repeated_dims(shape: Shape, old: Shape) -> tuple[Shape, bool, bool]:
    """Also whether to keep them, and whether the sum then has the shape."""
    if not shapes.expands_to(shape, old):
        raise RuntimeError(f"sum_to_size: shape {list(shape)} is not expandable to {list(old)}")
    added = len(old) - len(shape)
    dims = tuple([d for d, n in enumerate(old) if d < added or shape[d - added] != n])
    return dims, not added, reduced_shape(old, dims, not added) == shape


def spread(reduced: Tensor, shape: Shape, dims: Shape) -> Tensor:
    """A reduction's result, or its gradient, repeated over the input's `shape`."""
    return expanded(reshaped(reduced, reduced_shape(shape, dims, True)), tuple(shape))


def _shape(x: Tensor, kind: Kind, dims: Shape, keepdim: bool, dtype: dtypes.dtype) -> Layout:
    return contiguous(dtype, reduced_shape(x._array.layout.shape, dims, keepdim))


def _forward(backend: Backend, out: Array, x: Tensor, kind: Kind, dims: Shape, *rest: object) -> None:
    backend.reduce(kind, x._array, dims, out, None)


def _vjp(result: Tensor, x: Tensor, kind: Kind, dims: Shape, *rest: object) -> list[Rule]:
    if kind == "prod":
        return [(x, _prod_grad, x, dims)]
    return [(x, spread if kind == "sum" else _mean_grad, x._array.layout.shape, dims)]


def _mean_grad(grad: Tensor, shape: Shape, dims: Shape) -> Tensor:
    return spread(grad / math.prod([shape[dim] for dim in dims]), shape, dims)


def _prod_grad(grad: Tensor, input: Tensor, dims: Shape) -> Tensor:
    """Multiplies the other elements out, as dividing the result would fail at a zero."""
    rows, dim = (input, dims[0]) if len(dims) == 1 else (input.reshape(-1), 0)
    others = product_before(rows, dim) * product_before(rows.flip(dim), dim).flip(dim)
    return spread(grad, input.shape, dims) * others.reshape(input.shape).conj()


def _jvp(result: Tensor, tangent_of: TangentOf, x: Tensor, kind: Kind, *rest: Any) -> Tensor:
    if kind == "prod":
        return by_transposing(result, tangent_of, _vjp(result, x, kind, *rest))
    return reduction(kind, or_zeros(tangent_of(x), x), *rest)


REDUCE = Primitive("reduce", shape=_shape, forward=_forward, vjp=_vjp, jvp=_jvp)

Tensor._summed_to = summed_to
