"""Resizing, cropping, padding and flipping. Pillow works on PIL images, and tensor ops on tensors."""

from __future__ import annotations

import enum
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from gradpy._tensor import Tensor
from gradpy.nn import functional as F
from gradpy.ops.from_data import from_numpy
from gradpy.vision.images import pillow
from gradpy.vision.transforms.pixels import Image, floating, get_dimensions, is_tensor_image, restored

Sizes = int | Sequence[int]
Fill = float | Sequence[float] | None

_PILLOW_FILTERS = ("nearest", "lanczos", "bilinear", "bicubic", "box", "hamming")  # in the order of their numbers


class InterpolationMode(enum.Enum):
    """How pixels are resampled. BOX, HAMMING and LANCZOS are only for PIL images."""

    NEAREST = "nearest"
    NEAREST_EXACT = "nearest-exact"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"
    BOX = "box"
    HAMMING = "hamming"
    LANCZOS = "lanczos"


Interpolation = InterpolationMode | int  # older scripts pass Pillow's constants


def as_mode(given: Interpolation) -> InterpolationMode:
    if isinstance(given, int) and 0 <= given < len(_PILLOW_FILTERS):
        return InterpolationMode(_PILLOW_FILTERS[given])
    if not isinstance(given, InterpolationMode):
        raise TypeError(f"interpolation should be an InterpolationMode or one of Pillow's filters, got {given!r}")
    return given


def pillow_filter(given: Interpolation) -> int:
    return _PILLOW_FILTERS.index(as_mode(given).value.removesuffix("-exact"))


def pillow_colour(fill: Fill, img: Any) -> Any:
    bands = len(img.getbands())
    values = [each if img.mode == "F" else int(each) for each in fill_values(fill, bands)]
    return values[0] if bands == 1 else tuple(values)


