"""Transforms that do the same to every image."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.vision.transforms import functional as F
from gradpy.vision.transforms.base import Transform
from gradpy.vision.transforms.geometry import Fill, Interpolation, InterpolationMode, Sizes, as_mode, margins, pair
from gradpy.vision.transforms.pixels import Image

__all__ = [
    "CenterCrop", "ConvertImageDtype", "FiveCrop", "Grayscale", "Normalize", "PILToTensor", "Pad", "Resize",
    "ToPILImage", "ToTensor",
]  # fmt: skip


class ToTensor(Transform):
    """Turns a PIL image or an array into a cpu tensor of shape (channels, height, width). Bytes become 0.0 to 1.0."""

    def forward(self, pic: Any) -> Tensor:
        return F.to_tensor(pic)


class PILToTensor(Transform):
    """Turns a PIL image into a cpu tensor of shape (channels, height, width), with its values unchanged."""

    def forward(self, pic: Any) -> Tensor:
        return F.pil_to_tensor(pic)


class ToPILImage(Transform):
    """Turns a tensor (channels first) or an array (channels last) into a PIL image."""

    _shown = ("mode",)
    _usual: ClassVar[dict[str, Any]] = {"mode": None}

    def __init__(self, mode: str | None = None) -> None:
        super().__init__()
        self.mode = mode

    def forward(self, pic: Any) -> Any:
        return F.to_pil_image(pic, self.mode)


class ConvertImageDtype(Transform):
    """Converts a tensor to `dtype` and to its range of values."""

    def __init__(self, dtype: dtypes.dtype) -> None:
        super().__init__()
        self.dtype = dtype

    def forward(self, image: Tensor) -> Tensor:
        return F.convert_image_dtype(image, self.dtype)


class Normalize(Transform):
    """Subtracts each channel's `mean`, and divides by its `std`."""

    _shown = ("mean", "std")

    def __init__(self, mean: Sequence[float] | Tensor, std: Sequence[float] | Tensor, inplace: bool = False) -> None:
        super().__init__()
        self.mean, self.std, self.inplace = _off_gpu(mean), _off_gpu(std), inplace

    def forward(self, tensor: Tensor) -> Tensor:
        return F.normalize(tensor, self.mean, self.std, self.inplace)


def _off_gpu(values: Any) -> Any:
    """Statistics that a script computed on the GPU would be read for every sample, and in no worker."""
    if isinstance(values, (list, tuple)):
        return type(values)(each.item() if isinstance(each, Tensor) else each for each in values)
    return values.detach().cpu() if isinstance(values, Tensor) else values


class Resize(Transform):
    """Resizes to (height, width). One number is the shorter side, unless the longer would then pass `max_size`."""

    _shown = ("size", "interpolation", "max_size", "antialias")

    def __init__(
        self,
        size: Sizes,
        interpolation: Interpolation = InterpolationMode.BILINEAR,
        max_size: int | None = None,
        antialias: bool | None = True,
    ) -> None:
        super().__init__()
        if not isinstance(size, (int, Sequence)):
            raise TypeError(f"size should be an int or a sequence, got {type(size).__name__}")
        pair(size)
        self.size, self.interpolation, self.max_size, self.antialias = size, as_mode(interpolation), max_size, antialias

    def forward(self, img: Image) -> Image:
        return F.resize(img, self.size, self.interpolation, self.max_size, self.antialias)


class _Crop(Transform):
    _shown = ("size",)

    def __init__(self, size: Sizes) -> None:
        super().__init__()
        self.size = pair(size)


class CenterCrop(_Crop):
    """Cuts out the middle. A smaller image is padded with zeros."""

    def forward(self, img: Image) -> Image:
        return F.center_crop(img, self.size)


class FiveCrop(_Crop):
    """Gives the four corners and the middle."""

    def forward(self, img: Image) -> tuple[Image, ...]:
        return F.five_crop(img, self.size)


class Pad(Transform):
    """Pads all sides alike, or by (left and right, top and bottom), or by (left, top, right, bottom)."""

    _shown = ("padding", "fill", "padding_mode")

    def __init__(self, padding: Sizes, fill: Fill = 0, padding_mode: str = "constant") -> None:
        super().__init__()
        margins(padding, padding_mode)
        self.padding, self.fill, self.padding_mode = padding, fill, padding_mode

    def forward(self, img: Image) -> Image:
        return F.pad(img, self.padding, self.fill, self.padding_mode)


class Grayscale(Transform):
    """Gives the brightness of each pixel, in one channel or in three equal ones."""

    _shown = ("num_output_channels",)

    def __init__(self, num_output_channels: int = 1) -> None:
        super().__init__()
        self.num_output_channels = num_output_channels

    def forward(self, img: Image) -> Image:
        return F.rgb_to_grayscale(img, self.num_output_channels)
