"""The arguments that convolution and pooling share. A 1-D op runs on images of one row, and a 3-D one on planes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from gradpy._tensor import Tensor
from gradpy.core import shapes
from gradpy.core.errors import RankError
from gradpy.core.shapes import Dims, Shape
from gradpy.core.window import Pair, Window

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


def per_dimension(name: str, rank: int, *arguments: Dims) -> list[Shape]:
    values = [shapes.integers((each,)) for each in arguments]
    if any(len(each) not in (1, rank) for each in values):
        raise RuntimeError(f"{name}: sizes, strides, padding and dilation must be 1 or {rank} integers: {arguments}")
    return [each * (rank // len(each)) for each in values]


def triples(name: str, *arguments: Dims) -> list[Shape]:
    return per_dimension(name, 3, *arguments)


def check_volumes(name: str, input: Tensor, weight: Tensor | None = None) -> None:
    if input.ndim not in (4, 5):
        raise RuntimeError(f"{name}: expected a 4-D or 5-D input, got shape {list(input.shape)}")
    if weight is not None and (weight.ndim != 5 or 0 in weight.shape[2:]):
        raise RuntimeError(f"{name}: expected a 5-D weight with a non-empty kernel, got shape {list(weight.shape)}")
