"""Checks on the values of tensors that do not wait for the GPU."""

from __future__ import annotations

from gradpy.backends.base import Refusal
from gradpy.ops.base import Tensor
from gradpy.ops.lookup import Selection, take


def refuse(failed: Tensor, message: str) -> None:
    """Raise `RuntimeError` if any of a mask is true: at once on cpu, and at the next read on the GPU."""
    # A kernel can only report a bad index, so the mask indexes a table of one element.
    selection = Selection(Refusal(message), tuple(failed.shape), (None,) * failed.ndim, (0,))
    take(failed.new_empty(1), selection, failed)


def require_values(name: str, input: Tensor) -> None:
    if input.is_meta:
        raise NotImplementedError(f"{name}: the size of the result depends on values, and a meta tensor has none")
