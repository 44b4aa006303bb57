"""Transforms that change the values of pixels at random. A batch of images gets one draw."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.ops.from_data import tensor
from gradpy.ops.random import randn
from gradpy.utils.data.sampler import permutation
from gradpy.vision.transforms import functional as F
from gradpy.vision.transforms.base import Range, Sometimes, Transform, draw_sides, happens, two, uniform, up_to
from gradpy.vision.transforms.geometry import Sizes, fill_values, pair
from gradpy.vision.transforms.pixels import Image

__all__ = ["ColorJitter", "GaussianBlur", "RandomErasing", "RandomGrayscale", "RandomInvert"]


class RandomGrayscale(Sometimes):
    """Turns the image grey with probability `p`, keeping its number of channels."""

    def __init__(self, p: float = 0.1) -> None:
        super().__init__(p)

    def forward(self, img: Image) -> Image:
        return F.rgb_to_grayscale(img, F.get_image_num_channels(img)) if happens(self.p) else img


class RandomInvert(Sometimes):
    """Gives the negative with probability `p`."""

    def forward(self, img: Image) -> Image:
        return F.invert(img) if happens(self.p) else img


class ColorJitter(Transform):
    """Changes four qualities in a random order. Each is a range of factors, or how far to stray from no change."""

    _shown = ("brightness", "contrast", "saturation", "hue")

    def __init__(
        self,
        brightness: float | Range = 0,
        contrast: float | Range = 0,
        saturation: float | Range = 0,
        hue: float | Range = 0,
    ) -> None:
        super().__init__()
        self.brightness, self.contrast = _factors("brightness", brightness), _factors("contrast", contrast)
        self.saturation, self.hue = _factors("saturation", saturation), _factors("hue", hue)

    def forward(self, img: Image) -> Image:
        changes = F.adjust_brightness, F.adjust_contrast, F.adjust_saturation, F.adjust_hue
        ranges = self.brightness, self.contrast, self.saturation, self.hue
        for i in permutation(len(changes), None):
            if bounds := ranges[i]:
                img = changes[i](img, *uniform(bounds))
        return img


def _factors(name: str, given: float | Range) -> Range | None:
    """The range to draw from, or None if it changes nothing."""
    same, least, most = (0.0, -0.5, 0.5) if name == "hue" else (1.0, 0.0, math.inf)
    if isinstance(given, Sequence):
        low, high = map(float, two(name, given))
    else:
        low, high = same - given if name == "hue" else max(same - given, 0.0), same + given
    if not least <= low <= high <= most:
        raise ValueError(f"{name} should give a rising range within [{least}, {most}], but got {given}")
    return None if low == high == same else (low, high)


class GaussianBlur(Transform):
    """Blurs with a Gaussian whose deviation is `sigma`, or is drawn from that range."""

    _shown = ("kernel_size", "sigma")

    def __init__(self, kernel_size: Sizes, sigma: float | Range = (0.1, 2.0)) -> None:
        super().__init__()
        self.kernel_size = pair(kernel_size)
        self.sigma = two("sigma", sigma) if isinstance(sigma, Sequence) else (sigma, sigma)

    def forward(self, img: Image) -> Image:
        return F.gaussian_blur(img, self.kernel_size, uniform(self.sigma))


class RandomErasing(Sometimes):
    """With probability `p`, overwrites a box of a tensor: a fraction `scale` of the area, `ratio` times as high as
    wide. `value` is a number, one for each channel, or "random" for normal noise."""

    _shown = ("p", "scale", "ratio", "value", "inplace")

    def __init__(
        self,
        p: float = 0.5,
        scale: Range = (0.02, 0.33),
        ratio: Range = (0.3, 3.3),
        value: float | Sequence[float] | str = 0,
        inplace: bool = False,
    ) -> None:
        super().__init__(p)
        if isinstance(value, str) and value != "random":
            raise ValueError(f"value should be numbers or 'random', got {value!r}")
        if not all(0 <= each <= 1 for each in (p, *two("scale", scale))):
            raise ValueError(f"p and scale should be between 0 and 1, got {p} and {scale}")
        self.scale, self.ratio, self.value, self.inplace = scale, two("ratio", ratio), value, inplace

    def forward(self, img: Tensor) -> Tensor:
        channels, height, width = F.get_dimensions(img)
        for _ in range(10 if happens(self.p) else 0):
            rows, columns = draw_sides(height * width, self.scale, self.ratio)
            if rows < height and columns < width:
                top, left = up_to(height - rows, width - columns)
                if isinstance(self.value, str):
                    values = randn(channels, rows, columns, device="cpu")
                else:
                    values = tensor(fill_values(self.value, channels), device="cpu").view(-1, 1, 1)
                return F.erase(img, top, left, rows, columns, values, self.inplace)
        return img
