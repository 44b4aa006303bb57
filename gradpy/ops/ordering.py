"""Largest and smallest elements, their positions, and sorting."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, overload

from gradpy.core import dtypes
from gradpy.core.shapes import Dims, Shape, wrap_dim
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.ops import arithmetic
from gradpy.ops.aliasing import standalone
from gradpy.ops.base import Tensor, allocate, backend_of, op
from gradpy.ops.elementwise import apply, positions
from gradpy.ops.record import RESULT, record
from gradpy.ops.reduction import reduce, reduced_dims, reduced_shape, spread

__all__ = ["amax", "amin", "aminmax", "argmax", "argmin", "argsort", "cummax", "cummin", "max", "min", "sort", "topk"]

Extreme = Literal["max", "min"]


class ValuesAndIndices(NamedTuple):
    """Elements picked along a dimension, and where they were."""

    values: Tensor
    indices: Tensor


class MinAndMax(NamedTuple):
    """The smallest and the largest elements."""

    min: Tensor
    max: Tensor


def _dims(name: str, input: Tensor, dim: Dims | None) -> Shape:
    dims = reduced_dims(input, dim)
    if any(input.shape[d] == 0 for d in dims):
        error = RuntimeError if dim is None and not name.startswith("arg") else IndexError
        raise error(f"{name}(): cannot reduce over a dimension of size 0 in shape {list(input.shape)}")
    return dims


_WINS = Formula("max_backward", lambda a, best: s.eq(a, best) | (s.isnan(a) & s.isnan(best)), 2, "to_bool")


def _extreme(kind: Extreme, name: str, input: Tensor, dim: Dims | None, keepdim: bool) -> Tensor:
    dims = _dims(name, input, dim)
    result = reduce(kind, input, dims, keepdim, input.dtype)
    return record(name, result, (input, share, input, RESULT, dims, name == kind))


def share(grad: Tensor, input: Tensor, best: Tensor, dims: Shape, nan_wins: bool) -> Tensor:
    """Equal winners share the gradient. Unless `nan_wins`, a NaN leaves no winner, and NaN gradients."""
    best = spread(best, input.shape, dims)
    wins = apply(_WINS, input, best) if nan_wins else input == best
    counts = wins.sum(dims, True)
    return grad.reshape(counts.shape) / counts * wins


def _locate(kind: Extreme, name: str, input: Tensor, dim: int | None, keepdim: bool) -> ValuesAndIndices:
    dims = _dims(name, input, None if dim is None else wrap_dim(dim, input.ndim))
    indices = allocate(backend_of(input), dtypes.int64, reduced_shape(input._array.layout.shape, dims, keepdim))
    return ValuesAndIndices(reduce(kind, input, dims, keepdim, input.dtype, indices), indices)


def _places(like: Tensor, shape: Shape, dim: int) -> Tensor:
    """An operand that holds each element's index along `dim`."""
    return positions(backend_of(like), shape, tuple(int(d == dim) for d in range(len(shape))))


def _to_winner(grad: Tensor, indices: Tensor, shape: Shape, dim: int) -> Tensor:
    return spread(grad, shape, (dim,)).where(spread(indices, shape, (dim,)) == _places(grad, shape, dim), 0)


def _either(kind: Extreme, input: Tensor, dim: int | Tensor | None, keepdim: bool, other: Tensor | None) -> Any:
    if isinstance(dim, Tensor):
        other = dim
    if other is not None:
        return (arithmetic.maximum if kind == "max" else arithmetic.minimum)(input, other)
    if dim is None:
        return _extreme(kind, kind, input, None, keepdim)
    along = wrap_dim(dim, input.ndim)  # type: ignore[arg-type]
    found = _locate(kind, kind, input, along, keepdim)
    record(kind, found.values, (input, _to_winner, found.indices, input._array.layout.shape, along))
    return found


@overload
def max(input: Tensor, dim: int, keepdim: bool = False) -> ValuesAndIndices: ...
@overload
def max(input: Tensor, dim: Tensor | None = None, *, other: Tensor | None = None) -> Tensor: ...
@op
def max(input: Tensor, dim: int | Tensor | None = None, keepdim: bool = False, *, other: Tensor | None = None) -> Any:
    """Return the largest element; or those along `dim`, with their indices; or the larger of two tensors."""
    return _either("max", input, dim, keepdim, other)


@overload
def min(input: Tensor, dim: int, keepdim: bool = False) -> ValuesAndIndices: ...
@overload
def min(input: Tensor, dim: Tensor | None = None, *, other: Tensor | None = None) -> Tensor: ...
@op
def min(input: Tensor, dim: int | Tensor | None = None, keepdim: bool = False, *, other: Tensor | None = None) -> Any:
    """Return the smallest element; or those along `dim`, with their indices; or the smaller of two tensors."""
    return _either("min", input, dim, keepdim, other)


