"""Moves a module between devices and dtypes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.core.devices import DeviceLike
from gradpy.engine.grad_mode import no_grad
from gradpy.ops.conversion import parse_to
from gradpy.ops.creation import empty_like


class Movable:
    """The part of `Module` that converts its tensors."""

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """Move every parameter and buffer to a device, and convert the floating point ones to a dtype."""
        device, dtype = parse_to(*args, **kwargs)
        if dtype is not None and not dtype._inexact:
            raise TypeError(f"Module.to only accepts floating point or complex dtypes, got {dtype}")
        return self._apply(lambda x: x.to(device, dtype if x.dtype._inexact else None))

    def _cast_floats(self, dtype: dtypes.dtype) -> Self:
        return self._apply(lambda x: x.to(dtype) if x.is_floating_point() else x)

    def to_empty(self, *, device: DeviceLike | None, recurse: bool = True) -> Self:
        """Give every parameter and buffer unfilled memory on `device`. This is the way off `meta`."""
        return self._apply(lambda x: empty_like(x, device=device), recurse)

    def cuda(self, device: DeviceLike | None = None) -> Self:
        """Move to the GPU."""
        return self._apply(lambda x: x.cuda(device))

    def cpu(self) -> Self:
        """Move to cpu."""
        return self.to("cpu")

    def float(self) -> Self:
        """Convert the floating point parameters and buffers to float32."""
        return self._cast_floats(dtypes.float32)

    def double(self) -> Self:
        """Convert the floating point parameters and buffers to float64, which lives on cpu."""
        return self._cast_floats(dtypes.float64)

    def half(self) -> Self:
        """Convert the floating point parameters and buffers to float16."""
        return self._cast_floats(dtypes.float16)

    def bfloat16(self) -> Self:
        """Convert the floating point parameters and buffers to bfloat16."""
        return self._cast_floats(dtypes.bfloat16)

    def type(self, dst_type: Any) -> Self:
        """Convert every parameter and buffer, integers too, to a dtype or to a type such as `FloatTensor`."""
        return self._apply(lambda x: x.type(dst_type))

    def share_memory(self) -> Self:
        """Apply `Tensor.share_memory_` to every parameter and buffer."""
        return self._apply(lambda x: x.share_memory_())

    @no_grad()
    def _apply(self: Any, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Any:
        """Parameters stay the same objects, so that optimizers and tied weights survive a move."""
        for child in self.children() if recurse else ():
            child._apply(fn)
        for parameter in self.parameters(recurse=False):
            parameter.data = fn(parameter)
            if parameter.grad is not None:
                parameter.grad = fn(parameter.grad)
        self._buffers.update({name: fn(buffer) for name, buffer in self._buffers.items() if buffer is not None})
        return self
