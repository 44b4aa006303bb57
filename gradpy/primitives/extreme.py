"""Extreme: the largest or smallest elements over some dimensions, alone or with the place of the first."""

from __future__ import annotations

from typing import Literal

from gradpy._tensor import Tensor
from gradpy.backends.array import Array
from gradpy.backends.base import Backend
from gradpy.core import dtypes
from gradpy.core.errors import refuse_complex
from gradpy.core.layout import Layout, contiguous
from gradpy.core.shapes import Shape
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.memory import places_along
from gradpy.primitives.pointwise import apply
from gradpy.primitives.record import Rule
from gradpy.primitives.reduce import reduced_shape, spread

Extreme = Literal["max", "min"]

WINS = Formula("max_backward", lambda a, best: s.eq(a, best) | (s.isnan(a) & s.isnan(best)), 2, "to_bool")


def extreme(op: str, kind: Extreme, x: Tensor, dims: Shape, keepdim: bool) -> Tensor:
    """Equal winners share the gradient. As in PyTorch, NaN counts as a winner only for the ops "max" and "min"."""
    return bind(EXTREME, op, backend_of(x), x, kind, dims, keepdim, op == kind)


def _shape(x: Tensor, kind: Extreme, dims: Shape, keepdim: bool, *rest: object) -> Layout:
    refuse_complex(kind, x._array.layout.dtype)
    return contiguous(x.dtype, reduced_shape(x._array.layout.shape, dims, keepdim))


def _forward(backend: Backend, out: Array, x: Tensor, kind: Extreme, dims: Shape, *rest: object) -> None:
    backend.reduce(kind, x._array, dims, out, None)


def _vjp(result: Tensor, x: Tensor, kind: Extreme, dims: Shape, keepdim: bool, nan_wins: bool) -> list[Rule]:
    return [(x, _share, x, result, dims, nan_wins)]


def _share(grad: Tensor, x: Tensor, best: Tensor, dims: Shape, nan_wins: bool) -> Tensor:
    best = spread(best, x.shape, dims)
    wins = apply(WINS, x, best) if nan_wins else x == best
    counts = wins.sum(dims, True)
    return grad.reshape(counts.shape) / counts * wins


EXTREME = Primitive("extreme", shape=_shape, forward=_forward, vjp=_vjp)


def located(kind: Extreme, x: Tensor, dims: Shape, keepdim: bool) -> list[Tensor]:
    """The winners and their indices. A gradient needs `dims` to be one dimension, and goes to the first winner."""
    return bind(LOCATE, kind, backend_of(x), x, kind, dims, keepdim)


def _located_shape(x: Tensor, kind: Extreme, dims: Shape, keepdim: bool) -> list[Layout]:
    values = _shape(x, kind, dims, keepdim)
    return [values, contiguous(dtypes.int64, values.shape)]


def _locate(backend: Backend, outs: list[Array], x: Tensor, kind: Extreme, dims: Shape, keepdim: bool) -> None:
    backend.reduce(kind, x._array, dims, *outs)


def _located_vjp(results: list[Tensor], x: Tensor, kind: Extreme, dims: Shape, keepdim: bool) -> list[Rule]:
    return [(x, _to_winner, results[1], x._array.layout.shape, dims[0] if dims else 0)]


def _to_winner(grad: Tensor, indices: Tensor, shape: Shape, dim: int) -> Tensor:
    return spread(grad, shape, (dim,)).where(spread(indices, shape, (dim,)) == places_along(grad, shape, dim), 0)


LOCATE = Primitive("locate", shape=_located_shape, forward=_locate, vjp=_located_vjp, auxiliary=1)
