"""Changing the resolution of images: by interpolating, by cutting patches, or by trading channels for pixels."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy.core import formats
from gradpy.core.shapes import Dims, Shape
from gradpy.nn.functional.interpolation import interpolate, upsample
from gradpy.nn.functional.patches import fold, unfold
from gradpy.ops.aliasing import standalone
from gradpy.ops.base import op

__all__ = [
    "fold", "interpolate", "pixel_shuffle", "pixel_unshuffle", "unfold", "upsample", "upsample_bilinear",
    "upsample_nearest",
]  # fmt: skip


def upsample_nearest(input: Tensor, size: Dims | None = None, scale_factor: float | None = None) -> Tensor:
    """The older name of `interpolate` with `mode="nearest"`."""
    return interpolate(input, size, scale_factor)


def upsample_bilinear(input: Tensor, size: Dims | None = None, scale_factor: float | None = None) -> Tensor:
    """The older name of `interpolate` with `mode="bilinear"` and `align_corners=True`."""
    return interpolate(input, size, scale_factor, "bilinear", True)


@op
def pixel_shuffle(input: Tensor, upscale_factor: int) -> Tensor:
    """Rearrange shape (..., channels * r * r, height, width) into (..., channels, height * r, width * r)."""
    r = upscale_factor
    if input.ndim < 3 or r <= 0 or input.shape[-3] % (r * r):
        raise RuntimeError(
            f"pixel_shuffle: expected a positive factor whose square divides the channels of (..., channels, height, "
            f"width), got factor {r} and shape {list(input.shape)}"
        )
    *batch, channels, height, width = input.shape
    blocks = input.view(*batch, channels // (r * r), r, r, height, width).movedim((-4, -3), (-3, -1))
    return _copied(blocks, (*batch, channels // (r * r), height * r, width * r))


@op
def pixel_unshuffle(input: Tensor, downscale_factor: int) -> Tensor:
    """The inverse of `pixel_shuffle`."""
    r = downscale_factor
    if input.ndim < 3 or r <= 0 or input.shape[-2] % r or input.shape[-1] % r:
        raise RuntimeError(
            f"pixel_unshuffle: expected a positive factor that divides the height and width of (..., channels, height, "
            f"width), got factor {r} and shape {list(input.shape)}"
        )
    *batch, channels, height, width = input.shape
    blocks = input.view(*batch, channels, height // r, r, width // r, r).movedim((-3, -1), (-4, -3))
    return _copied(blocks, (*batch, channels * r * r, height // r, width // r))


def _copied(blocks: Tensor, shape: Shape) -> Tensor:
    """Like `reshape`, but never a view."""
    return standalone(blocks.clone(memory_format=formats.contiguous_format).view(shape))
