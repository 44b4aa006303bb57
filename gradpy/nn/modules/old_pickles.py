"""Modules that gradpy 0.1.0 pickled. They have a `_hooked` flag, and keep each hook's options beside it."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from gradpy.nn.modules.load_hooks import LoadHook

M = TypeVar("M")

_MARKS = {
    "_forward_pre_hooks": {"with_kwargs": "_forward_pre_hooks_with_kwargs"},
    "_forward_hooks": {"with_kwargs": "_forward_hooks_with_kwargs", "always_call": "_forward_hooks_always_called"},
    "_backward_pre_hooks": {},
    "_backward_hooks": {},
}


class Hook(NamedTuple):
    function: Callable[..., Any]
    with_kwargs: bool = False
    always_call: bool = False


def _without_module(hook: Callable[..., Any], module: object, *args: Any) -> None:
    hook(*args)


def upgrade(module: object) -> None:
    """Convert the tables of such a module in place, since handles hold them too."""
    fields = vars(module)
    if "_hooked" not in fields or "_forward_hooks_with_kwargs" in fields:  # a subclass may have its own `_hooked`
        return
    tables = [fields[name] for name in _MARKS]
    if fields["_hooked"] and not any(tables):  # unpickling may have come through one of them, and fills it later
        return
    _convert(module)


def upgraded(module: M) -> M:
    """`module`, converted now if `upgrade` could not, or if its class has a `__setstate__` that skips that."""
    if "_forward_hooks_with_kwargs" not in vars(module):
        _convert(module)
    return module


def _convert(module: object) -> None:
    fields = vars(module)
    for table, marks in _MARKS.items():
        hooks = getattr(module, table)
        old = {key: hook for key, hook in hooks.items() if isinstance(hook, Hook)}
        hooks.update({key: hook.function for key, hook in old.items()})
        for option, name in marks.items():
            fields[name] = OrderedDict((key, True) for key, hook in old.items() if getattr(hook, option))
    loading = fields["_load_state_dict_pre_hooks"]
    loading.update({key: LoadHook(hook, module) for key, hook in loading.items() if not isinstance(hook, LoadHook)})
    fields.pop("_hooked", None)
