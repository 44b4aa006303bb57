"""Transforms that crop, flip and turn at random. A batch of images gets one draw."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from gradpy.vision.transforms import functional as F
from gradpy.vision.transforms.base import Range, Sometimes, Transform, draw_sides, happens, two, uniform, up_to
from gradpy.vision.transforms.geometry import Fill, Interpolation, InterpolationMode, Sizes, as_mode, pair
from gradpy.vision.transforms.pixels import Image
from gradpy.vision.transforms.warping import Point

__all__ = [
    "RandomAffine", "RandomCrop", "RandomHorizontalFlip", "RandomResizedCrop", "RandomRotation", "RandomVerticalFlip",
]  # fmt: skip

Box = tuple[int, int, int, int]  # top, left, height and width


class RandomHorizontalFlip(Sometimes):
    """Swaps left and right with probability `p`."""

    def forward(self, img: Image) -> Image:
        return F.hflip(img) if happens(self.p) else img


class RandomVerticalFlip(Sometimes):
    """Swaps top and bottom with probability `p`."""

    def forward(self, img: Image) -> Image:
        return F.vflip(img) if happens(self.p) else img


class RandomCrop(Transform):
    """Pads by `padding`, and with `pad_if_needed` up to `size`, then cuts out a box of that size anywhere."""

    _shown = ("size", "padding")

    def __init__(
        self,
        size: Sizes,
        padding: Sizes | None = None,
        pad_if_needed: bool = False,
        fill: Fill = 0,
        padding_mode: str = "constant",
    ) -> None:
        super().__init__()
        self.size, self.padding, self.pad_if_needed = pair(size), padding, pad_if_needed
        self.fill, self.padding_mode = fill, padding_mode

    @staticmethod
    def get_params(img: Image, output_size: tuple[int, int]) -> Box:
        """Draw the top, left, height and width of a box."""
        (_, height, width), (rows, columns) = F.get_dimensions(img), output_size
        if rows > height or columns > width:
            raise ValueError(f"the crop size {[rows, columns]} is larger than the image's, {[height, width]}")
        top, left = up_to(height - rows, width - columns)
        return top, left, rows, columns

    def forward(self, img: Image) -> Image:
        if self.padding is not None:
            img = F.pad(img, self.padding, self.fill, self.padding_mode)
        if self.pad_if_needed:
            lacking = [max(want - have, 0) for want, have in zip(self.size[::-1], F.get_image_size(img))]
            img = F.pad(img, lacking, self.fill, self.padding_mode) if any(lacking) else img
        return F.crop(img, *self.get_params(img, self.size))


class RandomResizedCrop(Transform):
    """Cuts out a fraction `scale` of the area, `ratio` times as wide as high, and resizes that to `size`."""

    _shown = ("interpolation", "antialias")

    def __init__(
        self,
        size: Sizes,
        scale: Range = (0.08, 1.0),
        ratio: Range = (3 / 4, 4 / 3),
        interpolation: Interpolation = InterpolationMode.BILINEAR,
        antialias: bool | None = True,
    ) -> None:
        super().__init__()
        self.size, self.scale, self.ratio = pair(size), two("scale", scale), two("ratio", ratio)
        self.interpolation, self.antialias = as_mode(interpolation), antialias

    @staticmethod
    def get_params(img: Image, scale: Range, ratio: Range) -> Box:
        """Draw the top, left, height and width of a box. If ten do not fit, it is the largest in the middle."""
        _, height, width = F.get_dimensions(img)
        for _ in range(10):
            columns, rows = draw_sides(height * width, scale, ratio)
            if 0 < rows <= height and 0 < columns <= width:
                top, left = up_to(height - rows, width - columns)
                return top, left, rows, columns
        rows, columns = min(height, round(width / min(ratio))), min(width, round(height * max(ratio)))
        return (height - rows) // 2, (width - columns) // 2, rows, columns

    def forward(self, img: Image) -> Image:
        box = self.get_params(img, self.scale, self.ratio)
        return F.resized_crop(img, *box, self.size, self.interpolation, self.antialias)

    def extra_repr(self) -> str:
        scale, ratio = (tuple(round(each, 4) for each in bounds) for bounds in (self.scale, self.ratio))
        return f"size={self.size}, {scale=}, {ratio=}, {super().extra_repr()}"


def _angles(name: str, given: float | Range) -> list[float]:
    """A range of degrees, which one number gives either way from zero."""
    if isinstance(given, Sequence):
        return [float(each) for each in two(name, given)]
    if given < 0:
        raise ValueError(f"{name} should be non-negative if it is one number, got {given}")
    return [float(-given), float(given)]


class RandomRotation(Transform):
    """Turns by an angle in the range `degrees`, or up to that many either way."""

    _shown = ("degrees", "interpolation", "expand", "center", "fill")
    _usual: ClassVar[dict[str, Any]] = {"center": None}

    def __init__(
        self,
        degrees: float | Range,
        interpolation: Interpolation = InterpolationMode.NEAREST,
        expand: bool = False,
        center: Point | None = None,
        fill: Fill = 0,
    ) -> None:
        super().__init__()
        self.degrees, self.interpolation = _angles("degrees", degrees), as_mode(interpolation)
        self.expand, self.center, self.fill = expand, center and two("center", center), fill or 0

    @staticmethod
    def get_params(degrees: Range) -> float:
        """Draw an angle."""
        return uniform(degrees)[0]

    def forward(self, img: Image) -> Image:
        return F.rotate(img, self.get_params(self.degrees), self.interpolation, self.expand, self.center, self.fill)


class RandomAffine(Transform):
    """Turns, scales and shears within the given ranges, and moves by up to the fractions `translate` of the width
    and the height. Four numbers for `shear` are a range along x and one along y."""

    _shown = ("degrees", "translate", "scale", "shear", "interpolation", "fill", "center")
    _usual: ClassVar[dict[str, Any]] = dict.fromkeys(_shown) | {"interpolation": InterpolationMode.NEAREST, "fill": 0}

    def __init__(
        self,
        degrees: float | Range,
        translate: Point | None = None,
        scale: Range | None = None,
        shear: float | Sequence[float] | None = None,
        interpolation: Interpolation = InterpolationMode.NEAREST,
        fill: Fill = 0,
        center: Point | None = None,
    ) -> None:
        super().__init__()
        if translate is not None and not all(0 <= each <= 1 for each in two("translate", translate)):
            raise ValueError(f"translate should be between 0 and 1, got {translate}")
        if scale is not None and min(two("scale", scale)) <= 0:
            raise ValueError(f"scale should be positive, got {scale}")
        if isinstance(shear, Sequence) and len(shear) == 4:
            shear = [float(each) for each in shear]
        elif shear is not None:
            shear = _angles("shear", shear)
        self.degrees, self.translate, self.scale, self.shear = _angles("degrees", degrees), translate, scale, shear
        self.interpolation, self.fill, self.center = as_mode(interpolation), fill or 0, center and two("center", center)

    @staticmethod
    def get_params(
        degrees: Range,
        translate: Point | None,
        scale_ranges: Range | None,
        shears: Sequence[float] | None,
        img_size: Sequence[int],
    ) -> tuple[float, tuple[int, int], float, tuple[float, float]]:
        """Draw the angle, translation, scale and shear for an image of size [width, height]."""
        moves = [(-fraction * length, fraction * length) for fraction, length in zip(translate or (0, 0), img_size)]
        slants = [*(shears or ()), 0, 0, 0, 0]
        angle, x, y, scale, along_x, along_y = uniform(degrees, *moves, scale_ranges or (1, 1), slants[:2], slants[2:4])
        return angle, (round(x), round(y)), scale, (along_x, along_y)

    def forward(self, img: Image) -> Image:
        drawn = self.get_params(self.degrees, self.translate, self.scale, self.shear, F.get_image_size(img))
        return F.affine(img, *drawn, self.interpolation, self.fill, self.center)
