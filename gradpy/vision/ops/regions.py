"""Pooling regions of interest to a fixed size.

`boxes` is (K, 5), each row an image's index and (x1, y1, x2, y2), or else a list of (L, 4) for each image.
`spatial_scale` turns their coordinates into the input's. They get no gradient.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy.core import dtypes
from gradpy.nn import Module
from gradpy.nn.modules.utils import _pair
from gradpy.ops.creation import arange
from gradpy.ops.joining import cat
from gradpy.vision.ops import bins

__all__ = ["PSRoIAlign", "PSRoIPool", "RoIAlign", "RoIPool", "ps_roi_align", "ps_roi_pool", "roi_align", "roi_pool"]

Boxes = Tensor | Sequence[Tensor]
Pair = int | Sequence[int]


class _Regions:
    """The checked arguments. Coordinates are (y, x), in the input's pixels."""

    def __init__(self, name: str, input: Tensor, boxes: Boxes, output_size: Pair, scale: float) -> None:
        self.name, self.input, self.bins = name, input, tuple(_pair(output_size))
        if input.ndim != 4 or 0 in input.shape[2:] or not input.is_floating_point():
            raise RuntimeError(f"{name}: expected floats of shape (N, C, H, W), got {input.dtype} {list(input.shape)}")
        if len(self.bins) != 2 or min(self.bins) < 1:
            raise RuntimeError(f"{name}: output_size must be one or two positive numbers, got {output_size}")
        rois = _numbered(name, boxes, dtypes.accumulator(input.dtype)).detach().to(input.device)
        self.images, self.low, self.high = rois[:, 0].long(), rois[:, 1:3].flip(1) * scale, rois[:, 3:].flip(1) * scale

    def __len__(self) -> int:
        return len(self.images)

    def bilinear(self, shift: float, shortest: float, samples: int) -> list[bins.Taps]:
        low, high = self.low - shift, self.high - shift
        axes = zip(low.T, (high - low).clamp(min=shortest).T, self.bins, self.input.shape[2:])
        return [bins.bilinear_taps(*axis, samples) for axis in axes]

    def whole(self, with_last: bool) -> list[bins.Taps]:
        """Between the nearest pixels to the corners. The last row and column count only `with_last`."""
        low, high = ((each + each.sign() / 2).trunc() for each in (self.low, self.high))
        axes = zip(low.T, (high - low + int(with_last)).T, self.bins, self.input.shape[2:])
        return [bins.whole_taps(*axis, with_last) for axis in axes]

    def averaged(self, taps: Callable[[], list[bins.Taps]], by_position: bool = False) -> Tensor:
        """`by_position` gives each bin channels of its own."""
        _, channels, height, width = self.input.shape
        planes = math.prod(self.bins) if by_position else 1
        if channels % planes:
            raise RuntimeError(f"{self.name}: the {channels} input channels must be a multiple of the {planes} bins")
        if not len(self):
            return self.nothing(channels // planes)
        pixels = bins.as_rows(self.input.unflatten(1, (channels // planes, planes)).transpose(1, 2))
        plane = arange(planes, device=pixels.device).view(self.bins if by_position else (1, 1))
        origins = (self.images[:, None, None] * planes + plane) * (height * width)
        result = bins.pooled(bins.weighted_sum, pixels, origins, width, *taps())
        return result.permute(0, 3, 1, 2).to(self.input.dtype).contiguous()

    def nothing(self, channels: int) -> Tensor:
        """No regions, but with a gradient."""
        return self.input[:0].reshape(0, channels, *self.bins).clone()


def _numbered(name: str, boxes: Boxes, dtype: dtypes.dtype) -> Tensor:
    if isinstance(boxes, Tensor) and boxes.shape[1:] == (5,):
        return boxes.to(dtype)
    if isinstance(boxes, (list, tuple)) and boxes and all(each.shape[1:] == (4,) for each in boxes):
        return cat(
            [cat([each.new_full((len(each), 1), i, dtype=dtype), each.to(dtype)], 1) for i, each in enumerate(boxes)]
        )
    raise AssertionError(f"{name}: boxes must be a tensor of shape (K, 5), or a list of tensors of shape (L, 4)")


@overridable
def roi_align(
    input: Tensor,
    boxes: Boxes,
    output_size: Pair,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> Tensor:
    """Return (K, C, *output_size): in each bin of each box, the mean of `sampling_ratio` squared bilinear samples.

    By default there is about one sample a pixel, which waits for the boxes' values. With `aligned`, pixels have
    their centres at halves. Without it they have them at whole numbers, and a box is at least a pixel wide.
    """
    regions = _Regions("roi_align", input, boxes, output_size, spatial_scale)
    shift, shortest = (0.5, -math.inf) if aligned else (0, 1)
    return regions.averaged(lambda: regions.bilinear(shift, shortest, sampling_ratio))


@overridable
def ps_roi_align(
    input: Tensor, boxes: Boxes, output_size: Pair, spatial_scale: float = 1.0, sampling_ratio: int = -1
) -> Tensor:
    """An aligned `roi_align` in which bin `b` of result channel `c` reads the input channel `c * bins + b`."""
    regions = _Regions("ps_roi_align", input, boxes, output_size, spatial_scale)
    return regions.averaged(lambda: regions.bilinear(0.5, -math.inf, sampling_ratio), by_position=True)


@overridable
def ps_roi_pool(input: Tensor, boxes: Boxes, output_size: Pair, spatial_scale: float = 1.0) -> Tensor:
    """Like `ps_roi_align`, but a bin is the mean of the whole pixels that it touches."""
    regions = _Regions("ps_roi_pool", input, boxes, output_size, spatial_scale)
    return regions.averaged(lambda: regions.whole(with_last=False), by_position=True)


def roi_pool(input: Tensor, boxes: Boxes, output_size: Pair, spatial_scale: float = 1.0) -> Tensor:
    """Return (K, C, *output_size): the largest pixel in each bin of each box, or 0 for a bin outside the image."""
    return roi_pool_with_indices(input, boxes, output_size, spatial_scale)[0]


@overridable
def roi_pool_with_indices(
    input: Tensor, boxes: Boxes, output_size: Pair, spatial_scale: float
) -> tuple[Tensor, Tensor]:
    """Also returns each of those pixels' place in its channel, or -1."""
    regions = _Regions("roi_pool", input, boxes, output_size, spatial_scale)
    _, channels, height, width = input.shape
    if not len(regions):
        return regions.nothing(channels), regions.nothing(channels).int()
    pixels, origins = bins.as_rows(input), regions.images[:, None, None] * (height * width)
    best = bins.pooled(_largest, pixels.detach(), origins, width, *regions.whole(with_last=True))
    values = pixels.gather(0, best.clamp(min=0).flatten(0, 2)).view(best.shape).masked_fill(best < 0, 0)
    places = (best - origins[..., None]).clamp(min=-1).int()
    return values.permute(0, 3, 1, 2).to(input.dtype).contiguous(), places.permute(0, 3, 1, 2)


def _largest(pixels: Tensor, places: Tensor, weights: Tensor) -> Tensor:
    return places.gather(1, bins.rows_at(pixels, places).argmax(1)).masked_fill(weights[:, :1] == 0, -1)


class _Pooling(Module):
    _function: ClassVar[Callable[..., Tensor]]

    def __init__(self, **options: Any) -> None:
        super().__init__()
        self._options = tuple(options)
        vars(self).update(options)

    def forward(self, input: Tensor, rois: Boxes) -> Tensor:
        return type(self)._function(input, rois, *(getattr(self, name) for name in self._options))

    def extra_repr(self) -> str:
        return ", ".join(f"{name}={getattr(self, name)}" for name in self._options)


class RoIAlign(_Pooling):
    """`roi_align` as a module."""

    _function = roi_align

    def __init__(self, output_size: Pair, spatial_scale: float, sampling_ratio: int, aligned: bool = False) -> None:
        super().__init__(
            output_size=output_size, spatial_scale=spatial_scale, sampling_ratio=sampling_ratio, aligned=aligned
        )


class PSRoIAlign(_Pooling):
    """`ps_roi_align` as a module."""

    _function = ps_roi_align

    def __init__(self, output_size: Pair, spatial_scale: float, sampling_ratio: int) -> None:
        super().__init__(output_size=output_size, spatial_scale=spatial_scale, sampling_ratio=sampling_ratio)


class RoIPool(_Pooling):
    """`roi_pool` as a module."""

    _function = roi_pool

    def __init__(self, output_size: Pair, spatial_scale: float) -> None:
        super().__init__(output_size=output_size, spatial_scale=spatial_scale)


class PSRoIPool(_Pooling):
    """`ps_roi_pool` as a module."""

    _function = ps_roi_pool

    def __init__(self, output_size: Pair, spatial_scale: float) -> None:
        super().__init__(output_size=output_size, spatial_scale=spatial_scale)
