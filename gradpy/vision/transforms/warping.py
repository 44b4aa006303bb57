"""Rotation and other affine maps."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import numpy as np

from gradpy._tensor import Tensor
from gradpy.ops.from_data import from_numpy
from gradpy.vision.depth import is_16_bit
from gradpy.vision.images import pillow
from gradpy.vision.transforms.geometry import (
    Fill,
    Interpolation,
    InterpolationMode,
    as_mode,
    fill_values,
    pillow_colour,
    pillow_filter,
)
from gradpy.vision.transforms.pixels import Image, floating, get_dimensions, get_image_size, is_tensor_image, restored

Point = Sequence[float]  # x, then y


def rotate(
    img: Image,
    angle: float,
    interpolation: Interpolation = InterpolationMode.NEAREST,
    expand: bool = False,
    center: Point | None = None,
    fill: Fill = None,
) -> Image:
    """Turn anticlockwise by `angle` degrees. With `expand`, the result is large enough for the whole image."""
    if not is_tensor_image(img):
        if is_16_bit(img):
            return _in_16_bits(rotate(_in_32_bits(img), angle, interpolation, expand, center, fill))
        return img.rotate(angle, pillow_filter(interpolation), expand, center, fillcolor=pillow_colour(fill, img))
    size = np.array(get_image_size(img))
    matrix = _inverse(-angle, (0, 0), 1, (0, 0), (0, 0) if center is None else center - size / 2)
    if expand:
        corners = np.array([[x, y, 1] for x in (-0.5, 0.5) for y in (-0.5, 0.5)]) * [*size, 1]
        reach = (corners @ matrix.T + size / 2).round(4)
        size = (np.ceil(reach.max(0)) - np.floor(reach.min(0))).astype(int)
    return _warp(img, matrix, size.tolist(), interpolation, fill)


def affine(
    img: Image,
    angle: float,
    translate: Point,
    scale: float,
    shear: float | Point,
    interpolation: Interpolation = InterpolationMode.NEAREST,
    fill: Fill = None,
    center: Point | None = None,
) -> Image:
    """Shear, scale and turn clockwise about `center`, then move by `translate`. Angles are in degrees."""
    shears = [*shear, *shear][:2] if isinstance(shear, Sequence) else [shear, 0]
    if scale <= 0 or len(translate) != 2:
        raise ValueError(f"expected a positive scale and translate=(x, y), got {scale} and {translate}")
    size = get_image_size(img)
    middle = np.array(size) / 2
    pivot = middle if center is None else np.array(center)
    if is_tensor_image(img):
        return _warp(img, _inverse(angle, translate, scale, shears, pivot - middle), size, interpolation, fill)
    if is_16_bit(img):
        return _in_16_bits(affine(_in_32_bits(img), angle, translate, scale, shear, interpolation, fill, center))
    matrix = _inverse(angle, translate, scale, shears, pivot).ravel().tolist()
    method, colour = pillow().Transform.AFFINE, pillow_colour(fill, img)
    return img.transform(img.size, method, matrix, pillow_filter(interpolation), fillcolor=colour)


def _in_32_bits(img: Image) -> Image:
    """Pillow's warps would interpolate the two bytes of a 16-bit pixel as if they were two pixels."""
    return pillow().fromarray(np.asarray(img).astype(np.int32))


def _in_16_bits(img: Image) -> Image:
    return pillow().fromarray(np.asarray(img).clip(0, 65535).astype(np.uint16))


def _inverse(angle: float, shift: Point, scale: float, shear: Point, pivot: Point | np.ndarray) -> np.ndarray:
    """The 2 by 3 matrix that takes a point of the result to its place in the source."""
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    along_x, along_y = (math.tan(math.radians(each)) for each in shear)
    linear = np.array([[1, along_x], [0, 1]]) @ [[1, 0], [along_y, 1]] @ [[cos, sin], [-sin, cos]] / scale
    return np.column_stack([linear, pivot - linear @ np.add(pivot, shift)])


def _warp(img: Tensor, matrix: np.ndarray, size: list[int], interpolation: Interpolation, fill: Fill) -> Tensor:
    """Sample `img` where `matrix`, whose origin is the middle, sends each pixel. The places depend only on sizes,
    so the host works them out."""
    (channels, height, width), mode = get_dimensions(img), as_mode(interpolation).value
    if mode not in ("nearest", "bilinear"):
        raise ValueError(f"a tensor is warped with nearest or bilinear interpolation, got {mode}")
    across, down = np.meshgrid(*(np.arange(each) - (each - 1) / 2 for each in size))
    x, y = (a * across + b * down + c + (length - 1) / 2 for (a, b, c), length in zip(matrix, (width, height)))
    taps = list(itertools.product(_taps(y, height, mode), _taps(x, width, mode)))
    places = np.stack([row * width + column for (row, _), (column, _) in taps])
    source = floating(img)
    weights = np.stack([a * b for (_, a), (_, b) in taps]).astype(source.dtype._numpy)
    result = (source.flatten(-2)[..., from_numpy(places)] * from_numpy(weights)).sum(-3)
    if fill is not None:
        inside = weights.sum(0)
        colour = np.array(fill_values(fill, channels), inside.dtype).reshape(-1, 1, 1)
        result = result * from_numpy(inside) + from_numpy((1 - inside) * (colour if img.ndim > 2 else colour[0]))
    return restored(result, img.dtype)


def _taps(place: np.ndarray, length: int, mode: str) -> list[tuple[np.ndarray, np.ndarray]]:
    """The indices along one axis that each pixel reads, with their weights: zero outside the image."""
    low = np.floor(place)
    taps = [(np.rint(place), 1.0)] if mode == "nearest" else [(low, 1 - (place - low)), (low + 1, place - low)]
    return [(at.clip(0, length - 1).astype(np.int64), weight * ((at >= 0) & (at < length))) for at, weight in taps]
