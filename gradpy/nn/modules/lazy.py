"""Layers that take their number of inputs from their first call, or from a loaded state, and then become plain."""

from __future__ import annotations

from typing import Any

from gradpy._tensor import Tensor
from gradpy.core.shapes import Shape
from gradpy.nn.modules import batchnorm, conv, instancenorm
from gradpy.nn.modules.linear import Linear
from gradpy.nn.modules.module import Module
from gradpy.nn.parameter import Parameter, UninitializedBuffer, UninitializedParameter, is_lazy

__all__ = [
    "LazyBatchNorm1d", "LazyBatchNorm2d", "LazyBatchNorm3d", "LazyConv1d", "LazyConv2d", "LazyConv3d",
    "LazyConvTranspose1d", "LazyConvTranspose2d", "LazyConvTranspose3d", "LazyInstanceNorm1d", "LazyInstanceNorm2d",
    "LazyInstanceNorm3d", "LazyLinear",
]  # fmt: skip


class _Lazy(Module):
    """The plain layer with no inputs. Its parameters grow in place, so an optimizer may already hold them."""

    _waiting = True

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        plain: Any = super()
        plain.__init__(0, *args, **kwargs)
        for tensor, _ in self._unsized(0):  # by these classes, libraries know not to count them
            tensor.__class__ = UninitializedParameter if isinstance(tensor, Parameter) else UninitializedBuffer

    def _inputs_of(self, input: Tensor) -> int:
        raise NotImplementedError

    def _inputs_for(self, weight: Shape) -> int:
        raise NotImplementedError

    def _resize(self, inputs: int) -> dict[str, Shape]:
        """Note the number of inputs, and return the shapes that depend on it."""
        raise NotImplementedError

    def _unsized(self, inputs: int) -> list[tuple[Any, Shape]]:
        pairs = [(getattr(self, name), shape) for name, shape in self._resize(inputs).items()]
        return [(tensor, shape) for tensor, shape in pairs if tensor is not None]

    def has_uninitialized_params(self) -> bool:
        """Return whether the layer has yet to learn its number of inputs."""
        return self._waiting

    def _materialize(self, inputs: int) -> None:
        for tensor, shape in self._unsized(inputs):
            if is_lazy(tensor):
                tensor.materialize(shape)
            else:  # moving a module replaces its buffers
                tensor.data = tensor.new_empty(shape)
        if type(self).__module__ == __name__:  # a subclass keeps its own methods
            self.__class__ = type(self).__bases__[-1]
        self._waiting = False
        self.reset_parameters()

    def forward(self, input: Tensor, *args: Any, **kwargs: Any) -> Any:
        forward = super().forward
        if self._waiting:
            self._materialize(self._inputs_of(input))
        return forward(input, *args, **kwargs)

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any) -> None:
        saved = state_dict.get(f"{prefix}weight", state_dict.get(f"{prefix}running_mean"))
        if self._waiting and isinstance(saved, Tensor) and saved.numel():
            self._materialize(self._inputs_for(saved.shape))
        Module._load_from_state_dict(self, state_dict, prefix, *args, **kwargs)


class LazyLinear(_Lazy, Linear):
    """`Linear` without its first argument."""

    def _inputs_of(self, input: Tensor) -> int:
        return input.shape[-1]

    def _inputs_for(self, weight: Shape) -> int:
        return weight[-1]

    def _resize(self, inputs: int) -> dict[str, Shape]:
        self.in_features = inputs
        return {"weight": (self.out_features, inputs)}


class _LazyConv(_Lazy):
    def _inputs_of(self, input: Tensor) -> int:
        if input.ndim - self._rank not in (1, 2):
            raise RuntimeError(f"{type(self).__name__}: cannot take an input of shape {list(input.shape)}")
        return input.shape[-self._rank - 1]

    def _inputs_for(self, weight: Shape) -> int:
        return weight[0] if self.transposed else weight[1] * self.groups

    def _resize(self, inputs: int) -> dict[str, Shape]:
        self.in_channels = inputs
        self._check_settings()
        first, second = (inputs, self.out_channels) if self.transposed else (self.out_channels, inputs)
        return {"weight": (first, second // self.groups, *self.kernel_size)}


class _LazyNorm(_Lazy):
    def _inputs_of(self, input: Tensor) -> int:
        self._check_input_dim(input)
        return input.shape[1]

    def _inputs_for(self, weight: Shape) -> int:
        return weight[0]

    def _resize(self, inputs: int) -> dict[str, Shape]:
        self.num_features = inputs
        return dict.fromkeys(("weight", "bias", "running_mean", "running_var"), (inputs,))


class _LazyInstanceNorm(_LazyNorm):
    def __init__(
        self,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(eps, momentum, affine, track_running_stats, *args, **kwargs)

    def _inputs_of(self, input: Tensor) -> int:
        self._check_input_dim(input)
        return input.shape[-self._ranks[0]]


class LazyConv1d(_LazyConv, conv.Conv1d):
    """`Conv1d` without its first argument."""


class LazyConv2d(_LazyConv, conv.Conv2d):
    """`Conv2d` without its first argument."""


class LazyConv3d(_LazyConv, conv.Conv3d):
    """`Conv3d` without its first argument."""


class LazyConvTranspose1d(_LazyConv, conv.ConvTranspose1d):
    """`ConvTranspose1d` without its first argument."""


class LazyConvTranspose2d(_LazyConv, conv.ConvTranspose2d):
    """`ConvTranspose2d` without its first argument."""


class LazyConvTranspose3d(_LazyConv, conv.ConvTranspose3d):
    """`ConvTranspose3d` without its first argument."""


class LazyBatchNorm1d(_LazyNorm, batchnorm.BatchNorm1d):
    """`BatchNorm1d` without its first argument."""


class LazyBatchNorm2d(_LazyNorm, batchnorm.BatchNorm2d):
    """`BatchNorm2d` without its first argument."""


class LazyBatchNorm3d(_LazyNorm, batchnorm.BatchNorm3d):
    """`BatchNorm3d` without its first argument."""


class LazyInstanceNorm1d(_LazyInstanceNorm, instancenorm.InstanceNorm1d):
    """`InstanceNorm1d` without its first argument, and by default with weights and running statistics."""


class LazyInstanceNorm2d(_LazyInstanceNorm, instancenorm.InstanceNorm2d):
    """`InstanceNorm2d` without its first argument, and by default with weights and running statistics."""


class LazyInstanceNorm3d(_LazyInstanceNorm, instancenorm.InstanceNorm3d):
    """`InstanceNorm3d` without its first argument, and by default with weights and running statistics."""
