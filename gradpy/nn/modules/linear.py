"""Fully connected layers, and the weight and bias that convolutions share with them."""

from __future__ import annotations

import math
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.core.devices import DeviceLike
from gradpy.core.shapes import Shape
from gradpy.nn import functional as F
from gradpy.nn import init
from gradpy.nn.modules.module import Module
from gradpy.nn.parameter import Parameter
from gradpy.ops.creation import empty

__all__ = ["Bilinear", "Identity", "Linear"]


class Identity(Module):
    """Returns its input. It takes any arguments, so that it can stand in for another layer."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def forward(self, input: Any) -> Any:
        return input


class Affine(Module):
    """A layer with a weight of shape (outputs, inputs, ...), and perhaps a bias for each output."""

    def __init__(
        self, shape: Shape, bias: bool, device: DeviceLike | None, dtype: dtypes.dtype | None, outputs: int = 0
    ) -> None:
        super().__init__()
        self.weight = Parameter(empty(shape, device=device, dtype=dtype))
        outputs = outputs or shape[0]  # a transposed convolution's weight starts with its inputs
        self.register_parameter("bias", Parameter(empty(outputs, device=device, dtype=dtype)) if bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw the weight and the bias uniformly from within `1 / sqrt(fan_in)` of zero."""
        fan_in = math.prod(self.weight.shape[1:])
        bound = 1 / math.sqrt(fan_in) if fan_in else 0.0
        init.uniform_(self.weight, -bound, bound)
        if self.bias is not None:
            init.uniform_(self.bias, -bound, bound)


class Linear(Affine):
    """Computes `input @ weight.T + bias` over the last dimension."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        self.in_features, self.out_features = in_features, out_features
        super().__init__((out_features, in_features), bias, device, dtype)

    def forward(self, input: Tensor) -> Tensor:
        return F.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        return f"in_features={self.in_features}, out_features={self.out_features}, bias={self.bias is not None}"


class Bilinear(Affine):
    """Computes `input1 @ weight[i] @ input2 + bias[i]` for each output `i`, over the last dimension."""

    _shown = ("in1_features", "in2_features", "out_features")

    def __init__(
        self,
        in1_features: int,
        in2_features: int,
        out_features: int,
        bias: bool = True,
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        if in1_features <= 0:
            raise ValueError(f"Bilinear: in1_features must be positive, got {in1_features}")
        self.in1_features, self.in2_features, self.out_features = in1_features, in2_features, out_features
        super().__init__((out_features, in1_features, in2_features), bias, device, dtype)

    def forward(self, input1: Tensor, input2: Tensor) -> Tensor:
        return F.bilinear(input1, input2, self.weight, self.bias)

    def reset_parameters(self) -> None:
        """Draw the weight and the bias uniformly from within `1 / sqrt(in1_features)` of zero."""
        for each in self.parameters(recurse=False):
            init.uniform_(each, -(self.in1_features**-0.5), self.in1_features**-0.5)

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, bias={self.bias is not None}"
