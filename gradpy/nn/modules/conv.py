"""Convolution layers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import ClassVar

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.core.devices import DeviceLike
from gradpy.core.shapes import Dims, Shape
from gradpy.nn import functional as F
from gradpy.nn.modules.linear import Affine
from gradpy.nn.modules.options import changed
from gradpy.nn.modules.utils import per_dim

__all__ = ["Conv1d", "Conv2d", "Conv3d", "ConvTranspose1d", "ConvTranspose2d", "ConvTranspose3d"]

_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")


class _ConvNd(Affine):
    """The parameters and settings of any convolution. Scripts subclass it, so its arguments are PyTorch's."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Shape,
        stride: Shape,
        padding: Shape | str,
        dilation: Shape,
        transposed: bool,
        output_padding: Shape,
        groups: int,
        bias: bool,
        padding_mode: str,
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size, self.stride, self.dilation = kernel_size, stride, dilation
        self.padding, self.padding_mode = padding, padding_mode
        self.transposed, self.output_padding = transposed, output_padding
        self._check_settings()
        first, second = (in_channels, out_channels) if transposed else (out_channels, in_channels)
        super().__init__((first, second // groups, *kernel_size), bias, device, dtype, out_channels)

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
        modes = _PADDING_MODES[:1] if self.transposed else _PADDING_MODES
        if self.padding_mode not in modes:
            raise ValueError(f"{name}: padding_mode must be one of {list(modes)}, got {self.padding_mode!r}")

    @property
    def _reversed_padding_repeated_twice(self) -> list[int]:
        """The padding as `F.pad` takes it."""
        if isinstance(self.padding, str):
            totals = [gap * (size - 1) * (self.padding == "same") for gap, size in zip(self.dilation, self.kernel_size)]
        else:
            totals = [2 * each for each in self.padding]
        return [amount for total in reversed(totals) for amount in (total // 2, total - total // 2)]

    def extra_repr(self) -> str:
        zeros, ones = ((value,) * len(self.kernel_size) for value in (0, 1))
        return (
            f"{self.in_channels}, {self.out_channels}, kernel_size={self.kernel_size}, stride={self.stride}"
            + changed(self, padding=zeros, dilation=ones, output_padding=zeros, groups=1)
            + (", bias=False" if self.bias is None else "")
            + changed(self, padding_mode="zeros")
        )


class _Conv(_ConvNd):
    _rank: ClassVar[int]  # how many dimensions the filters slide along
    _function: ClassVar[Callable[..., Tensor]]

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
        size, steps, gaps, zeros = (per_dim(each, self._rank) for each in (kernel_size, stride, dilation, 0))
        margin = padding if isinstance(padding, str) else per_dim(padding, self._rank)
        super().__init__(
            in_channels,
            out_channels,
            size,
            steps,
            margin,
            gaps,
            False,
            zeros,
            groups,
            bias,
            padding_mode,
            device,
            dtype,
        )

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        """The layer with other parameters, for subclasses that transform theirs."""
        padding: Dims | str = self.padding
        if self.padding_mode != "zeros":
            input, padding = F.pad(input, self._reversed_padding_repeated_twice, self.padding_mode), 0
        return type(self)._function(input, weight, bias, self.stride, padding, self.dilation, self.groups)

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)


class Conv1d(_Conv):
    """Slides learned filters along signals of shape ([batch,] in_channels, width)."""

    _rank, _function = 1, F.conv1d


class Conv2d(_Conv):
    """Slides learned filters over images of shape ([batch,] in_channels, height, width)."""

    _rank, _function = 2, F.conv2d


class Conv3d(_Conv):
    """Slides learned filters through volumes of shape ([batch,] in_channels, depth, height, width)."""

    _rank, _function = 3, F.conv3d


class _ConvTransposeNd(_ConvNd):
    _rank: ClassVar[int]
    _function: ClassVar[Callable[..., Tensor]]
    padding: Shape

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Dims,
        stride: Dims = 1,
        padding: Dims = 0,
        output_padding: Dims = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Dims = 1,
        padding_mode: str = "zeros",
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        given = kernel_size, stride, padding, dilation, output_padding
        size, steps, margin, gaps, extra = (per_dim(each, self._rank) for each in given)
        super().__init__(
            in_channels, out_channels, size, steps, margin, gaps, True, extra, groups, bias, padding_mode, device, dtype
        )

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        """`output_size`, a whole shape or just its last dimensions, takes the place of `output_padding`."""
        extra = self.output_padding if output_size is None else self._padding_to(input, output_size)
        convolve = type(self)._function
        return convolve(input, self.weight, self.bias, self.stride, self.padding, extra, self.groups, self.dilation)

    def _padding_to(self, input: Tensor, output_size: Sequence[int]) -> Shape:
        name, rank = type(self).__name__, self._rank
        if len(output_size) not in (rank, input.ndim):
            raise ValueError(f"{name}: output_size must have {rank} or {input.ndim} elements, got {list(output_size)}")
        axes = zip(input.shape[-rank:], self.stride, self.dilation, self.kernel_size, self.padding)
        least = [(count - 1) * step + gap * (size - 1) + 1 - 2 * pad for count, step, gap, size, pad in axes]
        extra = tuple(asked - size for asked, size in zip(output_size[-rank:], least))
        if not all(0 <= each < step for each, step in zip(extra, self.stride)):
            most = [size + step - 1 for size, step in zip(least, self.stride)]
            raise ValueError(f"{name}: output_size {list(output_size)} is outside the range from {least} to {most}")
        return extra


class ConvTranspose1d(_ConvTransposeNd):
    """Spreads each element of a signal through learned filters. A stride makes the signal longer."""

    _rank, _function = 1, F.conv_transpose1d


class ConvTranspose2d(_ConvTransposeNd):
    """Spreads each pixel through learned filters. A stride makes the images larger."""

    _rank, _function = 2, F.conv_transpose2d


class ConvTranspose3d(_ConvTransposeNd):
    """Spreads each voxel through learned filters. A stride makes the volumes larger."""

    _rank, _function = 3, F.conv_transpose3d
