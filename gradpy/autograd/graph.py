"""The gradient graph's nodes, and control over the tensors that they save."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from gradpy._tensor import Tensor
from gradpy.engine.grad_mode import mode
from gradpy.engine.graph import Node
from gradpy.primitives.inplace import count_write

__all__ = ["Node", "increment_version", "save_on_cpu", "saved_tensors_hooks"]


class saved_tensors_hooks:
    """In a `with` block, ops keep `pack_hook(tensor)` for their gradients in place of each tensor, and `backward`
    gets the tensor back from `unpack_hook`. The innermost block decides. Overwritten tensors go unnoticed."""

    def __init__(self, pack_hook: Callable[[Tensor], Any], unpack_hook: Callable[[Any], Tensor]) -> None:
        self.pack_hook, self.unpack_hook = pack_hook, unpack_hook

    def __enter__(self) -> None:
        mode.saving = (*mode.saving, (self.pack_hook, self.unpack_hook))

    def __exit__(self, *exception: object) -> None:
        mode.saving = mode.saving[:-1]


class save_on_cpu(saved_tensors_hooks):
    """In a `with` block, what ops save for their gradients waits on cpu. No memory needs to be pinned."""

    def __init__(self, pin_memory: bool = False, device_type: str = "cuda") -> None:
        super().__init__(lambda x: (x.device, x if x.is_meta else x.detach().cpu()), lambda kept: kept[1].to(kept[0]))


def increment_version(tensor: Tensor | Iterable[Tensor]) -> None:
    """Tell autograd of a write that it could not see, such as one through NumPy."""
    for each in (tensor,) if isinstance(tensor, Tensor) else tensor:
        count_write(each)
