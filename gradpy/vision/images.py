"""Pillow, which is imported only when a picture is made or read."""

from __future__ import annotations

import importlib
import sys
from typing import Any


def pillow(module: str = "Image") -> Any:
    """One of Pillow's modules."""
    return importlib.import_module(f"PIL.{module}")


def is_pil(value: object) -> bool:
    module = sys.modules.get("PIL.Image")  # without it, nothing can be one
    return module is not None and isinstance(value, module.Image)
