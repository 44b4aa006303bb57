"""Sorting, and what is built on it: the `k` largest, binary search and distinct values."""

from __future__ import annotations

import math
from typing import Any, cast

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import standalone
from gradpy.core import dtypes
from gradpy.core.shapes import wrap_dim
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.ops.checks import require_values
from gradpy.ops.declare import FUNCTION, op
from gradpy.ops.joining import cat
from gradpy.ops.reduction import ValuesAndIndices
from gradpy.primitives.bind import backend_of
from gradpy.primitives.memory import positions
from gradpy.primitives.pointwise import Operand, apply, number, result_type
from gradpy.primitives.select import first_in_order
from gradpy.primitives.sort import row_order


@op
def argsort(input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool = False) -> Tensor:
    """Return the indices that sort a dimension. Equal elements always keep their order."""
    dim = wrap_dim(dim, input.ndim)
    return row_order(input.detach().movedim(dim, -1), bool(descending)).movedim(-1, dim).contiguous().detach()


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
        return input.max(dim, True)
    if input.ndim:
        indices = standalone(
            first_in_order(input.detach().movedim(dim, -1), k, bool(largest)).movedim(-1, dim).contiguous()
        )
    else:
        indices = argsort(input)
    return ValuesAndIndices(input.gather(dim, indices), indices)


# Whether a value belongs after an entry, on the left and on the right of equal ones. NaN goes last.
_AFTER = (
    Formula("searchsorted", lambda value, entry: s.logical_not(value <= entry), 2, "to_bool"),
    Formula("searchsorted", lambda value, entry: s.logical_not(value < entry), 2, "to_bool"),
)


def _as_tensor(name: str, value: Operand, beside: Tensor) -> Tensor:
    if isinstance(value, Tensor):
        return value.detach()
    return beside.new_full((), number(name, value), dtype=result_type(beside, value))


@op(FUNCTION)
def searchsorted(
    sorted_sequence: Tensor,
    input: Operand,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    """Return where each value would go in the last dimension of a sorted tensor: before equal entries, or after
    them if `right`. `sorter` holds the indices that sort a sequence that is not sorted yet."""
    if side not in (None, "left", "right") or (right and side == "left"):
        raise RuntimeError(f"searchsorted: side must be 'left' or 'right' and agree with right={right}, got {side!r}")
    entries, values = sorted_sequence.detach(), _as_tensor("searchsorted", input, sorted_sequence)
    shape = values.shape
    if entries.ndim != 1 and (not entries.ndim or entries.shape[:-1] != shape[:-1]):
        raise RuntimeError(
            f"searchsorted: the sequence must be a vector or match the values in all but the last dimension, "
            f"got shapes {list(entries.shape)} and {list(shape)}"
        )
    if sorter is not None:
        if sorter.shape != entries.shape:
            raise RuntimeError(f"searchsorted: sorter has shape {list(sorter.shape)}, not {list(entries.shape)}")
        entries = entries.gather(-1, sorter)
    if entries.ndim == 1:
        values = values.reshape(-1)
    after, left = _AFTER[right or side == "right"], entries.shape[-1]
    found = values.new_zeros(values.shape, dtype=dtypes.int32 if out_int32 else dtypes.int64)
    while left:  # the answer lies from `found` to `found + left`
        step = (left + 1) // 2
        found = found.add(apply(after, values, entries[..., step - 1 :].gather(-1, found)), alpha=step)
        left -= step
    return standalone(found.reshape(shape))


@op(FUNCTION)
def bucketize(input: Operand, boundaries: Tensor, *, out_int32: bool = False, right: bool = False) -> Tensor:
    """Return the bucket of each value, given a vector of rising boundaries. See `searchsorted`."""
    if boundaries.ndim != 1:
        raise RuntimeError(f"bucketize: boundaries must be a vector, got shape {list(boundaries.shape)}")
    return searchsorted(boundaries, input, out_int32=out_int32, right=right)


@op(FUNCTION)
def isin(elements: Operand, test_elements: Operand, *, assume_unique: bool = False, invert: bool = False) -> Tensor:
    """Return which of `elements` are among `test_elements`, or with `invert` which are not."""
    if not isinstance(test_elements, Tensor):
        return cast(Tensor, elements != test_elements if invert else elements == test_elements).contiguous()
    values = _as_tensor("isin", elements, test_elements).contiguous()
    if not test_elements.numel():
        return values.new_full(values.shape, invert, dtype=dtypes.bool_)
    entries = test_elements.detach().reshape(-1).sort().values
    searched = entries.nan_to_num(math.inf, math.inf, -math.inf)  # a NaN entry would mislead the search
    nearest = entries[searchsorted(searched[:-1], values).reshape(-1)].reshape(values.shape)
    return values != nearest if invert else values == nearest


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
