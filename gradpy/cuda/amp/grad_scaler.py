"""`GradScaler` with the older signature, which takes no device."""

from __future__ import annotations

from typing import Any

from gradpy import amp

__all__ = ["GradScaler"]


class GradScaler(amp.GradScaler):
    """`amp.GradScaler` for the GPU."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("gpu", *args, **kwargs)
