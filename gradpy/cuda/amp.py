"""`gradpy.amp` with the older signatures, which take no device."""

from __future__ import annotations

from typing import Any

from gradpy import amp
from gradpy.amp import custom_bwd, custom_fwd
from gradpy.core import dtypes

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd"]


class autocast(amp.autocast):
    """A `with` block or decorator in which ops stay in float32."""

    def __init__(self, enabled: bool = True, dtype: dtypes.dtype = dtypes.float16, cache_enabled: bool = True) -> None:
        super().__init__("gpu", dtype, enabled, cache_enabled)


class GradScaler(amp.GradScaler):
    """Behaves as a disabled PyTorch scaler: the scale is 1, and every step is taken."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("gpu", *args, **kwargs)
