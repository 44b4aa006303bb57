"""Max pooling."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy._tensor.tensor import standalone
from gradpy.core import dtypes
from gradpy.core.shapes import Dims, Shape
from gradpy.core.window import Window, adaptive_places
from gradpy.nn.functional.windows import adaptive_counts, pooled_shape, window_of
from gradpy.ops.checks import require_float
from gradpy.primitives.max_pool import max_pooled, picked, winners

__all__ = ["adaptive_max_pool1d", "adaptive_max_pool2d", "max_pool1d", "max_pool2d"]


@overridable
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


@overridable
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


@overridable
def adaptive_max_pool1d(input: Tensor, output_size: int | Sequence[int | None], return_indices: bool = False) -> Any:
    """Like `max_pool1d`, with the windows that give `output_size` results."""
    counts = adaptive_counts("adaptive_max_pool1d", 1, input, output_size)
    result, where = _adaptive_max_pool("adaptive_max_pool1d", input.unsqueeze(-2), (1, *counts), return_indices)
    return (_row(result), _row(where)) if return_indices else _row(result)


@overridable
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
    where = winners(images.detach(), adaptive_places, (height, rows), (width, columns))
    return picked(images, where), where


def _max_pool(name: str, images: Tensor, window: Window, shape: Shape, indices_wanted: bool) -> tuple[Tensor, Tensor]:
    if images.dtype is dtypes.bool_:
        raise NotImplementedError(f"{name} is not implemented for bool")
    if window.size == images.shape[-2:] and window.padding == (0, 0) and window.dilation == (1, 1):
        # The kernel is compiled for one size of window, and this one changes with the length of the input.
        result, where = images.flatten(-2).max(-1)
        return standalone(result.view(shape)), standalone(where.view(shape))
    result, where = max_pooled(name, images, window, shape, dtypes.int64 if indices_wanted else dtypes.int32)
    return result, where
