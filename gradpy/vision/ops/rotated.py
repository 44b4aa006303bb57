"""Rotated boxes. Angles are in degrees, anticlockwise on a picture whose y points down."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.ops.joining import cat, stack

FORMATS = {"xywhr": 5, "cxcywhr": 5, "xyxyxyxy": 8}  # and the numbers in a box


def _check(boxes: Tensor, fmt: str) -> None:
    if boxes.shape[-1:] != (FORMATS[fmt],):
        raise ValueError(f"a box in {fmt!r} has {FORMATS[fmt]} numbers, but the boxes have shape {list(boxes.shape)}")


def _sides(size: Tensor, angle: Tensor) -> tuple[Tensor, Tensor]:
    """The vectors along a box's width and its height."""
    cos, sin = angle.deg2rad().cos(), angle.deg2rad().sin()
    return size[..., :1] * cat([cos, -sin], -1), size[..., 1:] * cat([sin, cos], -1)


def _outline(corner: Tensor, across: Tensor, down: Tensor) -> list[Tensor]:
    return [corner, corner + across, corner + across + down, corner + down]


def convert(boxes: Tensor, in_fmt: str, out_fmt: str) -> Tensor:
    _check(boxes, in_fmt)
    if not boxes.is_floating_point():
        return convert(boxes.float(), in_fmt, out_fmt).round().to(boxes.dtype)
    point, size, angle = boxes[..., :2], boxes[..., 2:4], boxes[..., 4:]
    if in_fmt == "xyxyxyxy":
        across, down = boxes[..., 2:4] - point, boxes[..., 4:6] - boxes[..., 2:4]
        size = stack([across.norm(dim=-1), down.norm(dim=-1)], -1)
        angle = (point[..., 1:] - boxes[..., 3:4]).atan2(across[..., :1]).rad2deg()
    across, down = _sides(size, angle)
    corner = point - (across + down) / 2 if in_fmt == "cxcywhr" else point
    if out_fmt == "xyxyxyxy":
        return cat(_outline(corner, across, down), -1)
    return cat([corner if out_fmt == "xywhr" else corner + (across + down) / 2, size, angle], -1)


def iou(boxes1: Tensor, boxes2: Tensor) -> Tensor:
    """Of each of N boxes with each of M, in "cxcywhr". Each pair is seen from its second box, which is then upright."""
    _check(boxes1, "cxcywhr")
    _check(boxes2, "cxcywhr")
    dtype = dtypes.promote_types(boxes1.dtype, dtypes.float32)
    first, second = boxes1.to(dtype).unsqueeze(-2), boxes2.to(dtype).unsqueeze(-3)
    apart = first[..., :2] - second[..., :2]
    along_x, along_y = _sides(apart, -second[..., 4:])
    across, down = _sides(first[..., 2:4], first[..., 4:] - second[..., 4:])
    outline = stack(_outline(along_x + along_y - (across + down) / 2, across, down), -2)
    shared = _area_within(outline, second[..., 2:3] / 2, second[..., 3:4] / 2)
    union = first[..., 2] * first[..., 3] + second[..., 2] * second[..., 3] - shared
    return (shared / union).where(union > 0, 0).clamp(0, 1)


def _area_within(outline: Tensor, right: Tensor, top: Tensor) -> Tensor:
    """The area of a polygon where |x| < `right` and |y| < `top`: the integral of the clamped y along its edges."""
    (x0, y0), (x1, y1) = outline.unbind(-1), outline.roll(-1, -2).unbind(-1)
    start, end = x0.clamp(-right, right), x1.clamp(-right, right)
    run = (x1 - x0).where(x1 != x0, 1)
    a, b = (y0 + (y1 - y0) * ((x - x0) / run).clamp(0, 1) for x in (start, end))
    mean = (a + b) / 2 - _mean_above_zero(a - top, b - top) + _mean_above_zero(-top - a, -top - b)
    return ((end - start) * mean).sum(-1).abs()


def _mean_above_zero(a: Tensor, b: Tensor) -> Tensor:
    """The mean of `relu` along a line from `a` to `b`."""
    above = a.relu() + b.relu()
    return above / 2 * (above / (a.abs() + b.abs()).clamp(min=1e-30))
