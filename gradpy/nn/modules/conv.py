"""Convolution layers."""

from __future__ import annotations

from collections.abc import Iterable
from typing import ClassVar

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.core.devices import DeviceLike
from gradpy.core.shapes import Dims, Shape
from gradpy.nn import functional as F
from gradpy.nn.modules.linear import Affine

__all__ = ["Conv2d"]


class _ConvNd(Affine):
    _rank: ClassVar[int]  # how many dimensions the filters slide along

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Dims,
        stride: Dims = 1,
        padding: Dims | str = 0,
        dilation: Dims = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size, self.stride, self.dilation = map(self._per_axis, (kernel_size, stride, dilation))
        self.padding = padding if isinstance(padding, str) else self._per_axis(padding)
        self.padding_mode = padding_mode
        self._check_settings()
        super().__init__((out_channels, in_channels // groups, *self.kernel_size), bias, device, dtype)

    def _per_axis(self, value: Dims) -> Shape:
        return tuple(value) if isinstance(value, Iterable) else (value,) * self._rank

    def _check_settings(self) -> None:
        name = type(self).__name__
        if self.groups <= 0 or self.in_channels % self.groups or self.out_channels % self.groups:
            raise ValueError(
                f"{name}: in_channels={self.in_channels} and out_channels={self.out_channels} must be divisible "
                f"by groups={self.groups}, which must be positive"
            )
        if isinstance(self.padding, str) and self.padding not in ("valid", "same"):
            raise ValueError(f"{name}: invalid padding string {self.padding!r}; expected 'valid' or 'same'")
        if self.padding == "same" and any(step != 1 for step in self.stride):
            raise ValueError(f"{name}: padding='same' is not supported for strided convolutions")
        if self.padding_mode != "zeros":
            error = NotImplementedError if self.padding_mode in ("reflect", "replicate", "circular") else ValueError
            raise error(f"{name}: padding_mode={self.padding_mode!r} is not supported; only 'zeros' is")

    def extra_repr(self) -> str:
        text = f"{self.in_channels}, {self.out_channels}, kernel_size={self.kernel_size}, stride={self.stride}"
        for name, default in ("padding", self._per_axis(0)), ("dilation", self._per_axis(1)), ("groups", 1):
            if getattr(self, name) != default:
                text += f", {name}={getattr(self, name)}"
        return text + (", bias=False" if self.bias is None else "")


class Conv2d(_ConvNd):
    """Slides learned filters over images of shape ([batch,] in_channels, height, width)."""

    _rank = 2

    def forward(self, input: Tensor) -> Tensor:
        return F.conv2d(input, self.weight, self.bias, self.stride, self.padding, self.dilation, self.groups)
