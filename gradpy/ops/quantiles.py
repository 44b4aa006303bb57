"""Elements picked by their place in sorted order: medians, quantiles and modes."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, overload

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import standalone, tracked
from gradpy.core import dtypes
from gradpy.core.shapes import wrap_dim
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.ops.checks import NO_PROBABILITY, reduced_dims, refuse
from gradpy.ops.declare import op
from gradpy.ops.gradients import with_gradient_of
from gradpy.ops.precision import in_float32
from gradpy.ops.reduction import ValuesAndIndices
from gradpy.ops.sorting import searchsorted
from gradpy.primitives.bind import backend_of
from gradpy.primitives.extreme import WINS
from gradpy.primitives.memory import positions
from gradpy.primitives.pointwise import Operand, apply, number
from gradpy.primitives.reduce import reduced_shape
from gradpy.primitives.select import at_rank, selects

# Picks one index for each row.
Choice = Callable[[Tensor], Tensor]


def _rows(input: Tensor, dim: int) -> Tensor:
    return input.movedim(dim, -1) if input.ndim else input.unsqueeze(0)


def _ranked(name: str, choose: Choice, input: Tensor, dim: int, keepdim: bool) -> ValuesAndIndices:
    dim = wrap_dim(dim, input.ndim)
    rows = _rows(input, dim)
    if not rows.shape[-1]:
        raise IndexError(f"{name}(): cannot reduce over a dimension of size 0 in shape {list(input.shape)}")
    indices = choose(rows.detach()).contiguous()
    shape = reduced_shape(input.shape, (dim,), keepdim)
    return ValuesAndIndices(standalone(rows.gather(-1, indices).reshape(shape)), standalone(indices.reshape(shape)))


@op
def kthvalue(input: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> ValuesAndIndices:
    """Return the `k`-th smallest element along `dim`, counting from 1, and its index."""

    def choose(rows: Tensor) -> Tensor:
        if not 1 <= k <= rows.shape[-1]:
            raise RuntimeError(f"kthvalue(): selected number k out of range: {k} of {rows.shape[-1]} elements")
        return at_rank(rows, k - 1)

    return _ranked("kthvalue", choose, input, dim, keepdim)


def _count(rows: Tensor) -> Tensor:
    """How many elements of each row are not NaN. They sort before the rest."""
    return (rows == rows).sum(-1, True)


_MIDDLE = Formula("median", lambda count, size: s.where(count < size, count, s.trunc_divide(count - 1, 2)), 2)


def _middle(rows: Tensor) -> Tensor:
    return at_rank(rows, apply(_MIDDLE, _count(rows), rows.shape[-1]))


def _middle_number(rows: Tensor) -> Tensor:
    return at_rank(rows, apply(_MIDDLE, _count(rows), 0))


def _median(name: str, choose: Choice, input: Tensor, dim: int | None, keepdim: bool) -> Any:
    if dim is not None:
        return _ranked(name, choose, input, dim, keepdim)
    if not input.numel():
        return input.mean() if input.is_floating_point() else input.new_zeros(())
    result = _ranked(name, choose, input.detach().reshape(-1), 0, False).values
    if not tracked(input):
        return result
    ties = apply(WINS, input, result)  # they share the gradient
    return with_gradient_of(result, input.where(ties, 0).sum() / ties.sum())


@overload
def median(input: Tensor) -> Tensor: ...
@overload
def median(input: Tensor, dim: int, keepdim: bool = False) -> ValuesAndIndices: ...
@op
def median(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    """Return the middle element, or the lower of two; or those along `dim`, with their indices. NaN wins."""
    return _median("median", _middle, input, dim, keepdim)


@overload
def nanmedian(input: Tensor) -> Tensor: ...
@overload
def nanmedian(input: Tensor, dim: int, keepdim: bool = False) -> ValuesAndIndices: ...
@op
def nanmedian(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    """Like `median`, but NaN is left out."""
    return _median("nanmedian", _middle_number, input, dim, keepdim)


def _commonest(rows: Tensor) -> Tensor:
    rising, order = rows.sort()
    searched = rising.nan_to_num(math.inf, math.inf, -math.inf)  # a NaN entry would mislead the search
    repeats = positions(backend_of(rows), (rows.shape[-1],), (1,)) - searchsorted(searched, rising)
    return order.gather(-1, repeats.argmax(-1, True))


@op
def mode(input: Tensor, dim: int = -1, keepdim: bool = False) -> ValuesAndIndices:
    """Return the most frequent element along `dim`, or the smallest of several, and its last index."""
    return _ranked("mode", _commonest, input, dim, keepdim)


_NEIGHBOURS = {"linear": None, "midpoint": None, "lower": "floor", "higher": "ceil", "nearest": "round"}
# With fewer numbers than `needed`, the last element is picked, which is NaN.
_RANK = Formula("quantile", lambda q, count, needed, last: s.where(count < needed, last, q * (count - 1)), 4)


def _levels(name: str, q: Operand, input: Tensor) -> Tensor:
    if not isinstance(q, Tensor):
        if not 0 <= number(name, q) <= 1:
            raise RuntimeError(f"{name}(): q must be in the range [0, 1], got {q}")
        return input.new_full((), q)
    if q.ndim > 1 or not dtypes.alike(q.dtype, input.dtype):
        raise RuntimeError(f"{name}(): q must be a vector of {input.dtype}, got {q.dtype} of shape {list(q.shape)}")
    refuse(apply(NO_PROBABILITY, q), f"{name}(): every q must be in the range [0, 1]")
    return q.to(input.device)


def _quantile(name: str, input: Tensor, q: Operand, dim: int | None, keepdim: bool, interpolation: str) -> Tensor:
    if not input.is_floating_point() or not input.numel():
        raise RuntimeError(f"{name}() needs floating point elements, got {input.dtype} of shape {list(input.shape)}")
    if interpolation not in _NEIGHBOURS:
        raise RuntimeError(f"{name}(): interpolation must be one of {list(_NEIGHBOURS)}, got {interpolation!r}")
    levels = _levels(name, q, input)
    rows = input.reshape(-1) if dim is None else _rows(input, wrap_dim(dim, input.ndim))
    selecting = levels.numel() == 1 and selects(rows)  # one sort serves any number of levels
    rows = rows.contiguous() if selecting else rows.sort().values
    size = rows.shape[-1]
    ranks = apply(_RANK, levels.reshape(-1), _count(rows), size if name == "quantile" else 1, size - 1)

    def at(whole: Tensor) -> Tensor:
        places = whole.long().clamp(0, size - 1)  # a float may round past the end
        return rows.gather(-1, at_rank(rows.detach(), places) if selecting else places)

    if rounding := _NEIGHBOURS[interpolation]:
        found = at(getattr(ranks, rounding)())
    else:
        found = at(ranks).lerp(at(ranks.ceil()), ranks.frac() if interpolation == "linear" else 0.5)
    shape = reduced_shape(input.shape, reduced_dims(input, dim), keepdim)
    return found.movedim(-1, 0).reshape((*levels.shape, *shape)).clone()


@op
@in_float32
def quantile(
    input: Tensor, q: Operand, dim: int | None = None, keepdim: bool = False, *, interpolation: str = "linear"
) -> Tensor:
    """Return the value below which a share `q` of the elements lie. A vector `q` adds a first dimension.

    Between two elements, `interpolation` is "linear", "midpoint", "lower", "higher" or "nearest".
    """
    return _quantile("quantile", input, q, dim, keepdim, interpolation)


@op
@in_float32
def nanquantile(
    input: Tensor, q: Operand, dim: int | None = None, keepdim: bool = False, *, interpolation: str = "linear"
) -> Tensor:
    """Like `quantile`, but NaN is left out."""
    return _quantile("nanquantile", input, q, dim, keepdim, interpolation)
