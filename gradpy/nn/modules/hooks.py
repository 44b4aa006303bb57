"""Calls a module, with the hooks that run before and after it."""

from __future__ import annotations

import warnings
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, NamedTuple

from gradpy.engine.graph import RemovableHandle
from gradpy.nn.modules.backward_hooks import Watch

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


class Hook(NamedTuple):
    function: Callable[..., Any]
    with_kwargs: bool = False
    always_call: bool = False

    def run(self, module: Hookable, arguments: Arguments, *output: Any) -> Any:
        return self.function(module, *(arguments if self.with_kwargs else arguments[:1]), *output)


Hooks = OrderedDict[int, Hook]


class Hookable:
    """The part of `Module` that calls it."""

    forward: Callable[..., Any]
    _forward_pre_hooks: Hooks
    _forward_hooks: Hooks
    _backward_pre_hooks: Hooks
    _backward_hooks: Hooks
    _hooked: bool  # whether any of those may hold a hook, so that a plain call checks one thing

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._hooked:
            return _call(self, args, kwargs)
        return self.forward(*args, **kwargs)

    def register_forward_pre_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False
    ) -> RemovableHandle:
        """Call `hook(module, args[, kwargs])` before each `forward`. What it returns replaces them."""
        return self._add_hook(self._forward_pre_hooks, Hook(hook, with_kwargs), prepend)

    def register_forward_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False, always_call: bool = False
    ) -> RemovableHandle:
        """Call `hook(module, args[, kwargs], output)` after each `forward`, with `always_call` even one that
        raised. What it returns replaces the output."""
        return self._add_hook(self._forward_hooks, Hook(hook, with_kwargs, always_call), prepend)

    def register_full_backward_pre_hook(self, hook: Callable[..., Any], prepend: bool = False) -> RemovableHandle:
        """Call `hook(module, grad_output)` with the gradients of the outputs. A tuple that it returns replaces them."""
        return self._add_hook(self._backward_pre_hooks, Hook(hook), prepend)

    def register_full_backward_hook(self, hook: Callable[..., Any], prepend: bool = False) -> RemovableHandle:
        """Call `hook(module, grad_input, grad_output)` with the gradients of the positional arguments and of the
        outputs. A tuple that it returns replaces `grad_input`."""
        return self._add_hook(self._backward_hooks, Hook(hook), prepend)

    def register_backward_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """The older name of `register_full_backward_hook`."""
        return self.register_full_backward_hook(hook)

    def _add_hook(self, hooks: Hooks, hook: Hook, prepend: bool) -> RemovableHandle:
        handle = RemovableHandle(hooks, hook)
        hooks.move_to_end(handle.id, last=not prepend)
        self._hooked = True
        return handle


def _call(module: Hookable, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    watched = module._backward_pre_hooks or module._backward_hooks
    if not (watched or module._forward_pre_hooks or module._forward_hooks):
        module._hooked = False
    arguments, output = (args, kwargs), None
    waiting = None  # the hooks still to run after `forward`. They are copied, as a hook may remove itself.
    try:
        for hook in list(module._forward_pre_hooks.values()):
            arguments = _before(hook, module, arguments)
        watch = Watch(module, arguments[0]) if watched else None
        if watch:
            arguments = watch.args, arguments[1]
        output = module.forward(*arguments[0], **arguments[1])
        waiting = iter(list(module._forward_hooks.values()))
        for hook in waiting:
            changed = hook.run(module, arguments, output)
            output = output if changed is None else changed
        return watch.finish(output) if watch else output
    except Exception:
        for hook in list(waiting or module._forward_hooks.values()):
            if hook.always_call:
                try:
                    hook.run(module, arguments, output)
                except Exception as error:  # the first error is the one to raise
                    warnings.warn(f"a forward hook with always_call=True also raised: {error!r}", stacklevel=3)
        raise


def _before(hook: Hook, module: Hookable, arguments: Arguments) -> Arguments:
    changed = hook.run(module, arguments)
    if changed is None:
        return arguments
    if not hook.with_kwargs:
        return changed if isinstance(changed, tuple) else (changed,), arguments[1]
    if not isinstance(changed, tuple) or len(changed) != 2:
        raise RuntimeError(f"a forward pre-hook with kwargs must return None or (args, kwargs), got {changed!r}")
    return changed
