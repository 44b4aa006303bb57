"""Padding layers. `padding` is one amount for every side, or (left, right, top, bottom, ...)."""

from __future__ import annotations

from typing import ClassVar

from gradpy._tensor import Tensor
from gradpy.core.shapes import Dims
from gradpy.nn import functional as F
from gradpy.nn.modules.module import Module
from gradpy.nn.modules.utils import per_dim

__all__ = [
    "CircularPad1d", "CircularPad2d", "CircularPad3d", "ConstantPad1d", "ConstantPad2d", "ConstantPad3d",
    "ReflectionPad1d", "ReflectionPad2d", "ReflectionPad3d", "ReplicationPad1d", "ReplicationPad2d",
    "ReplicationPad3d", "ZeroPad1d", "ZeroPad2d", "ZeroPad3d",
]  # fmt: skip


class _PadNd(Module):
    _rank: ClassVar[int]
    _mode: ClassVar[str] = "constant"
    value = 0.0

    def __init__(self, padding: Dims) -> None:
        super().__init__()
        self.padding = per_dim(padding, 2 * self._rank)

    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, self._mode, self.value)

    def extra_repr(self) -> str:
        return str(self.padding)


class _ConstantPadNd(_PadNd):
    def __init__(self, padding: Dims, value: float) -> None:
        super().__init__(padding)
        self.value = value

    def extra_repr(self) -> str:
        return f"padding={self.padding}, value={self.value}"


class ZeroPad1d(_PadNd):
    """Pads the last dimension with zeros."""

    _rank = 1


class ZeroPad2d(_PadNd):
    """Pads the last two dimensions with zeros."""

    _rank = 2


class ZeroPad3d(_PadNd):
    """Pads the last three dimensions with zeros."""

    _rank = 3


class ConstantPad1d(_ConstantPadNd):
    """Pads the last dimension with `value`."""

    _rank = 1


class ConstantPad2d(_ConstantPadNd):
    """Pads the last two dimensions with `value`."""

    _rank = 2


class ConstantPad3d(_ConstantPadNd):
    """Pads the last three dimensions with `value`."""

    _rank = 3


class ReflectionPad1d(_PadNd):
    """Pads the last dimension by mirroring about the edges."""

    _rank, _mode = 1, "reflect"


class ReflectionPad2d(_PadNd):
    """Pads the last two dimensions by mirroring about the edges."""

    _rank, _mode = 2, "reflect"


class ReflectionPad3d(_PadNd):
    """Pads the last three dimensions by mirroring about the edges."""

    _rank, _mode = 3, "reflect"


class ReplicationPad1d(_PadNd):
    """Pads the last dimension by repeating the edges."""

    _rank, _mode = 1, "replicate"


class ReplicationPad2d(_PadNd):
    """Pads the last two dimensions by repeating the edges."""

    _rank, _mode = 2, "replicate"


class ReplicationPad3d(_PadNd):
    """Pads the last three dimensions by repeating the edges."""

    _rank, _mode = 3, "replicate"


class CircularPad1d(_PadNd):
    """Pads the last dimension by wrapping around."""

    _rank, _mode = 1, "circular"


class CircularPad2d(_PadNd):
    """Pads the last two dimensions by wrapping around."""

    _rank, _mode = 2, "circular"


class CircularPad3d(_PadNd):
    """Pads the last three dimensions by wrapping around."""

    _rank, _mode = 3, "circular"