@op
def amax(input: Tensor, dim: Dims | None = None, keepdim: bool = False) -> Tensor:
    """Return the largest elements over any dimensions."""
    return _extreme("max", "amax", input, dim, keepdim)


@op
def amin(input: Tensor, dim: Dims | None = None, keepdim: bool = False) -> Tensor:
    """Return the smallest elements over any dimensions."""
    return _extreme("min", "amin", input, dim, keepdim)


@op
def aminmax(input: Tensor, *, dim: int | None = None, keepdim: bool = False) -> MinAndMax:
    """Return both `amin` and `amax`."""
    return MinAndMax(_extreme("min", "aminmax", input, dim, keepdim), _extreme("max", "aminmax", input, dim, keepdim))


def _position(kind: Extreme, input: Tensor, dim: int | None, keepdim: bool) -> Tensor:
    if input.dtype is dtypes.bool_:
        raise RuntimeError(f"arg{kind}() does not support bool input")
    return _locate(kind, f"arg{kind}", input, dim, keepdim).indices


@op
def argmax(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """Return the index of the first largest element along `dim`, or in the flattened tensor."""
    return _position("max", input, dim, keepdim)


@op
def argmin(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """Return the index of the first smallest element along `dim`, or in the flattened tensor."""
    return _position("min", input, dim, keepdim)


@op
def argsort(input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool = False) -> Tensor:
    """Return the indices that sort a dimension. Equal elements always keep their order."""
    dim, backend = wrap_dim(dim, input.ndim), backend_of(input)
    moved = input.detach().movedim(dim, -1)
    rows = moved.reshape(moved.shape[:-1].numel(), moved.shape[-1:].numel()).contiguous()
    order = allocate(backend, dtypes.int64, rows._array.layout.shape)
    backend.argsort(rows._array, bool(descending), order._array)
    return order.view(moved.shape).movedim(-1, dim).contiguous().detach()


@op
def sort(input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool = False) -> ValuesAndIndices:
    """Return the elements sorted along a dimension, and their indices. The sort is always stable."""
    indices = argsort(input, dim, descending)
    return ValuesAndIndices(input.gather(dim, indices), indices)


@op
def topk(input: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> ValuesAndIndices:
    """Return the `k` largest or smallest elements along `dim`, and their indices. They are always sorted."""
    dim = wrap_dim(dim, input.ndim)
    size = input.shape[dim] if input.ndim else 1
    if not 0 <= k <= size:
        raise RuntimeError(f"topk: selected index k out of range: {k} of {size} elements")
    if k == 1 and largest:  # no need to sort. `min` would let NaN win, which here is the largest value.
        return max(input, dim, True)
    indices = argsort(input, dim, largest)
    if input.ndim:
        indices = standalone(indices.narrow(dim, 0, k).contiguous())
    return ValuesAndIndices(input.gather(dim, indices), indices)


def _running_(pick: Callable[[Tensor, Tensor], Tensor], values: Tensor, dim: int) -> Tensor:
    """Overwrite each element with the best so far along `dim`, looking back twice as far in each pass."""
    line, span = values.movedim(dim, 0), 1
    while values.ndim and span < len(line):
        line[span:] = pick(line[span:], line[:-span])
        span *= 2
    return values


def _cumulative(pick: Callable[[Tensor, Tensor], Tensor], input: Tensor, dim: int) -> ValuesAndIndices:
    dim, values = wrap_dim(dim, input.ndim), input.detach()
    leads = apply(_WINS, values, _running_(pick, values.clone(), dim))
    indices = _running_(arithmetic.maximum, leads * _places(input, input.shape, dim), dim)
    return ValuesAndIndices(input.gather(dim, indices), indices)


@op
def cummax(input: Tensor, dim: int) -> ValuesAndIndices:
    """Return the largest element so far along `dim`, and the last index at which it was seen."""
    return _cumulative(arithmetic.maximum, input, dim)


@op
def cummin(input: Tensor, dim: int) -> ValuesAndIndices:
    """Return the smallest element so far along `dim`, and the last index at which it was seen."""
    return _cumulative(arithmetic.minimum, input, dim)


class Methods:
    max, min, amax, amin, argmax, argmin = max, min, amax, amin, argmax, argmin
    sort, argsort = sort, argsort
    aminmax, topk, cummax, cummin = aminmax, topk, cummax, cummin
