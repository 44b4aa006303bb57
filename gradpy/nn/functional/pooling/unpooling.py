"""Putting pooled values back."""

from __future__ import annotations

import math

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy._tensor.tensor import standalone
from gradpy.core import dtypes, shapes
from gradpy.core.errors import RankError
from gradpy.core.shapes import Dims
from gradpy.nn.functional.windows import per_dimension

__all__ = ["max_unpool1d", "max_unpool2d", "max_unpool3d"]


@overridable
def max_unpool1d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Dims,
    stride: Dims | None = None,
    padding: Dims = 0,
    output_size: Dims | None = None,
) -> Tensor:
    """Put the results of `max_pool1d` back at its `indices`, with zeros between them."""
    return _unpool(1, input, indices, kernel_size, stride, padding, output_size)


@overridable
def max_unpool2d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Dims,
    stride: Dims | None = None,
    padding: Dims = 0,
    output_size: Dims | None = None,
) -> Tensor:
    """Put the results of `max_pool2d` back at its `indices`, with zeros between them."""
    return _unpool(2, input, indices, kernel_size, stride, padding, output_size)


@overridable
def max_unpool3d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Dims,
    stride: Dims | None = None,
    padding: Dims = 0,
    output_size: Dims | None = None,
) -> Tensor:
    """Put the results of `max_pool3d` back at its `indices`, with zeros between them."""
    return _unpool(3, input, indices, kernel_size, stride, padding, output_size)


def _unpool(
    rank: int,
    input: Tensor,
    indices: Tensor,
    kernel_size: Dims,
    stride: Dims | None,
    padding: Dims,
    output_size: Dims | None,
) -> Tensor:
    name = f"max_unpool{rank}d"
    if min(shapes.integers((kernel_size,)), default=0) < 0:
        raise ValueError(f"{name}: kernel_size {kernel_size} must be positive")
    size, steps, margins = per_dimension(name, rank, kernel_size, stride or kernel_size, padding)
    if min(*size, *steps) <= 0:
        raise RuntimeError(f"{name}: kernel_size {kernel_size} and stride {stride} must be positive")
    if input.ndim - rank not in (1, 2) or indices.shape != input.shape or indices.dtype is not dtypes.int64:
        raise RankError(
            f"{name}: expected a {rank + 1}-D or {rank + 2}-D input and int64 indices of its shape, got shape "
            f"{list(input.shape)} and {indices.dtype} indices of shape {list(indices.shape)}"
        )
    sizes = [(n - 1) * step + k - 2 * pad for n, k, step, pad in zip(input.shape[-rank:], size, steps, margins)]
    if output_size is not None:
        asked = shapes.integers((output_size,))
        near = all(abs(a - b) < step for a, b, step in zip(asked[-rank:], sizes, steps))
        if len(asked) not in (rank, rank + 2) or not near:
            raise ValueError(f"{name}: output_size {list(asked)} must be less than one stride from {sizes}")
        sizes = list(asked[-rank:])
    planes = input.new_zeros(*input.shape[:-rank], math.prod(sizes))
    return standalone(planes.scatter_(-1, indices.flatten(-rank), input.flatten(-rank)).unflatten(-1, sizes))
