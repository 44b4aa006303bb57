"""`GradScaler` with the older signature, which takes no device."""

from __future__ import annotations

from typing import Any

from gradpy import amp

__all__ = ["GradScaler"]


class GradScaler(amp.GradScaler):
    """Behaves as a disabled PyTorch scaler: the scale is 1, and every step is taken."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("gpu", *args, **kwargs)
