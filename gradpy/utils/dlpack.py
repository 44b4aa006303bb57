"""Exchanging cpu tensors with other libraries, without copying."""

from __future__ import annotations

from typing import Any

from gradpy._tensor import Tensor
from gradpy.ops.from_data import from_dlpack

__all__ = ["from_dlpack", "to_dlpack"]


def to_dlpack(tensor: Tensor) -> Any:
    """Return a DLPack capsule that shares the memory of a cpu tensor. It can be used once."""
    return tensor.detach().__dlpack__()
