"""3-D convolution and pooling, composed from the 2-D ops: the depth is handled apart from each plane."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core import shapes
from gradpy.core.shapes import Dims, Shape
from gradpy.nn.functional.averaging import adaptive_average, avg_pool2d
from gradpy.ops import rearrange
from gradpy.ops.aliasing import standalone
from gradpy.ops.base import op
from gradpy.ops.conv import conv2d, conv_transpose2d
from gradpy.ops.creation import arange
from gradpy.ops.pool import adaptive_max_pool2d, max_pool2d
from gradpy.ops.sliding import adaptive_counts

__all__ = ["adaptive_avg_pool3d", "adaptive_max_pool3d", "avg_pool3d", "conv3d", "conv_transpose3d", "max_pool3d"]


def _triples(name: str, *arguments: Dims) -> list[Shape]:
    values = [shapes.integers((each,)) for each in arguments]
    if any(len(each) not in (1, 3) for each in values):
        raise RuntimeError(f"{name}: sizes, strides, padding and dilation must be 1 or 3 integers, got {arguments}")
    return [each * (3 // len(each)) for each in values]


def _check(name: str, input: Tensor, weight: Tensor | None = None) -> None:
    if input.ndim not in (4, 5):
        raise RuntimeError(f"{name}: expected a 4-D or 5-D input, got shape {list(input.shape)}")
    if weight is not None and (weight.ndim != 5 or 0 in weight.shape[2:]):
        raise RuntimeError(f"{name}: expected a 5-D weight with a non-empty kernel, got shape {list(weight.shape)}")


def _check_channels(name: str, input: Tensor, channels: int) -> None:
    if input.shape[-4] != channels:
        raise RuntimeError(f"{name}: expected input to have {channels} channels, got shape {list(input.shape)}")


@op
def conv3d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Dims = 1,
    padding: Dims | str = 0,
    dilation: Dims = 1,
    groups: int = 1,
) -> Tensor:
    """Like `conv2d`, over volumes of shape ([batch,] in, depth, height, width)."""
    _check("conv3d", input, weight)
    _check_channels("conv3d", input, weight.shape[1] * groups)
    steps, gaps, margin = _triples("conv3d", stride, dilation, 0 if isinstance(padding, str) else padding)
    reach = gaps[0] * (weight.shape[2] - 1)
    if min(*steps, *gaps) <= 0 or min(margin) < 0 or (padding == "same" and max(steps) > 1):
        raise RuntimeError(f"conv3d: stride {stride}, padding {padding!r} and dilation {dilation} cannot be used")
    ends = (reach // 2, reach - reach // 2) if padding == "same" else (margin[0], margin[0])
    if input.shape[-3] + sum(ends) <= reach:
        raise RuntimeError(f"conv3d: the kernel can't be deeper than the padded input of shape {list(input.shape)}")
    padded = rearrange.pad(input, [ends, (0, 0), (0, 0)]) if any(ends) else input
    # The planes under one window become channels of one image, so the rest is a single conv2d.
    windows = padded.unfold(-3, reach + 1, steps[0])[..., :: gaps[0]].movedim((-5, -1), (-4, -3))
    images = windows.flatten(-4, -3).flatten(0, -4)
    around = padding if isinstance(padding, str) else margin[1:]
    planes = conv2d(images, weight.flatten(1, 2), bias, steps[1:], around, gaps[1:], groups)
    return standalone(planes.unflatten(0, windows.shape[:-4]).transpose(-4, -3).contiguous())


@op
def conv_transpose3d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Dims = 1,
    padding: Dims = 0,
    output_padding: Dims = 0,
    groups: int = 1,
    dilation: Dims = 1,
) -> Tensor:
    """Like `conv_transpose2d`, for volumes, with filters of shape (in, out / groups, depth, height, width)."""
    name = "conv_transpose3d"
    _check(name, input, weight)
    _check_channels(name, input, weight.shape[0])
    steps, margin, extra, gaps = _triples(name, stride, padding, output_padding, dilation)
    depth, taps = input.shape[-3], weight.shape[2]
    full = (depth - 1) * steps[0] + (taps - 1) * gaps[0] + 1 + extra[0]
    if min(steps[0], gaps[0]) <= 0 or not (0 <= extra[0] < max(steps[0], gaps[0]) and 0 <= 2 * margin[0] < full):
        raise RuntimeError(
            f"{name}: stride {stride}, padding {padding}, output_padding {output_padding} and dilation {dilation} "
            f"cannot be used on shape {list(input.shape)}"
        )
    if bias is not None and bias.shape != (weight.shape[1] * groups,):
        raise RuntimeError(f"{name}: expected a bias of shape [{weight.shape[1] * groups}], not {list(bias.shape)}")
    images = input.transpose(-4, -3).flatten(0, -4)
    planes = conv_transpose2d(images, weight.flatten(1, 2), None, steps[1:], margin[1:], extra[1:], groups, gaps[1:])
    # Each plane of the input has made one plane for each tap. Those that land at the same depth add up.
    spread = planes.view(*input.shape[:-4], depth, weight.shape[1] * groups, taps, *planes.shape[-2:])
    spread = spread.transpose(-5, -4).flatten(-4, -3)
    places = arange(depth, device=planes.device)[:, None] * steps[0] + arange(taps, device=planes.device) * gaps[0]
    result = spread.new_zeros(*spread.shape[:-3], full, *spread.shape[-2:]).index_add(-3, places.flatten(), spread)
    result = result.narrow(-3, margin[0], full - 2 * margin[0])
    return standalone(result.contiguous()) if bias is None else result + bias.view(-1, 1, 1, 1)


def _planes(input: Tensor) -> Tensor:
    return input.flatten(0, -3)


def _columns(planes: Tensor, input: Tensor) -> Tensor:
    """Pooled planes as images whose height is the depth."""
    return planes.flatten(-2).unflatten(0, input.shape[:-2])


def _deepest(input: Tensor, planes: Any, pool: Any, return_indices: bool) -> Any:
    """Finish a max pooling along the depth. `planes` is the result within each plane."""
    if not return_indices:
        return standalone(pool(_columns(planes, input)).unflatten(-1, planes.shape[-2:]))
    size = planes[0].shape[-2:]
    values, chosen = pool(_columns(planes[0], input))
    depths = chosen // values.shape[-1]
    places = depths * input.shape[-2:].numel() + _columns(planes[1], input).gather(-2, depths)
    return standalone(values.unflatten(-1, size)), standalone(places.unflatten(-1, size))


@op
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
    _check("max_pool3d", input)
    window = _triples("max_pool3d", kernel_size, stride or kernel_size, padding, dilation)
    within: list[Any] = [each[1:] for each in window]
    along: list[Any] = [(each[0], neutral) for each, neutral in zip(window, (1, 1, 0, 1))]
    options: list[Any] = [ceil_mode, return_indices]
    planes = max_pool2d(_planes(input), *within, *options)
    return _deepest(input, planes, lambda columns: max_pool2d(columns, *along, *options), return_indices)


@op
def adaptive_max_pool3d(input: Tensor, output_size: int | Sequence[int | None], return_indices: bool = False) -> Any:
    """Like `max_pool3d`, with the windows that give volumes of `output_size`, in which None keeps a size."""
    depth, *size = adaptive_counts("adaptive_max_pool3d", 3, input, output_size)
    planes = adaptive_max_pool2d(_planes(input), size, return_indices)
    return _deepest(input, planes, lambda x: adaptive_max_pool2d(x, (depth, None), return_indices), return_indices)


@op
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
    _check("avg_pool3d", input)
    size, steps, margin = _triples("avg_pool3d", kernel_size, stride or kernel_size, padding)
    options = ceil_mode, count_include_pad
    planes = avg_pool2d(_planes(input), size[1:], steps[1:], margin[1:], *options, divisor_override and 1)
    along = (size[0], 1), (steps[0], 1), (margin[0], 0)
    result = avg_pool2d(_columns(planes, input), *along, *options, divisor_override)
    return standalone(result.unflatten(-1, planes.shape[-2:]))


@op
def adaptive_avg_pool3d(input: Tensor, output_size: int | Sequence[int | None]) -> Tensor:
    """Average volumes of any size down to `output_size`, in which None keeps a size."""
    return adaptive_average(input, adaptive_counts("adaptive_avg_pool3d", 3, input, output_size))
