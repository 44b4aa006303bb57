"""`autocast` with the older signature, which takes no device."""

from __future__ import annotations

from gradpy import amp
from gradpy.amp import custom_bwd, custom_fwd
from gradpy.core import dtypes

__all__ = ["autocast", "custom_bwd", "custom_fwd"]


class autocast(amp.autocast):
    """`amp.autocast` for the GPU."""

    def __init__(self, enabled: bool = True, dtype: dtypes.dtype = dtypes.float16, cache_enabled: bool = True) -> None:
        super().__init__("gpu", dtype, enabled, cache_enabled)
