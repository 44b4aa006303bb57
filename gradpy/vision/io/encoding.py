"""Pictures to PNG and JPEG."""

from __future__ import annotations

import io
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core.dtypes import uint8
from gradpy.vision.io.files import StrPath, from_bytes, write_file
from gradpy.vision.transforms.pixels import to_pil_image

__all__ = ["encode_jpeg", "encode_png", "write_jpeg", "write_png"]

_LONGEST_JPEG_SIDE = 65500


def _encoded(picture: Tensor, format: str, **options: int) -> Tensor:
    if not isinstance(picture, Tensor):
        raise TypeError(f"expected a Tensor, got {type(picture).__name__}")
    if picture.dtype is not uint8 or picture.ndim != 3 or len(picture) not in (1, 3) or not picture.numel():
        raise RuntimeError(
            f"a {format} picture must be uint8 of shape (1 or 3, H, W), got {picture.dtype} {list(picture.shape)}"
        )
    if format == "JPEG" and max(picture.shape) > _LONGEST_JPEG_SIDE:
        raise RuntimeError(f"a JPEG picture has at most {_LONGEST_JPEG_SIDE} pixels a side, got {list(picture.shape)}")
    to_pil_image(picture).save(file := io.BytesIO(), format, **options)
    return from_bytes(file.getvalue())


def encode_png(input: Tensor, compression_level: int = 6) -> Tensor:
    """Return the bytes of a PNG file of a grey or RGB uint8 picture. `compression_level` is from 0 to 9."""
    if not 0 <= compression_level <= 9:
        raise RuntimeError(f"Compression level should be between 0 and 9, got {compression_level}")
    return _encoded(input, "PNG", compress_level=compression_level)


def encode_jpeg(input: Tensor | list[Tensor], quality: int = 75) -> Any:
    """Return the bytes of a JPEG file of a grey or RGB uint8 picture, on its device. A list gives a list."""
    if not 1 <= quality <= 100:
        raise ValueError(f"Image quality should be a positive number between 1 and 100, got {quality}")
    if not isinstance(input, list):
        return _encoded(input, "JPEG", quality=quality).to(input.device)
    if not input:
        raise ValueError("encode_jpeg requires at least one input tensor when a list is passed")
    return [encode_jpeg(each, quality) for each in input]


def write_png(input: Tensor, filename: StrPath, compression_level: int = 6) -> None:
    """`encode_png` into a file."""
    write_file(filename, encode_png(input, compression_level))


def write_jpeg(input: Tensor, filename: StrPath, quality: int = 75) -> None:
    """`encode_jpeg` into a file."""
    write_file(filename, encode_jpeg(input, quality))
