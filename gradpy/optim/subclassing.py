"""The private helpers of `torch.optim.optimizer` that other libraries' optimizers are written with."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core import devices, dtypes
from gradpy.engine.grad_mode import set_grad_enabled

__all__ = ["_default_to_fused_or_foreach", "_get_scalar_dtype", "_get_value", "_use_grad_for_differentiable"]

Lists = Sequence[Sequence[Any]]


def _use_grad_for_differentiable(step: Callable[..., Any]) -> Callable[..., Any]:
    """Make a `step` record gradients only if its optimizer was made with `differentiable=True`."""

    @functools.wraps(step)
    def run(self: Any, *args: Any, **kwargs: Any) -> Any:
        with set_grad_enabled(self.defaults.get("differentiable", False)):
            return step(self, *args, **kwargs)

    return run


def _default_to_fused_or_foreach(
    params: list[Tensor], differentiable: bool, use_fused: bool = False
) -> tuple[bool, bool]:
    """Neither: ops on lists launch as many kernels as a loop does, and hold more memory."""
    return False, False


def _get_scalar_dtype(is_fused: bool | None = None) -> dtypes.dtype:
    """The dtype in which to count steps."""
    return dtypes.float64 if not is_fused and dtypes.default() is dtypes.float64 else dtypes.float32


def _get_value(x: Any) -> Any:
    return x.item() if isinstance(x, Tensor) else x


def by_device_and_dtype(
    tensorlistlist: Lists, with_indices: bool = False
) -> dict[tuple[devices.device, dtypes.dtype], tuple[Lists, list[int]]]:
    """Split parallel lists by the first one's devices and dtypes. A list that is empty stays so in every part."""
    places: dict[tuple[devices.device, dtypes.dtype], list[int]] = {}
    for place, each in enumerate(tensorlistlist[0]):
        places.setdefault((each.device, each.dtype), []).append(place)
    return {
        key: ([[each[i] for i in chosen] if each else [] for each in tensorlistlist], chosen if with_indices else [])
        for key, chosen in places.items()
    }
