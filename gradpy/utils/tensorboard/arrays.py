"""What is logged, as NumPy arrays."""

from __future__ import annotations

import io
from typing import Any

import numpy as np

from gradpy._tensor import Tensor


def as_array(value: Any) -> np.ndarray:
    array = value.numpy(force=True) if isinstance(value, Tensor) else np.asarray(value)
    if array.dtype.kind in "OSU":
        raise NotImplementedError(f"expected a tensor, an array or numbers, got {type(value).__name__}")
    return array.astype(np.float32) if "float" in array.dtype.name and array.itemsize < 4 else array


def as_pixels(value: Any) -> np.ndarray:
    """As uint8. In every other dtype, white is 1."""
    array = as_array(value)
    return array if array.dtype == np.uint8 else np.nan_to_num(array.astype(np.float32) * 255).clip(0, 255).astype("u1")


def as_picture(value: Any, dataformats: str, columns: int = 8) -> np.ndarray:
    """(height, width, 3 or 4) from dimensions in the order of `dataformats`. A batch becomes a grid."""
    pixels, letters = as_pixels(value), dataformats.upper()
    if pixels.ndim != len(letters) or sorted(letters) not in map(sorted, ("HW", "CHW", "NHW", "NCHW")):
        raise AssertionError(f"shape {list(pixels.shape)} does not suit dataformats={dataformats!r}")
    for missing in sorted({"N", "C"} - set(letters)):
        pixels, letters = pixels[None], missing + letters
    pixels = pixels.transpose([letters.index(each) for each in "NHWC"])
    count, height, width, channels = pixels.shape
    if not pixels.size or channels > 4:
        raise TypeError(f"cannot show {count} pictures of {height} by {width} pixels and {channels} channels")
    columns = min(columns, count)
    cells = np.pad(pixels.repeat(3, 3) if channels == 1 else pixels, [(0, -count % columns), (0, 0), (0, 0), (0, 0)])
    grid = cells.reshape(-1, columns, *cells.shape[1:]).swapaxes(1, 2)
    return grid.reshape(-1, columns * width, cells.shape[3])


def encoded(image: Any, format: str = "PNG", **options: Any) -> bytes:
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def rendered(figure: Any, close: bool) -> np.ndarray:
    """A matplotlib figure as (height, width, 3)."""
    from matplotlib import pyplot
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    own, canvas = figure.canvas, FigureCanvasAgg(figure)
    canvas.draw()
    figure.set_canvas(own)
    if close:
        pyplot.close(figure)
    return np.array(canvas.buffer_rgba())[..., :3]
