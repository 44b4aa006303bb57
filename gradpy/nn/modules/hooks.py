"""Calls a module that has forward hooks."""

from __future__ import annotations

import warnings
from collections import OrderedDict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from gradpy.engine.graph import RemovableHandle

if TYPE_CHECKING:
    from gradpy.nn.modules.module import Module

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


class Hook(NamedTuple):
    function: Callable[..., Any]
    with_kwargs: bool
    always_call: bool = False

    def run(self, module: Module, arguments: Arguments, *output: Any) -> Any:
        return self.function(module, *(arguments if self.with_kwargs else arguments[:1]), *output)


Hooks = OrderedDict[int, Hook]


def add(hooks: Hooks, hook: Hook, prepend: bool) -> RemovableHandle:
    handle = RemovableHandle(hooks, hook)
    hooks.move_to_end(handle.id, last=not prepend)
    return handle


def call(module: Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    arguments, output = (args, kwargs), None
    waiting = None  # the hooks still to run after `forward`. They are copied, as a hook may remove itself.
    try:
        for hook in list(module._forward_pre_hooks.values()):
            arguments = _before(hook, module, arguments)
        output = module.forward(*arguments[0], **arguments[1])
        waiting = iter(list(module._forward_hooks.values()))
        for hook in waiting:
            changed = hook.run(module, arguments, output)
            output = output if changed is None else changed
        return output
    except Exception:
        for hook in list(waiting or module._forward_hooks.values()):
            if hook.always_call:
                try:
                    hook.run(module, arguments, output)
                except Exception as error:  # the first error is the one to raise
                    warnings.warn(f"a forward hook with always_call=True also raised: {error!r}", stacklevel=3)
        raise


def _before(hook: Hook, module: Module, arguments: Arguments) -> Arguments:
    changed = hook.run(module, arguments)
    if changed is None:
        return arguments
    if not hook.with_kwargs:
        return changed if isinstance(changed, tuple) else (changed,), arguments[1]
    if not isinstance(changed, tuple) or len(changed) != 2:
        raise RuntimeError(f"a forward pre-hook with kwargs must return None or (args, kwargs), got {changed!r}")
    return changed
