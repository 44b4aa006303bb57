"""The native libraries whose ops gradpy provides itself."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from gradpy.compat.lacking import complaint, declare

NAMESPACES = ("torchvision", "image")

# torchvision gives these shape rules as it imports. The gradients are never called, as the ops here are composed.
_ONLY_NAMED: dict[str, Any] = {"__name__": "torch.ops.torchvision"}
declare(
    _ONLY_NAMED,
    "_deform_conv2d_backward _ps_roi_align_backward _ps_roi_pool_backward _roi_align_backward _roi_pool_backward "
    "qnms qroi_align",
)


def ops_of(namespace: str) -> dict[str, Callable[..., Any]]:
    from gradpy.compat import vision_ops  # it imports Pillow

    return vision_ops.NAMESPACES[namespace] | (_ONLY_NAMED if namespace == "torchvision" else {})


def load_library(path: str) -> None:
    """Accept one of torchvision's libraries, without opening it. Any other links to PyTorch, and cannot load."""
    file = Path(path)
    if file.parent.name != "torchvision" or not file.name.startswith(("_C", "image")):
        raise OSError(complaint(f"way to load the native library {path}"))
