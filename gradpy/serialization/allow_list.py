"""PyTorch's ways to extend its allow-list. Scripts use them for values that gradpy's fixed list already has."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any


def add_safe_globals(safe_globals: Iterable[Any]) -> None:
    """Accepted, but allows nothing more: `load` still refuses, by name, a class that is not on its own list."""


def safe_globals(safe_globals: Iterable[Any]) -> AbstractContextManager[None]:
    """`add_safe_globals` as a `with` block."""
    return nullcontext()