def fill_values(fill: Fill, channels: int) -> list[float]:
    """One number for each channel."""
    values = list(fill) if isinstance(fill, Sequence) else [fill or 0]
    if len(values) not in (1, channels):
        raise ValueError(f"fill has {len(values)} values, but the image has {channels} channels")
    return values * (channels // len(values))


def pair(size: Any) -> tuple[int, int]:
    """Height and width, from both or from one number."""
    sizes: list[Any] = [size] if isinstance(size, numbers.Number) else list(size)
    if len(sizes) not in (1, 2):
        raise ValueError(f"size should be one number, or height and width, but got {size}")
    return int(sizes[0]), int(sizes[-1])


def resize(
    img: Image,
    size: Sizes,
    interpolation: Interpolation = InterpolationMode.BILINEAR,
    max_size: int | None = None,
    antialias: bool | None = True,
) -> Image:
    """Resize to (height, width). One number is the shorter side, unless the longer would then pass `max_size`."""
    old, mode = tuple(get_dimensions(img)[1:]), as_mode(interpolation).value
    new = _resized(old, size, max_size)
    if new == old:
        return img
    if not is_tensor_image(img):
        return img.resize(new[::-1], pillow_filter(interpolation))
    if mode in ("box", "hamming", "lanczos"):
        raise ValueError(f"{mode} interpolation is only for PIL images: resize before ToTensor")
    smooth = bool(antialias) and mode in ("bilinear", "bicubic")
    planes = F.interpolate(floating(img).reshape(1, -1, *old), new, mode=mode, antialias=smooth)
    return restored(planes.reshape(*img.shape[:-2], *new), img.dtype)


def _resized(old: Sequence[int], size: Sizes, max_size: int | None) -> tuple[int, int]:
    if isinstance(size, Sequence) and len(size) != 1:
        if max_size is not None:
            raise ValueError("max_size is only for a size that is one number, the length of the shorter side")
        return pair(size)
    short = pair(size)[0]
    long = int(short * max(old) / min(old))
    if max_size is not None:
        if max_size <= short:
            raise ValueError(f"max_size should be greater than size, but got {max_size} and {size}")
        if long > max_size:
            short, long = int(max_size * short / long), max_size
    return (short, long) if old[0] < old[1] else (long, short)


def crop(img: Image, top: int, left: int, height: int, width: int) -> Image:
    """Cut out a box. What lies outside the image is zero."""
    if not is_tensor_image(img):
        return img.crop((left, top, left + width, top + height))
    beyond = [max(each, 0) for each in (-left, -top, left + width - img.shape[-1], top + height - img.shape[-2])]
    if any(beyond):
        img, top, left = pad(img, beyond), max(top, 0), max(left, 0)
    return img[..., top : top + height, left : left + width]


def center_crop(img: Image, output_size: Sizes) -> Image:
    """Cut out the middle. A smaller image is padded with zeros."""
    size = pair(output_size)
    spare = [have - want for have, want in zip(get_dimensions(img)[1:], size)]
    top, left = (round(each / 2) if each >= 0 else -(-each // 2) for each in spare)
    return crop(img, top, left, *size)


def five_crop(img: Image, size: Sizes) -> tuple[Image, ...]:
    """Return the top left, top right, bottom left and bottom right corners, and the middle."""
    (height, width), whole = pair(size), get_dimensions(img)[1:]
    if height > whole[0] or width > whole[1]:
        raise ValueError(f"the crop size {[height, width]} is larger than the image's, {whole}")
    corners = [crop(img, top, left, height, width) for top in (0, whole[0] - height) for left in (0, whole[1] - width)]
    return (*corners, center_crop(img, size))


def resized_crop(
    img: Image,
    top: int,
    left: int,
    height: int,
    width: int,
    size: Sizes,
    interpolation: Interpolation = InterpolationMode.BILINEAR,
    antialias: bool | None = True,
) -> Image:
    """Cut out a box, and resize it."""
    return resize(crop(img, top, left, height, width), size, interpolation, antialias=antialias)


def hflip(img: Image) -> Image:
    """Swap left and right."""
    return img.flip(-1) if is_tensor_image(img) else img.transpose(pillow().Transpose.FLIP_LEFT_RIGHT)


def vflip(img: Image) -> Image:
    """Swap top and bottom."""
    return img.flip(-2) if is_tensor_image(img) else img.transpose(pillow().Transpose.FLIP_TOP_BOTTOM)


def margins(padding: Sizes, mode: str) -> list[int]:
    """Left, top, right and bottom."""
    if mode not in ("constant", "edge", "reflect", "symmetric"):
        raise ValueError(f"padding_mode should be constant, edge, reflect or symmetric, got {mode!r}")
    given = list(padding) if isinstance(padding, Sequence) else [padding]
    if len(given) not in (1, 2, 4):
        raise ValueError(f"padding should have 1, 2 or 4 numbers, got {padding}")
    return given * (4 // len(given))


def pad(img: Image, padding: Sizes, fill: Fill = 0, padding_mode: str = "constant") -> Image:
    """Pad all sides alike, or by (left and right, top and bottom), or by (left, top, right, bottom)."""
    left, top, right, bottom = margins(padding, padding_mode)
    channels, height, width = get_dimensions(img)
    if padding_mode != "constant":
        rows, columns = _sources(height, top, bottom, padding_mode), _sources(width, left, right, padding_mode)
        if is_tensor_image(img):
            return img[..., from_numpy(rows)[:, None], from_numpy(columns)]
        values = np.asarray(img)[rows[:, None], columns]
        result = img.resize((len(columns), len(rows)), 0)  # keeps the mode and the palette
        result.frombytes(pillow().fromarray(values).tobytes())
        return result
    if not is_tensor_image(img):
        return pillow("ImageOps").expand(img, (left, top, right, bottom), pillow_colour(fill, img))
    colour = fill_values(fill, channels)
    if len(set(colour)) > 1:
        raise TypeError(f"a tensor is padded with one number, but got fill={fill}")
    return F.pad(img, (left, right, top, bottom), value=colour[0])


def _sources(length: int, before: int, after: int, mode: Any) -> np.ndarray:
    """Which row or column of the image each padded one repeats."""
    kept = np.arange(max(-before, 0), length - max(-after, 0))
    return np.pad(kept, (max(before, 0), max(after, 0)), mode)


def erase(img: Tensor, i: int, j: int, h: int, w: int, v: Tensor | float, inplace: bool = False) -> Tensor:
    """Set the box of `h` rows from `i` and `w` columns from `j` to `v`."""
    if not isinstance(img, Tensor):
        raise TypeError(f"erase needs a Tensor, got {type(img).__name__}: put ToTensor before it")
    result = img if inplace else img.clone()
    result[..., i : i + h, j : j + w] = v
    return result
