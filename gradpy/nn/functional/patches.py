"""Cutting images into patches, and adding patches back into images. Each is the other's gradient."""

from __future__ import annotations

import math
from functools import lru_cache

from gradpy._tensor import Tensor
from gradpy.core import dtypes, shapes
from gradpy.core.errors import RankError
from gradpy.core.layout import Layout
from gradpy.core.shapes import Dims, Shape
from gradpy.core.window import Window
from gradpy.ops import rearrange, sliding
from gradpy.ops.aliasing import standalone, view_by
from gradpy.ops.base import op, require_float
from gradpy.ops.record import record
from gradpy.ops.taps import CACHED_TABLES, Taps, blend


def _window(name: str, sizes: Shape, kernel_size: Dims, dilation: Dims, padding: Dims, stride: Dims) -> Window:
    window = sliding.window_of(name, 2, kernel_size, stride, padding, dilation)
    if min(window.padding) < 0:
        raise RuntimeError(f"{name}: padding must not be negative, got {padding}")
    if min(_counts(window, sizes)) <= 0:
        raise RuntimeError(f"{name}: {window} does not fit images of size {list(sizes)}")
    return window


def _counts(window: Window, sizes: Shape) -> Shape:
    return window.fits(0, sizes[0]), window.fits(1, sizes[1])


@op
def unfold(input: Tensor, kernel_size: Dims, dilation: Dims = 1, padding: Dims = 0, stride: Dims = 1) -> Tensor:
    """Copy each window of images into a column. The result has shape ([batch,] channels * window area, windows)."""
    if input.ndim not in (3, 4) or 0 in input.shape[-3:]:
        raise RankError(f"unfold: expected a non-empty 3-D or 4-D input, got shape {list(input.shape)}")
    if input.dtype is not dtypes.bool_:
        require_float("unfold", input)
    sizes = tuple(input.shape[-2:])
    window = _window("unfold", sizes, kernel_size, dilation, padding, stride)
    counts = _counts(window, sizes)

    def windows(images: Layout) -> Layout:
        steps = [step * n for pair in (window.dilation, window.stride) for step, n in zip(images.strides[-2:], pair)]
        return images._replace(
            shape=(*images.shape[:-2], *window.size, *counts), strides=(*images.strides[:-2], *steps)
        )

    images = input.detach()
    if any(window.padding):
        images = rearrange.pad(images, [(each, each) for each in window.padding])
    patches = view_by("unfold", images, windows)
    columns = input.new_empty(patches.shape).copy_(patches).flatten(-2).flatten(-4, -2)
    return record("unfold", standalone(columns), (input, _fold, window, sizes))


@op
def fold(
    input: Tensor, output_size: Dims, kernel_size: Dims, dilation: Dims = 1, padding: Dims = 0, stride: Dims = 1
) -> Tensor:
    """Add the columns that `unfold` makes back into images of `output_size`."""
    require_float("fold", input)
    sizes = shapes.pair(output_size, "fold", "output_size")
    window = _window("fold", sizes, kernel_size, dilation, padding, stride)
    shape, area, count = input.shape, math.prod(window.size), math.prod(_counts(window, sizes))
    if len(shape) not in (2, 3) or not shape[-2] or shape[-2] % area or shape[-1] != count:
        raise RuntimeError(f"fold: expected input of shape ([batch,] channels * {area}, {count}), got {list(shape)}")
    return _fold(input, window, sizes)


def _fold(columns: Tensor, window: Window, sizes: Shape) -> Tensor:
    patches = columns.unflatten(-1, _counts(window, sizes)).unflatten(-3, (-1, *window.size))
    grid = patches.transpose(-3, -2).flatten(-2).flatten(-3, -2)  # each axis now runs over (tap, window)
    return blend(blend(grid, -2, _overlaps(window, 0, sizes[0])), -1, _overlaps(window, 1, sizes[1]))


@lru_cache(maxsize=CACHED_TABLES)
def _overlaps(window: Window, axis: int, length: int) -> Taps:
    """For each pixel along an axis, the (tap, window) pairs that cover it."""
    places = sliding.window_places(length, window.fits(axis, length), window, axis)
    return Taps(length, places.T.reshape(-1, 1)).transposed
