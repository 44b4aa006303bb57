"""Layers that turn the windows of images into columns, and back."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy.core.shapes import Dims
from gradpy.nn import functional as F
from gradpy.nn.modules.module import Module

__all__ = ["Fold", "Unfold"]


class Unfold(Module):
    """Copies each window of images into a column."""

    _shown = ("kernel_size", "dilation", "padding", "stride")

    def __init__(self, kernel_size: Dims, dilation: Dims = 1, padding: Dims = 0, stride: Dims = 1) -> None:
        super().__init__()
        self.kernel_size, self.dilation, self.padding, self.stride = kernel_size, dilation, padding, stride

    def forward(self, input: Tensor) -> Tensor:
        return F.unfold(input, self.kernel_size, self.dilation, self.padding, self.stride)


class Fold(Module):
    """Adds the columns that `Unfold` makes back into images of `output_size`."""

    _shown = ("output_size", *Unfold._shown)

    def __init__(
        self, output_size: Dims, kernel_size: Dims, dilation: Dims = 1, padding: Dims = 0, stride: Dims = 1
    ) -> None:
        super().__init__()
        self.output_size = output_size
        self.kernel_size, self.dilation, self.padding, self.stride = kernel_size, dilation, padding, stride

    def forward(self, input: Tensor) -> Tensor:
        return F.fold(input, self.output_size, self.kernel_size, self.dilation, self.padding, self.stride)
