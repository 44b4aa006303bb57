"""Python's own `multiprocessing`, as tensors go between processes as copies."""

import multiprocessing
from typing import Any

__all__ = [*multiprocessing.__all__, "set_sharing_strategy"]


def set_sharing_strategy(new_strategy: str) -> None:
    """Accept a way to pass tensors. They always go through pipes."""


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(multiprocessing, name)
