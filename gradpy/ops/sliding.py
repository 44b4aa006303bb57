"""The arguments and windows that convolution and pooling share. A 1-D op runs on images of one row."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from gradpy.core import shapes
from gradpy.core.errors import RankError
from gradpy.core.shapes import Dims, Shape
from gradpy.core.window import Pair, Window
from gradpy.ops.base import Tensor

CACHED_SHAPES = 1024  # checking a layer's geometry costs more host time than launching its kernel


def per_axis(name: str, rank: int, argument: str, value: Dims, neutral: int = 1) -> Pair:
    """An argument of a 1-D or 2-D op as (height, width). The height of a 1-D one is `neutral`."""
    if type(value) is int:
        return value if rank == 2 else neutral, value
    if rank == 2:
        return shapes.pair(value, name, argument)
    values = shapes.integers((value,))
    if len(values) != 1:
        raise RuntimeError(f"{name}: {argument} must be one integer, got {list(values)}")
    return neutral, values[0]


def window_of(name: str, rank: int, kernel_size: Dims, stride: Dims | None, padding: Dims, dilation: Dims) -> Window:
    """The window of a pooling op, whose stride defaults to its size."""
    size = per_axis(name, rank, "kernel_size", kernel_size)
    steps = size if stride is None or stride in ((), []) else per_axis(name, rank, "stride", stride)
    gaps = per_axis(name, rank, "dilation", dilation)
    if min(*size, *steps, *gaps) <= 0:
        raise RuntimeError(
            f"{name}: kernel_size {kernel_size}, stride {stride} and dilation {dilation} must be positive"
        )
    return Window(size, steps, per_axis(name, rank, "padding", padding, 0), gaps)


@lru_cache(maxsize=CACHED_SHAPES)
def pooled_shape(name: str, rank: int, shape: Shape, window: Window, ceil_mode: bool) -> Shape:
    """The shape of a pooling op's result, as images."""
    _check_rank(name, rank, shape, rank + 1)
    size, padding = list(window.size[-rank:]), list(window.padding[-rank:])
    if not all(0 <= pad <= taps // 2 for pad, taps in zip(padding, size)):
        raise RuntimeError(f"{name}: padding {padding} must be from 0 to half of kernel_size {size}")
    counts = window.fits(0, shape[-2], ceil_mode) if rank == 2 else 1, window.fits(1, shape[-1], ceil_mode)
    if min(counts) <= 0:
        raise RuntimeError(f"{name}: a window of size {size} does not fit an input of shape {list(shape)}")
    return (*shape[:-rank], *counts)


def adaptive_counts(name: str, rank: int, input: Tensor, output_size: int | Sequence[int | None]) -> Shape:
    """An adaptive op's number of windows along each of the last `rank` dimensions."""
    shape = input._array.layout.shape
    if len(shape) <= rank and rank > 1 and isinstance(output_size, Sequence):
        raise ValueError(f"{name}: expected a {rank + 1}-D or {rank + 2}-D input, got shape {list(shape)}")
    # Only these two averages accept an input without channels.
    _check_rank(name, rank, shape, rank if name in ("adaptive_avg_pool1d", "adaptive_avg_pool2d") else rank + 1)
    asked = output_size if isinstance(output_size, Sequence) else [output_size] * rank
    counts = shapes.integers([size if count is None else count for count, size in zip(asked, shape[-rank:])])
    if len(asked) != rank or min(counts) < 0:
        raise RuntimeError(f"{name}: output_size must be {rank} non-negative integers, got {output_size}")
    return counts


def _check_rank(name: str, rank: int, shape: Shape, filled: int) -> None:
    """The last `filled` dimensions must have elements."""
    if len(shape) - rank not in (1, 2) or 0 in shape[-filled:]:
        raise RankError(f"{name}: expected a non-empty {rank + 1}-D or {rank + 2}-D input, got shape {list(shape)}")


def spanned(window: Window, axis: int, count: int) -> int:
    """The fewest elements along which `count` windows fit."""
    return (count - 1) * window.stride[axis] + window.extent(axis) - 2 * window.padding[axis]


def window_places(length: int, count: int, window: Window, axis: int) -> np.ndarray:
    """For each of `count` windows, a row of its places among `length` elements. Those in the padding are -1."""
    starts = window.stride[axis] * np.arange(count) - window.padding[axis]
    places = starts[:, None] + window.dilation[axis] * np.arange(window.size[axis])
    return np.where((places >= 0) & (places < length), places, -1)


def adaptive_places(length: int, count: int) -> np.ndarray:
    """Like `window_places`, for windows that share out the elements. Shorter rows end in -1."""
    edges = length * np.arange(count + 1)[:, None]
    starts, ends = edges[:-1] // max(count, 1), -(-edges[1:] // max(count, 1))
    places = starts + np.arange((ends - starts).max(initial=1))
    return np.where(places < ends, places, -1)
