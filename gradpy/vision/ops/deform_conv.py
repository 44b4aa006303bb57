"""Deformable convolution: each tap reads the image at an offset of its own."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy.nn import Module, Parameter, init
from gradpy.nn.modules.utils import _pair
from gradpy.ops.creation import arange, empty
from gradpy.ops.joining import stack
from gradpy.vision.ops import bins

Pair = int | Sequence[int]


@overridable
def deform_conv2d(
    input: Tensor,
    offset: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Pair = (1, 1),
    padding: Pair = (0, 0),
    dilation: Pair = (1, 1),
    mask: Tensor | None = None,
) -> Tensor:
    """A convolution whose taps are moved by `offset`, read bilinearly, and scaled by `mask`.

    For each result pixel, `offset` has a (y, x) pair of channels for each tap of each of several groups of input
    channels, and `mask` has one channel.
    """
    if input.ndim != 4 or weight.ndim != 4 or not weight.numel() or not input.is_floating_point():
        raise RuntimeError(
            f"deform_conv2d: expected 4-D floats, got {input.dtype} {list(input.shape)}, weight {list(weight.shape)}"
        )
    (batch, channels, height, width), taps = input.shape, math.prod(weight.shape[2:])
    groups = channels // weight.shape[1]
    if not groups or channels % weight.shape[1] or len(weight) % groups:
        raise RuntimeError(f"deform_conv2d: weight {list(weight.shape)} does not suit {channels} input channels")
    axes = zip(input.shape[2:], weight.shape[2:], _pair(stride), _pair(padding), _pair(dilation))
    ys, xs = (_undeformed(input, *axis) for axis in axes)
    size = ys.shape[1], xs.shape[1]
    teams = _offset_groups(offset, mask, batch, channels, taps, size)

    pixels = bins.as_rows(input.unflatten(1, (teams, channels // teams)))
    dy, dx = offset.to(pixels).reshape(batch * teams, *weight.shape[2:], 2, *size).unbind(3)
    rows, row_weights = _neighbours(dy + ys[:, None, :, None], height)
    columns, column_weights = _neighbours(dx + xs[:, None, :], width)
    if mask is not None:
        row_weights = row_weights * mask.reshape(*dy.shape, 1)
    origins = arange(batch * teams, device=input.device).view(-1, 1, 1, 1, 1, 1) * (height * width)
    places = (origins + rows * width)[..., None] + columns[..., None, :]
    weights = row_weights[..., None] * column_weights[..., None, :]
    read = bins.in_pieces(bins.weighted_sum, pixels, places.reshape(-1, 4), weights.reshape(-1, 4))

    patches = read.view(batch, teams, taps, math.prod(size), channels // teams).permute(0, 1, 4, 2, 3)
    filters = weight.to(pixels).reshape(groups, len(weight) // groups, -1)
    result = (filters @ patches.reshape(batch, groups, filters.shape[2], math.prod(size))).view(
        batch, len(weight), *size
    )
    return (result if bias is None else result + bias.view(len(weight), 1, 1)).to(input.dtype)


def _undeformed(input: Tensor, size: int, kernel: int, stride: int, padding: int, dilation: int) -> Tensor:
    """Along one axis, where each tap reads for each result."""
    if stride < 1 or dilation < 1 or padding < 0 or (room := size + 2 * padding - dilation * (kernel - 1)) < 1:
        raise RuntimeError(f"deform_conv2d: {kernel=}, {stride=}, {padding=} and {dilation=} do not fit {size} pixels")
    starts = arange(-padding, room - padding, stride, device=input.device)
    return starts + arange(kernel, device=input.device)[:, None] * dilation


def _offset_groups(
    offset: Tensor, mask: Tensor | None, batch: int, channels: int, taps: int, size: Sequence[int]
) -> int:
    groups = offset.shape[1] // (2 * taps) if offset.ndim == 4 else 0
    if not groups or channels % groups or offset.shape != (batch, 2 * groups * taps, *size):
        raise RuntimeError(
            f"deform_conv2d: expected offset of shape [{batch}, {2 * taps} * groups, {size[0]}, {size[1]}], where "
            f"groups divides {channels}, got {list(offset.shape)}"
        )
    if mask is not None and list(mask.shape) != (expected := [batch, groups * taps, *size]):
        raise RuntimeError(f"deform_conv2d: expected mask of shape {expected}, got {list(mask.shape)}")
    return groups


def _neighbours(points: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """The two pixels around each point, with their weights. One outside the image has none."""
    low = points.detach().floor()
    places = stack([low, low + 1], -1)
    inside = places.nan_to_num().clamp(0, size - 1)
    return inside.long(), stack([1 - (points - low), points - low], -1) * (inside == places)


class DeformConv2d(Module):
    """`deform_conv2d` with a learned weight and bias, which start as `Conv2d`'s do."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Pair,
        stride: Pair = 1,
        padding: Pair = 0,
        dilation: Pair = 1,
        groups: int = 1,
        bias: bool = True,
    ) -> None:
        super().__init__()
        if in_channels % groups or out_channels % groups:
            raise ValueError(f"in_channels and out_channels must be divisible by {groups} groups")
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size, self.stride = _pair(kernel_size), _pair(stride)
        self.padding, self.dilation = _pair(padding), _pair(dilation)
        self.weight = Parameter(empty(out_channels, in_channels // groups, *self.kernel_size))
        self.register_parameter("bias", Parameter(empty(out_channels)) if bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw the parameters again."""
        bound = 1 / math.sqrt(math.prod(self.weight.shape[1:]))
        for each in self.parameters(recurse=False):
            init.uniform_(each, -bound, bound)

    def forward(self, input: Tensor, offset: Tensor, mask: Tensor | None = None) -> Tensor:
        return deform_conv2d(input, offset, self.weight, self.bias, self.stride, self.padding, self.dilation, mask)

    def extra_repr(self) -> str:
        return f"{self.in_channels}, {self.out_channels}, kernel_size={self.kernel_size}, stride={self.stride}"
