"""Tables of hooks, as modules and optimizers keep them: the plain functions, by their handles' ids."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any

from gradpy.engine.graph import RemovableHandle
from gradpy.engine.repeat import cannot_repeat

Hooks = OrderedDict[int, Callable[..., Any]]
Marks = OrderedDict[int, bool]  # the ids of the hooks that have some option


class _Handle(RemovableHandle):
    """Takes a hook's id out of several tables."""

    def __init__(self, tables: Sequence[dict[int, Any]]) -> None:
        super().__init__({}, None)
        while any(self.id in each for each in tables):  # an unpickled table has the ids of another process
            super().__init__({}, None)
        self._tables = tables

    def remove(self) -> None:
        for each in self._tables:
            each.pop(self.id, None)


def add_hook(
    hooks: Hooks, hook: Callable[..., Any], prepend: bool = False, marks: Sequence[Marks] = ()
) -> RemovableHandle:
    handle = _Handle([hooks, *marks])
    hooks[handle.id] = hook
    if prepend:
        hooks.move_to_end(handle.id, last=False)
    for each in marks:
        each[handle.id] = True
    return handle


def add_global_hook(hooks: Hooks, hook: Callable[..., Any], marks: Sequence[Marks] = ()) -> RemovableHandle:
    cannot_repeat("registers a global hook")  # `compile` does not watch tables that were empty
    return add_hook(hooks, hook, marks=marks)
