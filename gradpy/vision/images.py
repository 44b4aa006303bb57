"""Pillow, which is imported only when a picture is made or read."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


def pillow(module: str = "Image") -> Any:
    """One of Pillow's modules."""
    return importlib.import_module(f"PIL.{module}")


def is_pil(value: object) -> bool:
    module = sys.modules.get("PIL.Image")  # without it, nothing can be one
    return module is not None and isinstance(value, module.Image)


@contextmanager
def reading(name: object) -> Iterator[None]:
    """Names the file in whatever Pillow raises, which for a damaged one may be nearly any exception."""
    try:
        yield
    except (MemoryError, Warning):
        raise
    except Exception as error:
        if not name or (isinstance(error, OSError) and is_named(name, error)):
            raise
        raise OSError(f"cannot read the image {name}: {error}") from error


def is_named(path: object, error: Exception) -> bool:
    return str(path) in str(error) or repr(str(path)) in str(error)


def decoded(image: Any) -> Any:
    """The picture with its pixels read. `Image.open` leaves that to their first use, whose error names no file."""
    if getattr(image, "tile", None):  # the parts that are still to be read
        with reading(getattr(image, "filename", None) or getattr(getattr(image, "fp", None), "name", None)):
            image.load()
    return image
