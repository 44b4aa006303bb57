"""Errors that several layers raise."""

from __future__ import annotations

import inspect
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gradpy.core.dtypes import dtype


class OutOfMemoryError(RuntimeError):
    """A GPU has no room for a tensor. It stays usable, so a script can free memory or try a smaller batch.

    Libraries know it by the words " out of memory." in its message.
    """


class RankError(RuntimeError, IndexError):
    """A tensor has the wrong number of dimensions. PyTorch raises `IndexError` if it first asks for a missing one."""


def refuse_complex(op: str, *types: dtype) -> None:
    """For an op that orders its elements, or has no meaning off the real axis."""
    for each in types:
        if each.is_complex:
            raise NotImplementedError(f"{op} is not implemented for complex numbers, got {each}")


def warn(message: str) -> None:
    """Warn, and point at the user's line however many frames of gradpy lie between."""
    package, frame, level = str(Path(__file__).parents[1]), inspect.currentframe(), 1
    while frame and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
