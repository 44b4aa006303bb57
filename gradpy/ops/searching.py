"""Finding values among others, by binary search."""

from __future__ import annotations

import math

from gradpy.core import dtypes
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.ops.aliasing import standalone
from gradpy.ops.base import Tensor, number, op
from gradpy.ops.elementwise import Operand, apply, result_type

__all__ = ["bucketize", "isin", "searchsorted"]

# Whether a value belongs after an entry, on the left and on the right of equal ones. NaN goes last.
_AFTER = (
    Formula("searchsorted", lambda value, entry: s.logical_not(value <= entry), 2, "to_bool"),
    Formula("searchsorted", lambda value, entry: s.logical_not(value < entry), 2, "to_bool"),
)


def _as_tensor(name: str, value: Operand, beside: Tensor) -> Tensor:
    if isinstance(value, Tensor):
        return value.detach()
    return beside.new_full((), number(name, value), dtype=result_type(beside, value))


@op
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


@op
def bucketize(input: Operand, boundaries: Tensor, *, out_int32: bool = False, right: bool = False) -> Tensor:
    """Return the bucket of each value, given a vector of rising boundaries. See `searchsorted`."""
    if boundaries.ndim != 1:
        raise RuntimeError(f"bucketize: boundaries must be a vector, got shape {list(boundaries.shape)}")
    return searchsorted(boundaries, input, out_int32=out_int32, right=right)


@op
def isin(elements: Operand, test_elements: Operand, *, assume_unique: bool = False, invert: bool = False) -> Tensor:
    """Return which of `elements` are among `test_elements`, or with `invert` which are not."""
    if not isinstance(test_elements, Tensor):
        return elements.ne(test_elements) if invert else elements.eq(test_elements)  # type: ignore[union-attr]
    values = _as_tensor("isin", elements, test_elements)
    if not test_elements.numel():
        return values.new_full(values.shape, invert, dtype=dtypes.bool_)
    entries = test_elements.detach().reshape(-1).sort().values
    searched = entries.nan_to_num(math.inf, math.inf, -math.inf)  # a NaN entry would mislead the search
    nearest = entries[searchsorted(searched[:-1], values).reshape(-1)].reshape(values.shape)
    return values != nearest if invert else values == nearest
