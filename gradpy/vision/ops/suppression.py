"""Non-maximum suppression, a block of the best remaining boxes at a time."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy.core import dtypes
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import Formula
from gradpy.ops.joining import cat
from gradpy.primitives.pointwise import apply

_BLOCK = 512
_MOST_PAIRS = 1 << 22  # compared at once


def _clash(threshold: Expr, *pair: Expr) -> Expr:
    """Whether two boxes, each (x1, y1, x2, y2, group), cannot both stay."""
    a, b = pair[:5], pair[5:]
    width, height = (s.relu(s.minimum(a[i + 2], b[i + 2]) - s.maximum(a[i], b[i])) for i in (0, 1))
    shared = width * height
    union = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared
    return s.logical_and(s.lt(threshold, shared / union), s.eq(a[4], b[4]))


_CLASH = Formula("nms", _clash, 11)
_SPARED = Formula("nms_round", lambda clashes: s.eq(clashes, 0), 1)


@overridable
def nms(boxes: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    """Return the indices of the boxes that no better kept box overlaps by more than `iou_threshold`, best first.

    Of equal scores the earlier counts as better. This waits for the values.
    """
    _check(boxes, scores)
    return _kept(boxes, scores, boxes.new_zeros(len(boxes)), iou_threshold)


@overridable
def batched_nms(boxes: Tensor, scores: Tensor, idxs: Tensor, iou_threshold: float) -> Tensor:
    """`nms` in which only boxes with equal `idxs` suppress each other."""
    _check(boxes, scores)
    if idxs.shape != scores.shape:
        raise RuntimeError(f"batched_nms: expected idxs of shape {list(scores.shape)}, got {list(idxs.shape)}")
    return _kept(boxes, scores, idxs.unique(return_inverse=True)[1], iou_threshold)  # small enough to be exact floats


def _check(boxes: Tensor, scores: Tensor) -> None:
    if boxes.ndim != 2 or boxes.shape[1] != 4 or scores.shape != boxes.shape[:1]:
        raise RuntimeError(
            f"nms: expected boxes of shape (N, 4) and N scores, got {list(boxes.shape)} and {list(scores.shape)}"
        )


def _kept(boxes: Tensor, scores: Tensor, groups: Tensor, threshold: float) -> Tensor:
    boxes = boxes.detach().to(dtypes.promote_types(boxes.dtype, dtypes.float32))
    table = cat([boxes.T, groups.to(boxes)[None]])
    waiting = scores.detach().argsort(descending=True, stable=True).to(boxes.device)
    kept = [waiting[:0]]
    while len(waiting):
        block, waiting = waiting[:_BLOCK], waiting[_BLOCK:]
        rivals = table.index_select(1, block)
        kept.append(block[_survivors(_clashes(rivals, rivals, threshold).triu(1))])
        if len(waiting):
            winners = table.index_select(1, kept[-1])
            parts = table.index_select(1, waiting).split(_MOST_PAIRS // len(kept[-1]), 1)
            waiting = waiting[cat([_clashes(winners, part, threshold).amax(0) for part in parts]) == 0]
    return cat(kept)


def _clashes(first: Tensor, second: Tensor, threshold: float) -> Tensor:
    """1 for each pair that clashes, and 0 for the others."""
    return apply(_CLASH, threshold, *first.unsqueeze(2), *second.unsqueeze(1))


def _survivors(beats: Tensor) -> Tensor:
    """Which boxes no survivor beats. Each round settles at least one more link of every chain of overlaps."""
    alive, rounds = beats.new_ones(1, len(beats)), 4
    while True:
        for _ in range(rounds):
            before, alive = alive, apply(_SPARED, alive @ beats)
        if alive.equal(before):
            return alive[0].bool()
        rounds = min(2 * rounds, 64)
