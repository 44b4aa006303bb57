"""Building a module without the cost of choosing its first values."""

from __future__ import annotations

import inspect
from typing import Any, TypeVar

from gradpy.nn.modules.module import Module
from gradpy.ops.creation import empty

__all__ = ["skip_init"]

M = TypeVar("M", bound=Module)


def skip_init(module_cls: type[M], *args: Any, **kwargs: Any) -> M:
    """Return `module_cls(*args, **kwargs)` with unfilled parameters and buffers. The class must take a `device`."""
    if not issubclass(module_cls, Module):
        raise RuntimeError(f"skip_init: expected a Module class, got {module_cls}")
    if "device" not in inspect.signature(module_cls).parameters:
        raise RuntimeError(f"skip_init: {module_cls.__name__} must take a 'device' argument")
    module = module_cls(*args, **kwargs | {"device": "meta"})
    return module.to_empty(device=empty(0, device=kwargs.get("device")).device)
