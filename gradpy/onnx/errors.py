"""What an export raises and warns with."""

from __future__ import annotations

import inspect
import os
import warnings
from types import FrameType

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class OnnxExporterError(RuntimeError):
    """No graph could be made that computes what the model does."""


class OnnxExporterWarning(UserWarning):
    """The graph computes what the model does only for some inputs."""


def users_frame() -> tuple[FrameType | None, int]:
    """The innermost frame outside gradpy, and how far out it is, counting the caller's as 1."""
    frame, level = inspect.currentframe(), 0
    while frame and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    return frame, level


def users_line() -> str:
    frame, _ = users_frame()
    return f"{frame.f_code.co_filename}:{frame.f_lineno}" if frame else "an unknown line"


def called_function() -> str:
    """The outermost function or layer of gradpy's that the user's line is running."""
    frames = inspect.stack(0)[1 : users_frame()[1] - 1]
    names = [each.frame.f_code.co_qualname for each in frames if "_tensor" not in each.filename]
    plumbing = ("Tracer.", "Module.", "Sequential.")
    return next((name for name in reversed(names) if not name.startswith(plumbing)), "an op")


def warn(message: str) -> None:
    warnings.warn(f"onnx.export: {message}", OnnxExporterWarning, stacklevel=users_frame()[1])
