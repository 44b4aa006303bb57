"""Cutting images into patches, and adding patches back into images."""

from __future__ import annotations

import math

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy.core import dtypes, shapes
from gradpy.core.errors import RankError
from gradpy.core.shapes import Dims, Shape
from gradpy.core.window import Window
from gradpy.nn.functional.windows import window_of
from gradpy.ops.checks import require_float
from gradpy.primitives.unfold import folded, unfolded, window_counts

__all__ = ["fold", "unfold"]


def _window(name: str, sizes: Shape, kernel_size: Dims, dilation: Dims, padding: Dims, stride: Dims) -> Window:
    window = window_of(name, 2, kernel_size, stride, padding, dilation)
    if min(window.padding) < 0:
        raise RuntimeError(f"{name}: padding must not be negative, got {padding}")
    if min(window_counts(window, sizes)) <= 0:
        raise RuntimeError(f"{name}: {window} does not fit images of size {list(sizes)}")
    return window


@overridable
def unfold(input: Tensor, kernel_size: Dims, dilation: Dims = 1, padding: Dims = 0, stride: Dims = 1) -> Tensor:
    """Copy each window of images into a column. The result has shape ([batch,] channels * window area, windows)."""
    if input.ndim not in (3, 4) or 0 in input.shape[-3:]:
        raise RankError(f"unfold: expected a non-empty 3-D or 4-D input, got shape {list(input.shape)}")
    if input.dtype is not dtypes.bool_ and not input.is_complex():
        require_float("unfold", input)
    return unfolded(input, _window("unfold", tuple(input.shape[-2:]), kernel_size, dilation, padding, stride))


@overridable
def fold(
    input: Tensor, output_size: Dims, kernel_size: Dims, dilation: Dims = 1, padding: Dims = 0, stride: Dims = 1
) -> Tensor:
    """Add the columns that `unfold` makes back into images of `output_size`."""
    if not input.is_complex():
        require_float("fold", input)
    sizes = shapes.pair(output_size, "fold", "output_size")
    window = _window("fold", sizes, kernel_size, dilation, padding, stride)
    shape, area, count = input.shape, math.prod(window.size), math.prod(window_counts(window, sizes))
    if len(shape) not in (2, 3) or not shape[-2] or shape[-2] % area or shape[-1] != count:
        raise RuntimeError(f"fold: expected input of shape ([batch,] channels * {area}, {count}), got {list(shape)}")
    return folded(input, window, sizes)
