"""Max pooling."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gradpy.backends.array import Array
from gradpy.core import dtypes
from gradpy.core.shapes import Dims, Shape
from gradpy.core.window import Window
from gradpy.ops.aliasing import standalone
from gradpy.ops.base import Tensor, allocate, backend_of, op, require_float
from gradpy.ops.record import record
from gradpy.ops.sliding import adaptive_counts, adaptive_places, pooled_shape, window_of, window_places
from gradpy.ops.taps import table

__all__ = ["max_pool1d", "max_pool2d"]


@op
def max_pool1d(
    input: Tensor,
    kernel_size: Dims,
    stride: Dims | None = None,
    padding: Dims = 0,
    dilation: Dims = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """Return the largest element of each window along the last dimension, and with `return_indices` its place."""
    window = window_of("max_pool1d", 1, kernel_size, stride, padding, dilation)
    shape = pooled_shape("max_pool1d", 1, input._array.layout.shape, window, ceil_mode)
    result, where = _max_pool("max_pool1d", input.unsqueeze(-2), window, shape, return_indices)
    return (_row(result), _row(where)) if return_indices else _row(result)


@op
def max_pool2d(
    input: Tensor,
    kernel_size: Dims,
    stride: Dims | None = None,
    padding: Dims = 0,
    dilation: Dims = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """Return the largest pixel of each window, and with `return_indices` its place in its plane."""
    window = window_of("max_pool2d", 2, kernel_size, stride, padding, dilation)
    shape = pooled_shape("max_pool2d", 2, input._array.layout.shape, window, ceil_mode)
    results = _max_pool("max_pool2d", input, window, shape, return_indices)
    return results if return_indices else results[0]


@op
def adaptive_max_pool1d(input: Tensor, output_size: int | Sequence[int | None], return_indices: bool = False) -> Any:
    """Like `max_pool1d`, with the windows that give `output_size` results."""
    counts = adaptive_counts("adaptive_max_pool1d", 1, input, output_size)
    result, where = _adaptive_max_pool("adaptive_max_pool1d", input.unsqueeze(-2), (1, *counts), return_indices)
    return (_row(result), _row(where)) if return_indices else _row(result)


@op
def adaptive_max_pool2d(input: Tensor, output_size: int | Sequence[int | None], return_indices: bool = False) -> Any:
    """Like `max_pool2d`, with the windows that give images of `output_size`, in which None keeps a size."""
    counts = adaptive_counts("adaptive_max_pool2d", 2, input, output_size)
    results = _adaptive_max_pool("adaptive_max_pool2d", input, counts, return_indices)
    return results if return_indices else results[0]


def _row(images: Tensor) -> Tensor:
    return standalone(images.squeeze(-2))


def _adaptive_max_pool(name: str, images: Tensor, counts: Shape, indices_wanted: bool) -> tuple[Tensor, Tensor]:
    require_float(name, images)
    (height, width), (rows, columns) = images.shape[-2:], counts
    if rows and columns and height % rows == width % columns == 0:
        size = height // rows, width // columns
        return _max_pool(
            name, images, Window(size, size, (0, 0), (1, 1)), (*images.shape[:-2], *counts), indices_wanted
        )
    where = _winners(images.detach(), adaptive_places, (height, rows), (width, columns))
    return _pick(images, where), where


def _max_pool(name: str, images: Tensor, window: Window, shape: Shape, indices_wanted: bool) -> tuple[Tensor, Tensor]:
    if images.dtype is dtypes.bool_:
        raise NotImplementedError(f"{name} is not implemented for bool")
    backend, source = backend_of(images), images._array.layout.shape
    if window.size == source[-2:] and window.padding == (0, 0) and window.dilation == (1, 1):
        # The kernel below is compiled for one size of window, and this one changes with the length of the input.
        result, where = images.flatten(-2).max(-1)
        return standalone(result.view(shape)), standalone(where.view(shape))
    loop = math.prod(window.extent(axis) + window.stride[axis] - 1 for axis in (0, 1))  # the gradient's, at most
    if backend.fused and loop <= backend.fused.max_row:
        result = allocate(backend, images.dtype, shape)
        where = allocate(backend, dtypes.int64 if indices_wanted else dtypes.int32, shape)
        backend.fused.max_pool(_planes(images.contiguous()), window, _planes(result), _planes(where))
        return record(name, result, (images, _unpool, where, window, source)), where
    axes = [(source[axis - 2], shape[axis - 2], window, axis) for axis in (0, 1)]
    where = _winners(images.detach(), window_places, *axes)
    result = _pick(images, where)
    if any(gap > length for gap, length in zip(window.dilation, source[-2:])):
        down, across = (table(images, _misses, *axis) for axis in axes)
        lowest = -math.inf if images.dtype.is_floating_point else dtypes.iinfo(images.dtype).min
        result = result.masked_fill(down[:, None] | across, lowest)
    return result, where


def _misses(*axis: Any) -> np.ndarray:
    """Which windows step over the whole image, and see only padding."""
    return window_places(*axis).max(1) < 0


def _planes(x: Tensor) -> Array:
    shape = x._array.layout.shape
    return x._array.reshaped((math.prod(shape[:-2]), *shape[-2:]))


def _pick(images: Tensor, where: Tensor) -> Tensor:
    return standalone(images.flatten(-2).gather(-1, where.flatten(-2)).view(where.shape))


def _unpool(grad: Tensor, where: Tensor, window: Window, shape: Shape) -> Tensor:
    backend = backend_of(grad)
    assert backend.fused
    result = allocate(backend, grad.dtype, shape)
    backend.fused.max_unpool(_planes(grad.contiguous()), _planes(where), window, _planes(result))
    return record("max_unpool2d", result, (grad, _pick, where))


def _winners(images: Tensor, find: Callable[..., np.ndarray], *axes: tuple[Any, ...]) -> Tensor:
    """The composed form: list each window's pixels, which `find(*axis)` gives, and take their argmax."""
    down, across = (table(images, _on_image, find, *axis) for axis in axes)
    places = (down[:, None, :, None] * images.shape[-1] + across[:, None, :]).flatten(-2)
    best = images.flatten(-2)[..., places].argmax(-1, keepdim=True)
    return standalone(places.expand(*best.shape[:-1], -1).gather(-1, best).squeeze(-1))


def _on_image(find: Callable[..., np.ndarray], *axis: Any) -> np.ndarray:
    """Each window's places along an axis. The first real pixel stands in for those outside the image."""
    places = find(*axis)
    first = np.take_along_axis(places, (places >= 0).argmax(1, keepdims=True), 1).clip(0)
    return np.where(places >= 0, places, first)
