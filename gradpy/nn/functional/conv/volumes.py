"""3-D convolution, composed from the 2-D one: the depth is handled apart from each plane."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy._tensor.tensor import standalone
from gradpy.core.shapes import Dims
from gradpy.nn.functional.conv.planes import conv2d, conv_transpose2d
from gradpy.nn.functional.windows import check_volumes, triples
from gradpy.ops.creation import arange
from gradpy.primitives.pad import padded

__all__ = ["conv3d", "conv_transpose3d"]


def _check_channels(name: str, input: Tensor, channels: int) -> None:
    if input.shape[-4] != channels:
        raise RuntimeError(f"{name}: expected input to have {channels} channels, got shape {list(input.shape)}")


@overridable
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
    check_volumes("conv3d", input, weight)
    _check_channels("conv3d", input, weight.shape[1] * groups)
    steps, gaps, margin = triples("conv3d", stride, dilation, 0 if isinstance(padding, str) else padding)
    reach = gaps[0] * (weight.shape[2] - 1)
    if min(*steps, *gaps) <= 0 or min(margin) < 0 or (padding == "same" and max(steps) > 1):
        raise RuntimeError(f"conv3d: stride {stride}, padding {padding!r} and dilation {dilation} cannot be used")
    ends = (reach // 2, reach - reach // 2) if padding == "same" else (margin[0], margin[0])
    if input.shape[-3] + sum(ends) <= reach:
        raise RuntimeError(f"conv3d: the kernel can't be deeper than the padded input of shape {list(input.shape)}")
    deep = padded(input, [ends, (0, 0), (0, 0)]) if any(ends) else input
    # The planes under one window become channels of one image, so the rest is a single conv2d.
    windows = deep.unfold(-3, reach + 1, steps[0])[..., :: gaps[0]].movedim((-5, -1), (-4, -3))
    images = windows.flatten(-4, -3).flatten(0, -4)
    around = padding if isinstance(padding, str) else margin[1:]
    planes = conv2d(images, weight.flatten(1, 2), bias, steps[1:], around, gaps[1:], groups)
    return standalone(planes.unflatten(0, windows.shape[:-4]).transpose(-4, -3).contiguous())


@overridable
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
    check_volumes(name, input, weight)
    _check_channels(name, input, weight.shape[0])
    steps, margin, extra, gaps = triples(name, stride, padding, output_padding, dilation)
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
