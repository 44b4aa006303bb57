"""Normalisation layers for each channel of each sample."""

from __future__ import annotations

import warnings

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import standalone
from gradpy.core import dtypes
from gradpy.core.devices import DeviceLike
from gradpy.nn import functional as F
from gradpy.nn.modules.batchnorm import _NormBase

__all__ = ["InstanceNorm1d", "InstanceNorm2d", "InstanceNorm3d"]


class _InstanceNorm(_NormBase):
    """The base of the instance norms. An input of the lower rank is one sample."""

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias)

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        x = input.unsqueeze(0) if input.ndim == self._ranks[0] else input
        if x.shape[1] != self.num_features:
            problem = f"{type(self).__name__}: expected {self.num_features} channels, got shape {list(input.shape)}"
            if self.affine:
                raise ValueError(problem)
            warnings.warn(problem, stacklevel=3)
        own, momentum = self.training or not self.track_running_stats, self.momentum or 0.0
        y = F.instance_norm(x, self.running_mean, self.running_var, self.weight, self.bias, own, momentum, self.eps)
        return y if x is input else standalone(y.squeeze(0))


class InstanceNorm1d(_InstanceNorm):
    """`instance_norm` of ([batch,] channels, length) inputs."""

    _ranks = (2, 3)


class InstanceNorm2d(_InstanceNorm):
    """`instance_norm` of ([batch,] channels, height, width) inputs."""

    _ranks = (3, 4)


class InstanceNorm3d(_InstanceNorm):
    """`instance_norm` of ([batch,] channels, depth, height, width) inputs."""

    _ranks = (4, 5)
