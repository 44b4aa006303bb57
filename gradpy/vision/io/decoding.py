"""PNG, JPEG, GIF and WebP to pictures."""

from __future__ import annotations

import enum
import io
from typing import Any

import numpy as np

from gradpy._tensor import Tensor
from gradpy.core.devices import DeviceLike
from gradpy.ops.from_data import from_numpy
from gradpy.vision.images import pillow
from gradpy.vision.io.files import StrPath, as_bytes, read_file

__all__ = ["ImageReadMode", "decode_gif", "decode_image", "decode_jpeg", "decode_png", "decode_webp", "read_image"]


class ImageReadMode(enum.Enum):
    """The channels to decode into. The functions also take these names as strings."""

    UNCHANGED = 0
    GRAY = 1  # from here on, the value is the number of channels
    GRAY_ALPHA = 2
    RGB = 3
    RGB_ALPHA = 4
    RGBA = 4


Mode = ImageReadMode | str

_PILLOW_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
_ORIENTATION = 0x0112  # the EXIF tag


def decode_image(
    input: Tensor | StrPath, mode: Mode = ImageReadMode.UNCHANGED, apply_exif_orientation: bool = False
) -> Tensor:
    """Decode a PNG, JPEG, GIF or WebP file, given by its bytes or its path. It is uint8, or uint16 for a 16-bit PNG."""
    data, name = (input, "the data") if isinstance(input, Tensor) else (read_file(input), str(input))
    return _decoded(data, ("PNG", "JPEG", "GIF", "WEBP"), mode, apply_exif_orientation, name)


def read_image(path: StrPath, mode: Mode = ImageReadMode.UNCHANGED, apply_exif_orientation: bool = False) -> Tensor:
    """`decode_image` of a path."""
    return decode_image(path, mode, apply_exif_orientation)


def decode_png(input: Tensor, mode: Mode = ImageReadMode.UNCHANGED, apply_exif_orientation: bool = False) -> Tensor:
    """Decode a PNG file's bytes. Unchanged, a picture with a palette gives its indices."""
    return _decoded(input, ("PNG",), mode, apply_exif_orientation)


def decode_jpeg(
    input: Tensor | list[Tensor],
    mode: Mode = ImageReadMode.UNCHANGED,
    device: DeviceLike = "cpu",
    apply_exif_orientation: bool = False,
) -> Any:
    """Decode a JPEG file's bytes, and move the picture to `device`. A list gives a list."""
    if not isinstance(input, list):
        return _decoded(input, ("JPEG",), mode, apply_exif_orientation).to(device)
    if not input:
        raise ValueError("Input list must contain at least one element")
    return [decode_jpeg(each, mode, device, apply_exif_orientation) for each in input]


def decode_gif(input: Tensor) -> Tensor:
    """Decode a GIF file's bytes as RGB. Several frames give (frames, 3, height, width)."""
    return _decoded(input, ("GIF",), ImageReadMode.RGB, False)


def decode_webp(input: Tensor, mode: Mode = ImageReadMode.UNCHANGED) -> Tensor:
    """Decode the bytes of a WebP file that is no animation."""
    return _decoded(input, ("WEBP",), mode, False)


def _decoded(input: Tensor, formats: tuple[str, ...], mode: Mode, upright: bool, name: str = "the data") -> Tensor:
    data, channels = as_bytes(input), (ImageReadMode[mode.upper()] if isinstance(mode, str) else mode).value
    try:
        image = pillow().open(io.BytesIO(data), formats=formats)
        values = _pixels(image, data, channels)
        if upright:
            values = _turned(values, image.getexif().get(_ORIENTATION, 1))
    except (MemoryError, Warning):
        raise
    except pillow().UnidentifiedImageError:
        raise RuntimeError(f"Unsupported image file: {name} is not {' or '.join(formats)}") from None
    except Exception as error:  # for a damaged file, Pillow may raise nearly anything
        raise RuntimeError(f"cannot decode {name}: {error}") from error
    return from_numpy(np.array(values, order="C")).movedim(-1, -3)


def _pixels(image: Any, data: bytes, channels: int) -> np.ndarray:
    """With the channels last. Zero `channels` means the file's own."""
    if image.format == "GIF":
        frames = [_converted(each, channels or 3) for each in pillow("ImageSequence").Iterator(image)]
        return np.stack(frames) if len(frames) > 1 else frames[0]
    if image.format == "WEBP" and image.is_animated:
        raise ValueError("animated WebP files are not supported")
    if image.format == "PNG" and image.tile[0].args.endswith(";16B"):
        return _deep_channels(_deep_png(image, data), channels, image.info.get("transparency"))
    if image.mode == "CMYK" and not channels:
        return 255 - np.asarray(image)  # as the file has them: Pillow inverts the inks
    if channels in (1, 2):
        image.draft("L", None)  # a JPEG file holds the grey picture itself
    return _converted(image, channels or int(image.mode == "1"))


def _converted(image: Any, channels: int) -> np.ndarray:
    if channels and "transparency" in image.info:
        image = image.convert("RGBA")
    return np.atleast_3d(image.convert(_PILLOW_MODES[channels]) if channels else image)


def _deep_png(image: Any, data: bytes) -> np.ndarray:
    """Of a 16-bit picture with several channels Pillow keeps the high bytes, unless it is told another layout."""
    (tile,) = image.tile
    if tile.args == "I;16B":
        return np.atleast_3d(image).astype(np.uint16)
    if tile.args == "LA;16B":
        image.tile = [tile._replace(args="RGBA")]
        return np.asarray(image).view(">u2").astype(np.uint16)
    low = pillow().open(io.BytesIO(data), formats=["PNG"])
    low.tile = [tile._replace(args=f"{image.mode};16L")]
    return np.asarray(image).astype(np.uint16) << 8 | np.asarray(low)


def _deep_channels(values: np.ndarray, channels: int, transparent: Any) -> np.ndarray:
    """What `Image.convert` does for 8 bits. `transparent` is the colour, if any, that stands for no colour."""
    if not channels:
        return values
    colour, alpha = np.split(values, [1 if values.shape[2] < 3 else 3], axis=2)
    if not alpha.size:
        alpha = np.where((colour == (-1 if transparent is None else transparent)).all(2, keepdims=True), 0, 65535)
    if channels < 3 and colour.shape[2] == 3:
        colour = np.rint(colour @ [[0.299], [0.587], [0.114]])
    colour = np.broadcast_to(colour, (*values.shape[:2], 1 if channels < 3 else 3))
    return np.dstack([colour, alpha])[..., :channels].astype(np.uint16)


def _turned(values: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(-3, -2)
    if orientation in (3, 4, 7, 8):
        values = np.flip(values, -3)
    return np.flip(values, -2) if orientation in (2, 3, 6, 7) else values
