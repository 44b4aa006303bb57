"""Normalisation layers that can keep running statistics."""

from __future__ import annotations

from typing import ClassVar

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.core.devices import DeviceLike
from gradpy.nn import functional as F
from gradpy.nn import init
from gradpy.nn.modules.normalization import Rescaled
from gradpy.ops.creation import empty

__all__ = ["BatchNorm1d", "BatchNorm2d", "BatchNorm3d"]


class _NormBase(Rescaled):
    _ranks: ClassVar[tuple[int, ...]] = ()  # how many dimensions an input may have, if that is limited
    _version = 2
    _optional_state = ("num_batches_tracked",)  # many published checkpoints are older than it

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__((num_features,), affine, bias, device, dtype)
        self.num_features, self.eps, self.momentum = num_features, eps, momentum
        self.affine, self.track_running_stats = affine, track_running_stats
        running = [("running_mean", (num_features,), dtype), ("running_var", (num_features,), dtype)]
        for name, shape, kind in *running, ("num_batches_tracked", (), dtypes.int64):
            self.register_buffer(name, empty(shape, device=device, dtype=kind) if track_running_stats else None)
        self.reset_parameters()

    def reset_running_stats(self) -> None:
        """Forget the batches seen so far."""
        if self.track_running_stats:
            init.zeros_(self.running_mean)
            init.ones_(self.running_var)
            init.zeros_(self.num_batches_tracked)

    def reset_parameters(self) -> None:
        """Forget the batches seen so far, and the learned scale and shift."""
        self.reset_running_stats()
        super().reset_parameters()

    def _check_input_dim(self, input: Tensor) -> None:
        if self._ranks and input.ndim not in self._ranks:
            ranks = " or ".join(f"{rank}D" for rank in self._ranks)
            raise ValueError(f"{type(self).__name__}: expected {ranks} input, got shape {list(input.shape)}")

    def extra_repr(self) -> str:
        return (
            f"{self.num_features}, eps={self.eps}, momentum={self.momentum}, affine={self.affine}, "
            f"bias={self.bias is not None}, track_running_stats={self.track_running_stats}"
        )


class _BatchNorm(_NormBase):
    """The base of the batch norms. Scripts find them by this name."""

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        mean, var, count = self.running_mean, self.running_var, self.num_batches_tracked
        momentum: float | Tensor = self.momentum or 0.0
        if self.training and not self.track_running_stats:
            mean = var = None
        elif self.training and count is not None:
            count.add_(1)
            if self.momentum is None and mean is not None:
                momentum = count.to(mean).reciprocal()  # a tensor, so that nothing waits for the GPU
        return F.batch_norm(input, mean, var, self.weight, self.bias, self.training or mean is None, momentum, self.eps)


class BatchNorm1d(_BatchNorm):
    """`batch_norm` of (batch, channels[, length]) inputs. With `momentum=None`, all batches count equally."""

    _ranks = (2, 3)


class BatchNorm2d(_BatchNorm):
    """`batch_norm` of (batch, channels, height, width) inputs. With `momentum=None`, all batches count equally."""

    _ranks = (4,)


class BatchNorm3d(_BatchNorm):
    """`batch_norm` of (batch, channels, depth, height, width) inputs."""

    _ranks = (5,)
