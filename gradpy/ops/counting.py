"""Histograms and distinct values."""

from __future__ import annotations

import math
from typing import Any

from gradpy.core import dtypes
from gradpy.core.shapes import wrap_dim
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import Formula, formula
from gradpy.ops.aliasing import standalone
from gradpy.ops.base import Tensor, backend_of, op
from gradpy.ops.checks import refuse, require_values
from gradpy.ops.elementwise import apply, positions
from gradpy.ops.joining import cat

__all__ = ["bincount", "histc", "unique", "unique_consecutive"]

_ROW = 256  # elements that one thread tallies
_MOST_TALLIES = 2**22


def _tally(bins: Tensor, weights: Tensor, size: int) -> Tensor:
    """The total weight in each of `size` bins. One more bin, numbered `size`, takes what is to be left out.

    A scatter adds along a row in order, so the elements are dealt into rows that are tallied side by side.
    """
    count = len(bins)
    rows = max(min(count // _ROW, _MOST_TALLIES // (size + 1)), 1)
    weights, spare = weights.expand(count), -count % rows
    if spare:
        bins, weights = cat([bins, bins.new_full((spare,), size)]), cat([weights, weights.new_zeros(spare)])
    shape = rows, len(bins) // rows
    tallies = weights.new_zeros(rows, size + 1).scatter_add_(1, bins.reshape(shape), weights.reshape(shape))
    return tallies[:, :size].sum(0)


@op
def bincount(input: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    """Return how often each integer from 0 occurs in a vector, or the sum of its `weights`.

    The result's size depends on the values, so this waits for them.
    """
    if input.ndim != 1 or minlength < 0:
        raise RuntimeError(f"bincount needs a vector and minlength >= 0, got {list(input.shape)} and {minlength}")
    if input.is_floating_point() or input.dtype is dtypes.bool_:
        raise NotImplementedError(f"bincount is not implemented for {input.dtype}")
    if weights is not None and weights.shape != input.shape:
        raise RuntimeError(f"bincount: weights of shape {list(weights.shape)} do not match {list(input.shape)}")
    require_values("bincount", input)
    bins = input.long()
    if not len(bins):
        return bins.new_zeros(minlength)
    least, most = cat(bins.aminmax(keepdim=True)).tolist()
    if least < 0:
        raise RuntimeError(f"bincount only supports non-negative integers, got {least}")
    totals = _tally(bins, bins.new_ones(()) if weights is None else _widened(weights, bins), max(most + 1, minlength))
    return totals if weights is None or weights.is_floating_point() else totals.double()


def _widened(weights: Tensor, bins: Tensor) -> Tensor:
    return weights.to(bins.device, weights.dtype if weights.is_floating_point() else dtypes.int64)


@formula("to_float")
def _histc(a: Expr, low: Expr, high: Expr, bins: Expr) -> Expr:
    margin = s.eq(low, high)
    low, high = low - margin, high + margin
    return s.where((a >= low) & (a <= high), s.minimum((a - low) * bins / (high - low), bins - 1), bins)


_UNBOUNDED = Formula("histc", lambda low, high: s.logical_not(s.isfinite(low) & s.isfinite(high)), 2, "to_bool")


@op
def histc(input: Tensor, bins: int = 100, min: float = 0, max: float = 0) -> Tensor:
    """Count the elements in equal bins from `min` to `max`. If those are equal, the data's own range is used."""
    if bins <= 0 or not -math.inf < min <= max < math.inf:
        raise RuntimeError(f"histc needs bins > 0 and a finite, rising range, got {bins} bins from {min} to {max}")
    values = input.detach().reshape(-1)
    bounds: Any = min, max
    if min == max and len(values):
        bounds = values.aminmax()
        refuse(apply(_UNBOUNDED, *bounds), "histc: the range of the elements is not finite")
    chosen = apply(_histc, values, *bounds, bins).long().clamp_(0, bins)
    return _tally(chosen, chosen.new_ones(()), bins).to(input.dtype)


def _starts(differs: Tensor) -> Tensor:
    """Which elements start a run along the last dimension, given which differ from the one before."""
    return cat([differs.new_ones(*differs.shape[:-1], 1), differs], -1)


def _lexical_order(keys: Tensor) -> Tensor:
    """The indices that sort the columns of a matrix, as words are sorted.

    Each pass replaces pairs of rows with one row of their joint ranks, so the sorts are few however long the words.
    """
    while len(keys) > 1:
        first, second = keys[::2], cat([keys[1::2], keys[-1:]])[: (len(keys) + 1) // 2]
        order = second.argsort()
        order = order.gather(1, first.gather(1, order).argsort())
        first, second = first.gather(1, order), second.gather(1, order)
        differs = (first[:, 1:] != first[:, :-1]) | (second[:, 1:] != second[:, :-1])
        keys = order.scatter(1, order, _starts(differs).cumsum(1))
    return keys[0].argsort()


def _distinct(name: str, input: Tensor, dim: int | None, sort: bool, with_inverse: bool, with_counts: bool) -> Any:
    require_values(name, input)
    if dim is not None and not input.ndim:
        raise IndexError(f"{name}: dimension specified as {dim} but tensor has no dimensions")
    along = 0 if dim is None else wrap_dim(dim, input.ndim)
    items = input.detach().reshape(-1) if dim is None else input.detach().movedim(along, 0)
    count = len(items)
    if count and not items.numel():
        raise RuntimeError(f"{name}: the slices along dimension {dim} of shape {list(input.shape)} are empty")
    order = positions(backend_of(input), (count,), (1,)) + 0
    starts = order.bool()
    if count:
        keys = items.reshape(count, -1)
        if sort:
            order = _lexical_order(keys.mT)
            keys = keys[order]
        starts = _starts((keys[1:] != keys[:-1]).any(1))
    (first,) = starts.nonzero(as_tuple=True)
    results = [items[order[first]].movedim(0, along).contiguous()]
    if with_inverse:
        results.append(order.scatter(0, order, starts.cumsum(0) - 1).reshape(input.shape if dim is None else count))
    if with_counts:
        results.append(first.diff(append=first.new_full((1,), count)))
    return tuple(map(standalone, results)) if len(results) > 1 else standalone(results[0])


@op
def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """Return the distinct elements, or slices along `dim`, always sorted. On request, also return where each of
    the originals is among them, and how often each occurs.

    The result's size depends on the values, so this waits for them.
    """
    return _distinct("unique", input, dim, True, return_inverse, return_counts)


@op
def unique_consecutive(
    input: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Any:
    """Like `unique`, but only equal neighbours are merged, and the order is kept."""
    return _distinct("unique_consecutive", input, dim, False, return_inverse, return_counts)


class Methods:
    bincount, histc, unique, unique_consecutive = bincount, histc, unique, unique_consecutive
