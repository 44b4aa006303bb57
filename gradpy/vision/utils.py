"""Batches of images as one picture."""

from __future__ import annotations

import io
import os
from pathlib import Path
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core.dtypes import uint8, uint16
from gradpy.core.streams import write_all
from gradpy.nn.functional import pad
from gradpy.ops.joining import stack
from gradpy.vision.transforms.pixels import convert_image_dtype, floating, to_pil_image

__all__ = ["make_grid", "save_image"]


def make_grid(
    tensor: Tensor | list[Tensor],
    nrow: int = 8,
    padding: int = 2,
    normalize: bool = False,
    value_range: tuple[float, float] | None = None,
    scale_each: bool = False,
    pad_value: float = 0.0,
) -> Tensor:
    """Lay a batch out as one image, `nrow` to a row, with `padding` around each. Grey becomes three channels.

    `normalize` stretches `value_range` to 0 to 1. The default range is the batch's, or with `scale_each` the image's.
    """
    images = stack(tensor) if isinstance(tensor, list) else tensor
    if not isinstance(images, Tensor):
        raise TypeError(f"make_grid expects a Tensor or a list of them, got {type(images).__name__}")
    if not 2 <= images.ndim <= 4 or not images.numel() or nrow < 1:
        raise ValueError(f"make_grid cannot lay out shape {list(images.shape)} with nrow={nrow}")
    images = images.detach()[(None,) * (4 - images.ndim)]
    if images.shape[1] == 1:
        images = images.repeat(1, 3, 1, 1)
    if normalize:
        stretched = _stretched(floating(images), value_range, scale_each)
        images = stretched.to(images.dtype) if images.is_floating_point() else stretched
    count, channels, height, width = images.shape
    if count == 1:
        return images[0]
    columns = min(nrow, count)
    rows = -(-count // columns)
    cells = pad(images, (padding, 0, padding, 0, 0, 0, 0, rows * columns - count), value=pad_value)
    grid = cells.unflatten(0, (rows, columns)).permute(2, 0, 3, 1, 4)
    grid = grid.reshape(channels, rows * (height + padding), columns * (width + padding))
    return pad(grid, (0, padding, 0, padding), value=pad_value)


def _stretched(images: Tensor, value_range: tuple[float, float] | None, each: bool) -> Tensor:
    if value_range is not None:
        low, high = value_range
        return (images.clamp(low, high) - low) / max(high - low, 1e-5)
    dims = (1, 2, 3) if each else (0, 1, 2, 3)
    raised = images - images.amin(dims, keepdim=True)
    return raised / raised.amax(dims, keepdim=True).clamp(min=1e-5)


def save_image(tensor: Tensor | list[Tensor], fp: Any, format: str | None = None, **kwargs: Any) -> None:
    """Write an image with values from 0 to 1 to a path or a file. A batch goes through `make_grid(**kwargs)`.

    A uint8 or uint16 image may use its dtype's whole range instead.
    """
    grid = make_grid(tensor, **kwargs)
    if not grid.is_floating_point() and (top := floating(grid).max().item()) > 1:  # it is no mask
        if grid.dtype not in (uint8, uint16):
            raise RuntimeError(f"save_image got {grid.dtype} values up to {top:g}, not 0 to 1: pass normalize=True")
        grid = convert_image_dtype(grid)
    pixels = (floating(grid) * 255.0 + 0.5).clamp(0, 255).to(uint8)
    is_path = isinstance(fp, (str, bytes, os.PathLike))
    name = fp if is_path else getattr(fp, "name", None)
    encoded = io.BytesIO()  # Pillow does not notice a short write, even to a path
    if isinstance(name, (str, bytes, os.PathLike)):
        encoded.name = os.fsdecode(name)  # its suffix chooses the format
    to_pil_image(pixels).save(encoded, format=format)
    if is_path:
        Path(encoded.name).write_bytes(encoded.getvalue())
    else:
        write_all(fp, encoded.getvalue())
