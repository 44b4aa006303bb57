"""The tensors that belong to a module."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy.ops.creation import empty

__all__ = ["Buffer", "Parameter"]


class Parameter(Tensor):
    """A leaf that shares the memory of `data`. Assigned to a module, it joins the module's `parameters()`."""

    def __init__(self, data: Tensor | None = None, requires_grad: bool = True) -> None:
        self.data = empty(0) if data is None else data
        self.requires_grad = requires_grad

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"


class Buffer(Tensor):
    """A leaf that shares the memory of `data`. Assigning it to a module is the same as `register_buffer`."""

    def __init__(self, data: Tensor | None = None, *, persistent: bool = True) -> None:
        self.data = empty(0) if data is None else data
        self.requires_grad = data is not None and data.requires_grad
        self.persistent = persistent
