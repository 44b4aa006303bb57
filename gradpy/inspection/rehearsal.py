"""Lets a model run on `meta`, and then puts everything back.

The model is changed in place rather than copied: a copy's closures would still reach the real layers, and some
attributes cannot be copied at all.
"""

from __future__ import annotations

import dataclasses
import random
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from typing import Any

import numpy as np

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import wrap
from gradpy.backends.meta import META
from gradpy.core import devices
from gradpy.nn import Module
from gradpy.ops.generator import Generator, RandomState

__all__ = ["rehearsal"]


@contextmanager
def rehearsal(model: Module) -> Iterator[None]:
    """Inside, the model's tensors and all new ones are on `meta`. Changes to the model end with the block."""
    with ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())
        undo.callback(RandomState().restore)
        for each in _held([model]):
            if isinstance(each, Tensor):
                undo.callback(_refill, vars(each), dict(vars(each)))
                undo.callback(each._adopt, _hollow(each))
            elif isinstance(each, dict | list | set | deque):
                undo.callback(_refill, each, _contents(each))
        with devices.device("meta"):
            yield


def _held(roots: list[Any]) -> list[Any]:
    """Everything reached through modules, generators, containers and plain records, each once."""
    found: dict[int, Any] = {}
    while roots:
        value = roots.pop()
        if id(value) in found:
            continue
        found[id(value)] = value
        if isinstance(value, dict):
            roots += value.values()
        elif isinstance(value, list | tuple | set | deque):
            roots += value
        elif isinstance(value, Module | Generator | SimpleNamespace) or dataclasses.is_dataclass(type(value)):
            roots.append(getattr(value, "__dict__", None))
    return list(found.values())


def _hollow(tensor: Tensor) -> Tensor:
    """Give a tensor a `meta` array and no history. It stays the same object, so ties between weights hold.
    Returns a stand-in that holds its old fields."""
    old = object.__new__(Tensor)
    old._adopt(tensor)
    tensor._adopt(wrap(META.empty(old._array.layout)))
    tensor.requires_grad = old._edge is not None
    return old


def _contents(container: Any) -> Any:
    return dict(container) if isinstance(container, dict) else list(container)


def _refill(container: Any, contents: Any) -> None:
    def identities(values: Any) -> list[int]:
        return [id(each) for each in ((*values, *values.values()) if isinstance(values, dict) else values)]

    if identities(container) != identities(contents):  # some containers, such as frozen settings, refuse writes
        container.clear()
        (container.update if isinstance(container, dict | set) else container.extend)(contents)
