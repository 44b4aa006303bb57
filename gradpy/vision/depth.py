"""Brings grey pictures of more than 8 bits down to 8. Pillow's `convert` would clip them at 255, to white."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from gradpy.vision.images import pillow

_BITS, _PHOTOMETRIC, _SAMPLE_FORMAT = 258, 262, 339  # TIFF tags
_DARK = 16
_ADVICE = "To keep the values, open it with PIL.Image.open (ImageFolder's `loader`), and scale ToTensor's result."


def is_16_bit(image: Any) -> bool:
    return bool(image.mode.startswith("I;16"))  # in any byte order


def is_deep(image: Any) -> bool:
    """Whether it has more than 8 bits. Pillow itself scales colour pictures down as it reads them."""
    return is_16_bit(image) or image.mode in ("I", "F")


def in_8_bits(image: Any) -> Any:
    """A deep picture in mode L, and any other as it is."""
    if not is_deep(image):
        return image
    values, tags = np.asarray(image), getattr(image, "tag_v2", {})
    if image.mode == "I" and tags.get(_BITS) == (32,) and tags.get(_SAMPLE_FORMAT, (1,)) == (1,):
        values = values.view(np.uint32)  # Pillow reads these as signed
    # The warnings name no file, so that a folder of such pictures gives each only once.
    if is_16_bit(image) or (image.mode == "I" and image.format == "PPM"):
        grey = values >> (tags.get(_BITS, (16,))[0] - 8)
    elif image.mode == "F" and _within(values, 1):
        grey = np.rint(values * 255)
    elif _within(values, 255):
        grey = values
    else:
        message = "A picture of signed or 32-bit values has no fixed white, so each is stretched over its own range."
        warnings.warn(f"{message} {_ADVICE}", stacklevel=2)
        grey = _stretched(values)
    if grey.max(initial=0) < _DARK and (values > 0).any():
        message = "A picture of more than 8 bits uses so little of its range that it is nearly black in 8."
        warnings.warn(f"{message} {_ADVICE}", stacklevel=2)
    grey = grey.astype(np.uint8)
    return pillow().fromarray(255 - grey if tags.get(_PHOTOMETRIC) == 0 else grey)  # there, zero is white


def _within(values: np.ndarray, white: int) -> bool:
    return bool(((values >= 0) & (values <= white)).all())


def _stretched(values: np.ndarray) -> np.ndarray:
    """From the lowest finite value to the highest. NaN, which marks a missing pixel, is black."""
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    scaled = (values.astype(np.float64) - low) / (high - low or 1)
    return np.rint(np.nan_to_num(scaled.clip(0, 1)) * 255)
