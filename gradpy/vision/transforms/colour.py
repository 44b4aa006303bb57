"""Changes of colour and sharpness."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gradpy._tensor import Tensor
from gradpy.nn import functional as F
from gradpy.ops.from_data import from_numpy
from gradpy.ops.joining import cat
from gradpy.vision.depth import in_8_bits, is_16_bit, is_deep
from gradpy.vision.images import pillow
from gradpy.vision.transforms.geometry import Sizes, pair
from gradpy.vision.transforms.pixels import (
    Image,
    brightest,
    convert_image_dtype,
    floating,
    get_image_num_channels,
    is_tensor_image,
    pil_to_tensor,
    restored,
    to_pil_image,
)


def _is_grey(img: Tensor) -> bool:
    if (channels := get_image_num_channels(img)) not in (1, 3):
        raise TypeError(f"expected shape (..., 1 or 3 channels, height, width), got {list(img.shape)}")
    return channels == 1


def rgb_to_grayscale(img: Image, num_output_channels: int = 1) -> Image:
    """Return the brightness of each pixel, in one channel or in three equal ones."""
    if num_output_channels not in (1, 3):
        raise ValueError(f"num_output_channels should be 1 or 3, got {num_output_channels}")
    if not is_tensor_image(img):
        picture = in_8_bits(img).convert("L")
        return picture if num_output_channels == 1 else picture.convert("RGB")
    if _is_grey(img):
        grey = img.clone()
    else:
        red, green, blue = floating(img).split(1, -3)
        grey = (0.2989 * red + 0.587 * green + 0.114 * blue).to(img.dtype)
    return grey.expand(*img.shape[:-3], num_output_channels, -1, -1)


to_grayscale = rgb_to_grayscale


def _adjust(quality: str, img: Image, factor: float) -> Image:
    """Move towards, or away from, the image that has none of that quality."""
    if factor < 0:
        raise ValueError(f"the factor should be non-negative, got {factor}")
    if not is_tensor_image(img):
        if is_16_bit(img):  # which Pillow cannot blend
            return to_pil_image(_adjust(quality, pil_to_tensor(img), factor))
        return getattr(pillow("ImageEnhance"), quality)(img).enhance(factor)
    if _is_grey(img) and quality == "Color":
        return img
    without: Image = 0 if quality == "Brightness" else floating(rgb_to_grayscale(img))
    if quality == "Contrast":
        without = without.mean((-3, -2, -1), keepdim=True)
    blend = float(factor) * floating(img) + (1.0 - factor) * without
    return blend.clamp(0, brightest(img.dtype)).to(img.dtype)


def adjust_brightness(img: Image, brightness_factor: float) -> Image:
    """Scale the brightness: 0 gives black, and 1 changes nothing."""
    return _adjust("Brightness", img, brightness_factor)


def adjust_contrast(img: Image, contrast_factor: float) -> Image:
    """Scale the contrast: 0 gives one even grey, and 1 changes nothing."""
    return _adjust("Contrast", img, contrast_factor)


def adjust_saturation(img: Image, saturation_factor: float) -> Image:
    """Scale the saturation: 0 gives shades of grey, and 1 changes nothing."""
    return _adjust("Color", img, saturation_factor)


def adjust_hue(img: Image, hue_factor: float) -> Image:
    """Turn every colour by a fraction, from -0.5 to 0.5, of the colour wheel."""
    if not -0.5 <= hue_factor <= 0.5:
        raise ValueError(f"hue_factor should be in [-0.5, 0.5], got {hue_factor}")
    if is_tensor_image(img):
        return img if _is_grey(img) else convert_image_dtype(_turned(img, hue_factor), img.dtype)
    if img.mode in ("L", "1") or is_deep(img):
        return img
    hue, *others = img.convert("HSV").split()
    hue = hue.point([(each + int(hue_factor * 255)) % 256 for each in range(256)])
    return pillow().merge("HSV", (hue, *others)).convert(img.mode)


def _turned(img: Tensor, turn: float) -> Tensor:
    img = floating(img) if img.is_floating_point() else convert_image_dtype(img)
    red, green, blue = img.split(1, -3)
    top = img.amax(-3, keepdim=True)
    spread = top - img.amin(-3, keepdim=True)
    hue = (green - blue).where(top == red, (blue - red + 2 * spread).where(top == green, red - green + 4 * spread))
    sixths = hue / spread.where(spread != 0, 1.0) + 6 * turn
    # Each channel is a trapezium over the wheel, a third of a turn from the next.
    phase = cat([sixths + 5, sixths + 3, sixths + 1], -3) % 6
    return top - spread * phase.minimum(4 - phase).clamp(0, 1)


def invert(img: Image) -> Image:
    """Return the negative."""
    if is_tensor_image(img):
        return (brightest(img.dtype) - img).to(img.dtype)
    return to_pil_image(invert(pil_to_tensor(img))) if is_16_bit(img) else pillow("ImageOps").invert(img)


def gaussian_blur(img: Image, kernel_size: Sizes, sigma: float | Sequence[float] | None = None) -> Image:
    """Blur with a Gaussian, reflecting at the edges. `kernel_size` and `sigma` are one number, or for x and y."""
    if not is_tensor_image(img):
        return to_pil_image(gaussian_blur(pil_to_tensor(img), kernel_size, sigma), None if is_16_bit(img) else img.mode)
    sizes = pair(kernel_size)
    sigmas = np.broadcast_to([0.15 * each + 0.35 for each in sizes] if sigma is None else sigma, 2)
    if any(each < 0 or each % 2 == 0 for each in sizes) or min(sigmas) <= 0:
        raise ValueError(f"expected an odd, positive kernel_size and a positive sigma, got {kernel_size} and {sigma}")
    across, down = (np.exp(-0.5 * ((np.arange(n) - n // 2) / s) ** 2) for n, s in zip(sizes, sigmas))
    planes = floating(img).reshape(-1, 1, *img.shape[-2:])
    kernel = np.outer(down / down.sum(), across / across.sum()).astype(planes.dtype._numpy)
    planes = F.pad(planes, [size // 2 for size in sizes for _ in "ab"], "reflect")
    return restored(F.conv2d(planes, from_numpy(kernel[None, None])).reshape(img.shape), img.dtype)
