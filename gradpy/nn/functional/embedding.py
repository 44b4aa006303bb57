"""Turning indices into vectors."""

from __future__ import annotations

import warnings

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy._tensor.tensor import standalone, tracked
from gradpy.core import dtypes
from gradpy.core.errors import RankError
from gradpy.formula import scalar as s
from gradpy.formula.expr import with_grad
from gradpy.formula.formula import Formula
from gradpy.ops.checks import check_index, require_float
from gradpy.ops.creation import arange
from gradpy.primitives import placement
from gradpy.primitives.bind import backend_of
from gradpy.primitives.gather_scatter import Selection, gathered, scatter_into
from gradpy.primitives.pointwise import apply, apply_to

__all__ = ["embedding", "embedding_bag", "one_hot"]


_SHRINK = Formula("embedding", lambda a, norm, limit: s.where(norm > limit, a * (limit / (norm + 1e-7)), a), 3)
# These two change only the gradient.
_SHARED = Formula("embedding", with_grad(lambda g, out, a, count: g / count)(lambda a, count: a), 2)
_UNLESS_PADDING = Formula("embedding", with_grad(lambda g, out, a, pads: s.where(pads, 0, g))(lambda a, pads: a), 2)


def padding_row(padding_idx: int | None, rows: int) -> int | None:
    """`padding_idx` counted from the start of the table."""
    if padding_idx is None:
        return None
    if not -rows <= padding_idx < rows:
        raise AssertionError(f"embedding: padding_idx {padding_idx} must be within num_embeddings {rows}")
    return padding_idx % rows


@overridable
def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    """Return the row of `weight` for each index. The row `padding_idx` gets no gradient.

    With `max_norm`, the picked rows are first shrunk to that norm, in `weight` itself. `sparse` gives the same
    gradient, as a dense tensor, which `SparseAdam` takes.
    """
    check_index("embedding", input)
    if weight.ndim != 2:
        raise RankError(f"embedding: weight must be 2-D, got shape {list(weight.shape)}")
    padding_idx = padding_row(padding_idx, weight.shape[0])
    index = placement.move(input, backend_of(weight)).unsqueeze(-1)
    rows = _rows(index, weight.shape[1])
    if max_norm is not None:
        picked = gathered(weight.detach(), rows, index)
        shrunk = apply(_SHRINK, picked, picked.norm(norm_type, -1, True), max_norm)
        scatter_into(weight.detach(), rows, [index], shrunk, accumulate=False)
    result = gathered(weight, rows, index)
    if tracked(weight) and scale_grad_by_freq:
        counts = scatter_into(
            weight.new_zeros(len(weight), 1, dtype=weight.dtype._compute),
            _rows(index, 1),
            [index],
            weight.new_ones(()),
            True,
        )
        result = apply_to(result.dtype, _SHARED, result, gathered(counts, _rows(index, 1), index))
    if tracked(weight) and padding_idx is not None:
        result = apply(_UNLESS_PADDING, result, index == padding_idx)
    return result


def _rows(index: Tensor, width: int) -> Selection:
    return Selection("embedding", (*index.shape[:-1], width), (None,) * (index.ndim - 1) + (1,), (0,))


@overridable
def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    """Return the "sum", "mean" or "max" of the rows of `weight` in each bag, leaving out `padding_idx`.

    The bags are the rows of a 2-D `input`, or start at the `offsets` of a 1-D one. An empty bag gives zeros.
    """
    if mode not in ("sum", "mean", "max"):
        raise ValueError(f"embedding_bag: mode has to be 'sum', 'mean' or 'max', got {mode!r}")
    if scale_grad_by_freq and mode == "max":
        raise ValueError("embedding_bag: mode='max' does not support scale_grad_by_freq")
    if input.is_floating_point() and weight.dtype is dtypes.int64:
        warnings.warn("embedding_bag takes the indices first, and then the weight", stacklevel=3)
        input, weight = weight, input
    if weight.ndim != 2:
        raise ValueError(f"embedding_bag: weight must be 2-D, got shape {list(weight.shape)}")
    require_float("embedding_bag", weight)
    bags, count = _bags(input, offsets, include_last_offset)
    rows = embedding(input.flatten(), weight, None, max_norm, norm_type, scale_grad_by_freq, sparse)
    if per_sample_weights is not None:
        if per_sample_weights.shape != input.shape:
            raise ValueError(
                f"embedding_bag: per_sample_weights must have the input's shape {list(input.shape)}, "
                f"got {list(per_sample_weights.shape)}"
            )
        if mode != "sum":
            raise NotImplementedError(f"embedding_bag: per_sample_weights needs mode='sum', got {mode!r}")
        rows = rows * per_sample_weights.reshape(-1, 1)
    if (padding := padding_row(padding_idx, len(weight))) is not None:
        bags = bags.masked_fill(input.flatten().eq(padding), count)
    result = rows.new_zeros(count + 1, rows.shape[1])  # the extra bag takes what is left out
    if mode == "max":
        result = result.scatter_reduce(0, bags.unsqueeze(1).expand_as(rows), rows, "amax", include_self=False)
    else:
        result = result.index_add_(0, bags, rows)
    if mode == "mean":
        result = result / rows.new_zeros(count + 1, 1).index_add_(0, bags, rows.new_ones(len(rows), 1)).clamp(min=1)
    return standalone(result[:count])


def _bags(input: Tensor, offsets: Tensor | None, include_last_offset: bool) -> tuple[Tensor, int]:
    """The bag that each index belongs to, and the number of bags."""
    if input.ndim == 2 and offsets is None:
        return arange(len(input), device=input.device).repeat_interleave(input.shape[1]), len(input)
    if input.ndim != 1 or offsets is None or offsets.ndim != 1:
        raise ValueError(
            f"embedding_bag: expected a 2-D input without offsets, or a 1-D input with 1-D offsets, got shapes "
            f"{list(input.shape)} and {None if offsets is None else list(offsets.shape)}"
        )
    check_index("embedding_bag", offsets)
    starts = Selection("embedding_bag", (len(offsets),), (None,), (0,))
    marks = scatter_into(offsets.new_zeros(len(input) + 1), starts, [offsets], offsets.new_ones(()), accumulate=True)
    return marks[:-1].cumsum(0) - 1, len(offsets) - include_last_offset


@overridable
def one_hot(input: Tensor, num_classes: int = -1) -> Tensor:
    """Add a last dimension that holds 1 at each index and 0 elsewhere.

    Without `num_classes` its size is the largest index plus one, so this waits for the values.
    """
    if not dtypes.alike(input.dtype, dtypes.int64):
        raise RuntimeError(f"one_hot: expected indices of dtype int64, got {input.dtype}")
    if num_classes == -1 and input.numel():
        num_classes = int(input.max()) + 1
    if num_classes < 1:
        raise RuntimeError(f"one_hot: needs a positive num_classes, or an index to infer it from, got {num_classes}")
    ones = Selection("one_hot", tuple(input.shape), tuple(range(input.ndim)), (input.ndim,))
    return scatter_into(
        input.new_zeros((*input.shape, num_classes)), ones, [input], input.new_ones(()), accumulate=False
    )
