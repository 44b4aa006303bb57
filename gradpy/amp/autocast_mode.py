"""`autocast`, and the decorators that tell a `Function` about it."""

from __future__ import annotations

import warnings
from contextlib import ContextDecorator
from functools import cache
from typing import Any

from gradpy.core import devices, dtypes

__all__ = ["autocast", "custom_bwd", "custom_fwd"]


@cache
def say_float32() -> None:
    warnings.warn("gradpy has no float16, so autocast and GradScaler run in float32.", stacklevel=3)


class autocast(ContextDecorator):
    """A `with` block or decorator in which ops stay in float32."""

    def __init__(
        self,
        device_type: str,
        dtype: dtypes.dtype | None = None,
        enabled: bool = True,
        cache_enabled: bool | None = None,
    ) -> None:
        devices.device(device_type)  # refuses a mistyped name
        if enabled and dtype is not dtypes.float32:
            say_float32()

    def __enter__(self) -> autocast:
        return self

    def __exit__(self, *exception: object) -> None:
        """Nothing was changed."""


def custom_fwd(fwd: Any = None, *, device_type: str = "cuda", cast_inputs: dtypes.dtype | None = None) -> Any:
    """Leave a `Function`'s `forward` as it is. Casts apply only where `autocast` is on, which it never is."""
    return custom_fwd if fwd is None else fwd


def custom_bwd(bwd: Any = None, *, device_type: str = "cuda") -> Any:
    """Leave a `Function`'s `backward` as it is."""
    return custom_bwd if bwd is None else bwd
