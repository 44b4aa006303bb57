"""Trading channels for pixels, and mixing groups of channels."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy._tensor.tensor import standalone
from gradpy.core import formats
from gradpy.core.shapes import Shape

__all__ = ["channel_shuffle", "pixel_shuffle", "pixel_unshuffle"]


@overridable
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


@overridable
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


@overridable
def channel_shuffle(input: Tensor, groups: int) -> Tensor:
    """Cut the channels of a (batch, channels, ...) input into `groups`, and take one from each in turn."""
    if input.ndim < 3 or groups <= 0 or input.shape[1] % groups:
        raise RuntimeError(
            f"channel_shuffle: expected a positive number of groups that divides the channels of (batch, channels, "
            f"...), got {groups} and shape {list(input.shape)}"
        )
    return _copied(input.unflatten(1, (groups, input.shape[1] // groups)).transpose(1, 2), input.shape)


def _copied(blocks: Tensor, shape: Shape) -> Tensor:
    """Like `reshape`, but never a view."""
    return standalone(blocks.clone(memory_format=formats.contiguous_format).view(shape))
