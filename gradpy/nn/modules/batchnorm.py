"""Normalisation layers that can keep running statistics."""

from __future__ import annotations

from typing import ClassVar

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.core.devices import DeviceLike
from gradpy.distributed.groups import ProcessGroup, is_initialized, resolved
from gradpy.nn import functional as F
from gradpy.nn import init
from gradpy.nn.modules.module import Module
from gradpy.nn.modules.normalization import Rescaled
from gradpy.nn.modules.synchronized import batch_norm_over_ranks
from gradpy.ops.creation import empty

__all__ = ["BatchNorm1d", "BatchNorm2d", "BatchNorm3d", "SyncBatchNorm"]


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
        return self._normalize(input, mean, var, momentum)

    def _normalize(self, input: Tensor, mean: Tensor | None, var: Tensor | None, momentum: float | Tensor) -> Tensor:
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


class SyncBatchNorm(_BatchNorm):
    """A batch norm that trains on the mean and variance of all the ranks' batches together, whose sizes may differ.

    In evaluation, or in a single process, it is a plain one. `process_group` defaults to all the ranks.
    """

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        process_group: ProcessGroup | None = None,
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias)
        self.process_group = process_group

    def _check_input_dim(self, input: Tensor) -> None:
        if input.ndim < 2 or not input.shape[1]:
            raise ValueError(f"SyncBatchNorm: expected at least 2D input with channels, got shape {list(input.shape)}")

    def _normalize(self, input: Tensor, mean: Tensor | None, var: Tensor | None, momentum: float | Tensor) -> Tensor:
        if self.training and is_initialized() and (group := resolved(self.process_group)).size() > 1:
            return batch_norm_over_ranks(input, mean, var, self.weight, self.bias, momentum, self.eps, group)
        return super()._normalize(input, mean, var, momentum)

    @classmethod
    def convert_sync_batchnorm(cls, module: Module, process_group: ProcessGroup | None = None) -> Module:
        """Return `module` with each batch norm replaced by one of these, which takes over its tensors."""
        result = module
        if isinstance(module, _BatchNorm):
            settings = module.num_features, module.eps, module.momentum, module.affine, module.track_running_stats
            result = SyncBatchNorm(*settings, process_group, device="meta").train(module.training)
            for name in "weight", "bias", "running_mean", "running_var", "num_batches_tracked":
                setattr(result, name, getattr(module, name))
        for name, child in list(module._modules.items()):
            if child is not None:
                result.add_module(name, cls.convert_sync_batchnorm(child, process_group))
        return result
