"""Boxes: their formats, sizes and overlaps. A box is (x1, y1, x2, y2) unless a format says otherwise."""

from __future__ import annotations

import math

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.ops.joining import cat, stack
from gradpy.vision.ops import rotated

__all__ = [
    "box_area", "box_convert", "box_iou", "clip_boxes_to_image", "complete_box_iou", "distance_box_iou",
    "generalized_box_iou", "masks_to_boxes", "remove_small_boxes",
]  # fmt: skip

_UPRIGHT = ("xyxy", "xywh", "cxcywh")


def box_convert(boxes: Tensor, in_fmt: str, out_fmt: str) -> Tensor:
    """Convert among "xyxy", "xywh" and "cxcywh", or among the rotated "xywhr", "cxcywhr" and "xyxyxyxy"."""
    if not {in_fmt, out_fmt} <= {*_UPRIGHT, *rotated.FORMATS}:
        raise ValueError(f"box_convert: expected two of {[*_UPRIGHT, *rotated.FORMATS]}, got {in_fmt!r}, {out_fmt!r}")
    if (in_fmt in _UPRIGHT) != (out_fmt in _UPRIGHT):
        raise NotImplementedError(f"box_convert: only one of {in_fmt!r} and {out_fmt!r} is a rotated format")
    if in_fmt == out_fmt:
        return boxes.clone()
    if in_fmt not in _UPRIGHT:
        return rotated.convert(boxes, in_fmt, out_fmt)
    low, high = _corners(boxes, in_fmt)
    if out_fmt == "xyxy":
        return cat([low, high], -1)
    return cat([low if out_fmt == "xywh" else (low + high) / 2, high - low], -1)


def _corners(boxes: Tensor, fmt: str = "xyxy") -> tuple[Tensor, Tensor]:
    if fmt not in _UPRIGHT:
        raise ValueError(f"expected a box format among {list(_UPRIGHT)}, got {fmt!r}")
    if boxes.shape[-1:] != (4,):
        raise ValueError(f"a box has 4 numbers, but the boxes have shape {list(boxes.shape)}")
    first, second = boxes[..., :2], boxes[..., 2:]
    if fmt == "cxcywh":
        return first - second / 2, first + second / 2
    return first, first + second if fmt == "xywh" else second


def _widened(boxes: Tensor) -> Tensor:
    """In a dtype that can hold their areas."""
    return boxes if boxes.itemsize >= 4 else boxes.to(dtypes.float32 if boxes.is_floating_point() else dtypes.int32)


def _area(sides: Tensor) -> Tensor:
    return sides[..., 0] * sides[..., 1]


def box_area(boxes: Tensor, fmt: str = "xyxy") -> Tensor:
    """Return the area of each box."""
    low, high = _corners(boxes := _widened(boxes), fmt)
    return _area(high - low if fmt == "xyxy" else boxes[..., 2:])


class _Pairs:
    """Each of N boxes with each of M."""

    def __init__(self, boxes1: Tensor, boxes2: Tensor, fmt: str = "xyxy") -> None:
        self.low1, self.high1 = _corners(_widened(boxes1).unsqueeze(-2), fmt)
        self.low2, self.high2 = _corners(_widened(boxes2).unsqueeze(-3), fmt)
        shared = _area((self.high1.minimum(self.high2) - self.low1.maximum(self.low2)).clamp(min=0))
        self.union = _area(self.high1 - self.low1) + _area(self.high2 - self.low2) - shared
        self.iou = shared / self.union

    def hull(self) -> Tensor:
        """The sides of the smallest box around both."""
        return (self.high1.maximum(self.high2) - self.low1.minimum(self.low2)).clamp(min=0)

    def distance_iou(self, eps: float) -> Tensor:
        apart = ((self.low1 + self.high1) - (self.low2 + self.high2)) / 2
        return self.iou - apart.square().sum(-1) / (self.hull().square().sum(-1) + eps)


def box_iou(boxes1: Tensor, boxes2: Tensor, fmt: str = "xyxy") -> Tensor:
    """Return the intersection over the union of each of N boxes with each of M, with shape (..., N, M)."""
    if fmt in rotated.FORMATS:
        return rotated.iou(box_convert(boxes1, fmt, "cxcywhr"), box_convert(boxes2, fmt, "cxcywhr"))
    return _Pairs(boxes1, boxes2, fmt).iou


def generalized_box_iou(boxes1: Tensor, boxes2: Tensor) -> Tensor:
    """`box_iou`, less the share of the box around both that neither covers."""
    pairs = _Pairs(boxes1, boxes2)
    hull = _area(pairs.hull())
    return pairs.iou - (hull - pairs.union) / hull


def distance_box_iou(boxes1: Tensor, boxes2: Tensor, eps: float = 1e-7) -> Tensor:
    """`box_iou`, less the squared distance between the centres over the squared diagonal of the box around both."""
    return _Pairs(boxes1, boxes2).distance_iou(eps)


def complete_box_iou(boxes1: Tensor, boxes2: Tensor, eps: float = 1e-7) -> Tensor:
    """`distance_box_iou`, less a penalty for different aspect ratios."""
    pairs = _Pairs(boxes1, boxes2)
    first, second = (
        (sides[..., 0] / sides[..., 1]).atan() for sides in (pairs.high1 - pairs.low1, pairs.high2 - pairs.low2)
    )
    penalty = ((first - second) * (2 / math.pi)).square()
    return pairs.distance_iou(eps) - penalty * (penalty / (1 - pairs.iou + penalty + eps)).detach()


def remove_small_boxes(boxes: Tensor, min_size: float) -> Tensor:
    """Return the indices of the boxes whose sides are both at least `min_size`."""
    low, high = _corners(boxes)
    return (high - low >= min_size).all(-1).nonzero()[:, 0]


def clip_boxes_to_image(boxes: Tensor, size: tuple[int, int]) -> Tensor:
    """Return the parts of the boxes that lie in an image of `size` (height, width)."""
    height, width = size
    return stack([boxes[..., 0::2].clamp(0, width), boxes[..., 1::2].clamp(0, height)], -1).flatten(-2)


def masks_to_boxes(masks: Tensor) -> Tensor:
    """Return the first and last column and row that each mask of (N, H, W) uses. An empty mask gives zeros."""
    if not masks.numel():
        return masks.new_zeros((0, 4), dtype=dtypes.float32)
    if masks.ndim != 3:
        raise ValueError(f"masks_to_boxes: expected shape (N, H, W), got {list(masks.shape)}")
    used = [masks.bool().any(dim).float() for dim in (1, 2)]
    ends = [each.argmax(1) for each in used] + [each.shape[1] - 1 - each.flip(1).argmax(1) for each in used]
    return stack(ends, 1) * used[0].amax(1, keepdim=True)
