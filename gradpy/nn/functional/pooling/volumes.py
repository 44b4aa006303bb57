"""3-D pooling, composed from the 2-D ops: the depth is handled apart from each plane."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy._tensor.tensor import standalone
from gradpy.core import dtypes
from gradpy.core.shapes import Dims
from gradpy.nn.functional.pooling.average import adaptive_average, avg_pool2d
from gradpy.nn.functional.pooling.maximum import adaptive_max_pool2d, max_pool2d
from gradpy.nn.functional.windows import adaptive_counts, check_volumes, triples

__all__ = ["adaptive_avg_pool3d", "adaptive_max_pool3d", "avg_pool3d", "max_pool3d"]


def _planes(input: Tensor) -> Tensor:
    return input.flatten(0, -3).unsqueeze(1)


def _columns(planes: Tensor, input: Tensor) -> Tensor:
    """Pooled planes as images whose height is the depth."""
    return planes.flatten(-3).unflatten(0, input.shape[:-2])


def _deepest(input: Tensor, planes: Any, pool: Any, return_indices: bool) -> Any:
    """Finish a max pooling along the depth. `planes` is the result within each plane."""
    if not return_indices:
        return standalone(pool(_columns(planes, input)).unflatten(-1, planes.shape[-2:]))
    size = planes[0].shape[-2:]
    values, chosen = pool(_columns(planes[0], input))
    depths = chosen // values.shape[-1]
    places = depths * input.shape[-2:].numel() + _columns(planes[1], input).gather(-2, depths)
    return standalone(values.unflatten(-1, size)), standalone(places.unflatten(-1, size))


@overridable
def max_pool3d(
    input: Tensor,
    kernel_size: Dims,
    stride: Dims | None = None,
    padding: Dims = 0,
    dilation: Dims = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """Return the largest voxel of each window, and with `return_indices` its place in its volume."""
    check_volumes("max_pool3d", input)
    window = triples("max_pool3d", kernel_size, stride or kernel_size, padding, dilation)
    within: list[Any] = [each[1:] for each in window]
    along: list[Any] = [(each[0], neutral) for each, neutral in zip(window, (1, 1, 0, 1))]
    options: list[Any] = [ceil_mode, return_indices]
    planes = max_pool2d(_planes(input), *within, *options)
    return _deepest(input, planes, lambda columns: max_pool2d(columns, *along, *options), return_indices)


@overridable
def adaptive_max_pool3d(input: Tensor, output_size: int | Sequence[int | None], return_indices: bool = False) -> Any:
    """Like `max_pool3d`, with the windows that give volumes of `output_size`, in which None keeps a size."""
    depth, *size = adaptive_counts("adaptive_max_pool3d", 3, input, output_size)
    planes = adaptive_max_pool2d(_planes(input), size, return_indices)
    return _deepest(input, planes, lambda x: adaptive_max_pool2d(x, (depth, None), return_indices), return_indices)


@overridable
def avg_pool3d(
    input: Tensor,
    kernel_size: Dims,
    stride: Dims | None = None,
    padding: Dims = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    """Return the mean of each window of voxels, or its sum over `divisor_override`."""
    check_volumes("avg_pool3d", input)
    size, steps, margin = triples("avg_pool3d", kernel_size, stride or kernel_size, padding)
    options = ceil_mode, count_include_pad
    if not input.is_floating_point() and not divisor_override:  # each of two divisions would round
        ones = input.new_ones((1, *input.shape[-3:]), dtype=dtypes.float32)
        sums, means = (avg_pool3d(ones, size, steps, margin, *options, divisor) for divisor in (1, None))
        totals = avg_pool3d(input, size, steps, margin, *options, 1)
        return totals.div((sums / means).round().long(), rounding_mode="trunc")
    planes = avg_pool2d(_planes(input), size[1:], steps[1:], margin[1:], *options, divisor_override and 1)
    along = (size[0], 1), (steps[0], 1), (margin[0], 0)
    result = avg_pool2d(_columns(planes, input), *along, *options, divisor_override)
    return standalone(result.unflatten(-1, planes.shape[-2:]))


@overridable
def adaptive_avg_pool3d(input: Tensor, output_size: int | Sequence[int | None]) -> Tensor:
    """Average volumes of any size down to `output_size`, in which None keeps a size."""
    return adaptive_average(input, adaptive_counts("adaptive_avg_pool3d", 3, input, output_size))
