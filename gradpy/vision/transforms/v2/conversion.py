"""The transforms that only the newer names have."""

from __future__ import annotations

from typing import Any

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.vision.transforms.base import Transform
from gradpy.vision.transforms.v2.functional import to_dtype, to_image


class ToImage(Transform):
    """Turns a PIL image or an array into a plain tensor of shape (channels, height, width), values unchanged."""

    def forward(self, pic: Any) -> Tensor:
        return to_image(pic)


class ToDtype(Transform):
    """Converts a tensor to `dtype`, and with `scale` to its range of values too. A PIL image passes through."""

    _shown = ("scale",)

    def __init__(self, dtype: dtypes.dtype, scale: bool = False) -> None:
        super().__init__()
        if not isinstance(dtype, dtypes.dtype):
            raise NotImplementedError(f"ToDtype takes one dtype, got {dtype!r}")
        self.dtype, self.scale = dtype, scale

    def forward(self, image: Any) -> Any:
        return to_dtype(image, self.dtype, self.scale) if isinstance(image, Tensor) else image


class Identity(Transform):
    """Changes nothing."""

    def forward(self, image: Any) -> Any:
        return image


class ToPureTensor(Identity):
    """Changes nothing, as images are plain tensors already."""
