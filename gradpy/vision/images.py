"""Pillow, which is imported only when a picture is made or read."""

from __future__ import annotations

import sys
from typing import Any


def pillow(module: str = "Image") -> Any:
    """One of Pillow's modules."""
    try:
        return getattr(__import__("PIL", fromlist=[module]), module)
    except ImportError as error:
        raise ImportError("gradpy.vision needs Pillow for PIL images: run `pip install pillow`") from error


def is_pil(value: object) -> bool:
    module = sys.modules.get("PIL.Image")  # without it, nothing can be one
    return module is not None and isinstance(value, module.Image)
