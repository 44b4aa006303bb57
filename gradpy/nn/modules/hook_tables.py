"""Lets a call learn from one flag that it has no hooks, although libraries write to the tables directly."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable
from typing import Any

Flag = list[bool]  # empty until it is raised. It is never lowered, as shallow copies of a module share it.


class HookTable(OrderedDict[int, Callable[..., Any]]):
    """Raises a flag when it gets an entry."""

    flag: Flag | None = None

    @classmethod
    def raising(cls, flag: Flag) -> HookTable:
        table = cls()
        table.flag = flag
        return table

    def __setitem__(self, key: int, hook: Callable[..., Any]) -> None:
        if self.flag == []:
            self.flag.append(True)
        super().__setitem__(key, hook)
