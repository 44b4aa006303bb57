"""Tables of hooks, as modules and optimizers keep them: the plain functions, by their handles' ids."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any

from gradpy.engine.graph import RemovableHandle
from gradpy.engine.repeat import cannot_repeat

Hooks = OrderedDict[int, Callable[..., Any]]
Marks = OrderedDict[int, bool]  # the ids of the hooks that have some option


def add_hook(
    hooks: Hooks, hook: Callable[..., Any], prepend: bool = False, marks: Sequence[Marks] = ()
) -> RemovableHandle:
    handle = RemovableHandle(hooks, hook, extra_dict=marks)
    if prepend:
        hooks.move_to_end(handle.id, last=False)
    for each in marks:
        each[handle.id] = True
    return handle


def add_global_hook(hooks: Hooks, hook: Callable[..., Any], marks: Sequence[Marks] = ()) -> RemovableHandle:
    cannot_repeat("registers a global hook")  # `compile` does not watch tables that were empty
    return add_hook(hooks, hook, marks=marks)
