"""The functions under torchvision's newer names, beside the older ones."""

from __future__ import annotations

from typing import Any

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.ops.from_data import from_numpy
from gradpy.vision.transforms import functional as older
from gradpy.vision.transforms.functional import *  # noqa: F403
from gradpy.vision.transforms.pixels import channels_first

__all__ = ["horizontal_flip", "to_dtype", "to_image", "vertical_flip"]
__all__ += older.__all__

horizontal_flip, vertical_flip = older.hflip, older.vflip


def to_image(inpt: Any) -> Tensor:
    """Return a PIL image, an array or a tensor as a tensor of shape (channels, height, width), values unchanged."""
    if isinstance(inpt, Tensor):
        return inpt.unsqueeze(0) if inpt.ndim == 2 else inpt
    return from_numpy(channels_first(inpt))


def to_dtype(inpt: Tensor, dtype: dtypes.dtype = dtypes.float32, scale: bool = False) -> Tensor:
    """Convert a tensor to `dtype`, and with `scale` to its range of values too."""
    return older.convert_image_dtype(inpt, dtype) if scale else inpt.to(dtype)
