"""How tensors are printed."""

from __future__ import annotations

from typing import Any

__all__: list[str] = []


class Methods:
    def __repr__(self: Any) -> str:
        return f"tensor({self.tolist()})"
