"""Average pooling."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy._tensor.tensor import standalone
from gradpy.core import dtypes
from gradpy.core.shapes import Dims, Shape
from gradpy.core.window import Window, adaptive_places, window_places
from gradpy.nn.functional.windows import adaptive_counts, pooled_shape, window_of
from gradpy.ops.checks import require_float
from gradpy.primitives.memory import CACHED_TABLES
from gradpy.primitives.resample import SparseRows, resample_last

__all__ = ["adaptive_avg_pool1d", "adaptive_avg_pool2d", "avg_pool1d", "avg_pool2d"]


@overridable
def avg_pool1d(
    input: Tensor,
    kernel_size: Dims,
    stride: Dims | None = None,
    padding: Dims = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    """Return the mean of each window along the last dimension."""
    window = window_of("avg_pool1d", 1, kernel_size, stride, padding, 1)
    shape = pooled_shape("avg_pool1d", 1, tuple(input.shape), window, ceil_mode)
    return standalone(_average(input.unsqueeze(-2), window, shape[-2:], count_include_pad, None).squeeze(-2))


@overridable
def avg_pool2d(
    input: Tensor,
    kernel_size: Dims,
    stride: Dims | None = None,
    padding: Dims = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    """Return the mean of each window, or its sum over `divisor_override`."""
    window = window_of("avg_pool2d", 2, kernel_size, stride, padding, 1)
    shape = pooled_shape("avg_pool2d", 2, tuple(input.shape), window, ceil_mode)
    if divisor_override == 0:
        raise RuntimeError("avg_pool2d: divisor_override must not be zero")
    return _average(input, window, shape[-2:], count_include_pad, divisor_override)


def _average(images: Tensor, window: Window, counts: Shape, with_padding: bool, divisor: int | None) -> Tensor:
    floating = images.dtype.is_floating_point
    if not floating and images.dtype is not dtypes.int64:
        raise NotImplementedError(f"avg_pool is not implemented for {images.dtype}")
    plain = floating and divisor is None
    covered = [count * size for count, size in zip(counts, window.size)]
    apart = all(count == 1 or size == step for count, size, step in zip(counts, window.size, window.stride))
    if plain and apart and window.padding == (0, 0) and all(a <= b for a, b in zip(covered, images.shape[-2:])):
        whole = tuple(covered) == images.shape[-2:]
        return _block_means(images if whole else images[..., : covered[0], : covered[1]], counts)

    axes = [(window, axis, images.shape[axis - 2], counts[axis]) for axis in (0, 1)]
    rows, columns = (_window_weights(*axis, with_padding, plain) for axis in axes)
    images = resample_last(images, rows if window.size[0] > 1 or counts[0] != images.shape[-2] else None, columns)
    if plain:
        return images
    areas = divisor or images.new_tensor(np.outer(*(_widths(*axis, with_padding) for axis in axes)))
    return images.div(areas, rounding_mode=None if floating else "trunc")


def _widths(window: Window, axis: int, length: int, count: int, with_padding: bool) -> np.ndarray:
    """How many elements each window averages. What `ceil_mode` lets hang over the padding never counts."""
    starts, margin = window.stride[axis] * np.arange(count) - window.padding[axis], window.padding[axis] * with_padding
    return np.minimum(starts + window.size[axis], length + margin) - np.maximum(starts, -margin)


@lru_cache(maxsize=CACHED_TABLES)
def _window_weights(window: Window, axis: int, length: int, count: int, with_padding: bool, divide: bool) -> SparseRows:
    weights = 1 / _widths(window, axis, length, count, with_padding)[:, None] if divide else 1.0
    return SparseRows(length, window_places(length, count, window, axis), weights)


def _block_means(input: Tensor, counts: Shape) -> Tensor:
    """The means of the equal blocks that `counts` cuts the last dimensions into."""
    kept = input.ndim - len(counts)
    split = [n for size, count in zip(input.shape[kept:], counts) for n in (count, size // count)]
    return input.reshape(*input.shape[:kept], *split).mean(tuple(range(kept + 1, kept + len(split), 2)))


@overridable
def adaptive_avg_pool1d(input: Tensor, output_size: int | Sequence[int | None]) -> Tensor:
    """Average the last dimension down to `output_size` elements, whatever its size."""
    return adaptive_average(input, adaptive_counts("adaptive_avg_pool1d", 1, input, output_size))


@overridable
def adaptive_avg_pool2d(input: Tensor, output_size: int | Sequence[int | None]) -> Tensor:
    """Average images of any size down to `output_size`, in which None keeps a size."""
    return adaptive_average(input, adaptive_counts("adaptive_avg_pool2d", 2, input, output_size))


def adaptive_average(input: Tensor, counts: Shape) -> Tensor:
    """Average each of the last dimensions down to its count."""
    require_float("adaptive_avg_pool", input)
    if not math.prod(counts):
        return input[(..., *[slice(0)] * len(counts))].reshape(*input.shape[: -len(counts)], *counts).clone()
    sizes = input.shape[-len(counts) :]
    if all(size % count == 0 for size, count in zip(sizes, counts)):
        return _block_means(input, counts)
    return resample_last(
        input, *(None if n == count else _adaptive_weights(n, count) for n, count in zip(sizes, counts))
    )


@lru_cache(maxsize=CACHED_TABLES)
def _adaptive_weights(length: int, count: int) -> SparseRows:
    places = adaptive_places(length, count)
    return SparseRows(length, places, 1 / (places >= 0).sum(1, keepdims=True))
