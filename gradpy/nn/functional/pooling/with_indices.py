"""The max poolings under the names that always return indices too."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gradpy._tensor import Tensor
from gradpy.nn.functional.composite import composite
from gradpy.nn.functional.pooling import fractional, maximum, volumes

__all__ = [
    "adaptive_max_pool1d_with_indices", "adaptive_max_pool2d_with_indices", "adaptive_max_pool3d_with_indices",
    "fractional_max_pool2d_with_indices", "fractional_max_pool3d_with_indices", "max_pool1d_with_indices",
    "max_pool2d_with_indices", "max_pool3d_with_indices",
]  # fmt: skip


def _with_indices(pool: Callable[..., Any], place: int) -> Callable[..., tuple[Tensor, Tensor]]:
    """`place` is that of `return_indices` among the arguments."""

    def pooled(*args: Any, **kwargs: Any) -> tuple[Tensor, Tensor]:
        if len(args) > place:
            return pool(*args[:place], True, *args[place + 1 :], **kwargs)
        return pool(*args, **kwargs | {"return_indices": True})

    pooled.__name__ = pooled.__qualname__ = f"{pool.__name__}_with_indices"
    pooled.__doc__ = f"`{pool.__name__}`, which returns the indices whatever `return_indices` says."
    return composite(pooled)


max_pool1d_with_indices = _with_indices(maximum.max_pool1d, 6)
max_pool2d_with_indices = _with_indices(maximum.max_pool2d, 6)
max_pool3d_with_indices = _with_indices(volumes.max_pool3d, 6)
adaptive_max_pool1d_with_indices = _with_indices(maximum.adaptive_max_pool1d, 2)
adaptive_max_pool2d_with_indices = _with_indices(maximum.adaptive_max_pool2d, 2)
adaptive_max_pool3d_with_indices = _with_indices(volumes.adaptive_max_pool3d, 2)
fractional_max_pool2d_with_indices = _with_indices(fractional.fractional_max_pool2d, 4)
fractional_max_pool3d_with_indices = _with_indices(fractional.fractional_max_pool3d, 4)
