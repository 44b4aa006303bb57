"""What scripts use to steer `compile`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from gradpy.compiler import compiled
from gradpy.engine import repeat
from gradpy.nn.modules.module import Module

config = SimpleNamespace()  # takes the options of PyTorch's compiler, none of which applies


def disable(fn: Callable[..., Any] | None = None, recursive: bool = True, *, reason: str | None = None) -> Any:
    """Make sure that a function's Python runs at every call: a compiled function that calls it runs eagerly.

    A module, or a class of modules, is marked in place.
    """
    if fn is None:
        return disable
    if isinstance(fn, Module) or (isinstance(fn, type) and issubclass(fn, Module)):
        fn.forward = disable(fn.forward)
        return fn
    name = getattr(fn, "__qualname__", type(fn).__name__)

    @functools.wraps(fn, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        repeat.cannot_repeat(f"calls {name}, for which compiling is disabled")
        return fn(*args, **kwargs)

    return call


def is_compiling() -> bool:
    """Return whether this thread is recording a plan."""
    return repeat.current.capture is not None


def reset() -> None:
    """Make every compiled function forget its plans."""
    for each in list(compiled.instances):
        each.reset()
