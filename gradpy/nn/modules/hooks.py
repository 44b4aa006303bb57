"""Calls a module, with the hooks that run before and after it."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

from gradpy.engine.graph import RemovableHandle
from gradpy.engine.hook_handles import Hooks, Marks, add_hook
from gradpy.nn.modules.backward_hooks import Watch
from gradpy.nn.modules.global_hooks import everywhere, may_have_global_hooks
from gradpy.nn.modules.hook_tables import Flag
from gradpy.nn.modules.old_pickles import Hook as Hook  # they name it here
from gradpy.nn.modules.old_pickles import upgraded

Arguments = tuple[tuple[Any, ...], dict[str, Any]]

CALL_TABLES = ("_forward_pre_hooks", "_forward_hooks", "_backward_pre_hooks", "_backward_hooks")


class Hookable:
    """The part of `Module` that calls it."""

    forward: Callable[..., Any]
    _forward_pre_hooks: Hooks
    _forward_pre_hooks_with_kwargs: Marks
    _forward_hooks: Hooks
    _forward_hooks_with_kwargs: Marks
    _forward_hooks_always_called: Marks
    _backward_pre_hooks: Hooks
    _backward_hooks: Hooks
    _is_full_backward_hook: bool | None = None
    _may_have_hooks: Flag = [True]  # noqa: RUF012  # for an old pickle, whose tables raise no flag

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if (self._may_have_hooks or may_have_global_hooks) and _has_hooks(self):
            return _call(upgraded(self), args, kwargs)
        return self.forward(*args, **kwargs) if kwargs else self.forward(*args)

    def register_forward_pre_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False
    ) -> RemovableHandle:
        """Call `hook(module, args[, kwargs])` before each `forward`. What it returns replaces them."""
        marks = [upgraded(self)._forward_pre_hooks_with_kwargs] * bool(with_kwargs)
        return add_hook(self._forward_pre_hooks, hook, prepend, marks)

    def register_forward_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False, always_call: bool = False
    ) -> RemovableHandle:
        """Call `hook(module, args[, kwargs], output)` after each `forward`, with `always_call` even one that
        raised. What it returns replaces the output."""
        marks = [upgraded(self)._forward_hooks_with_kwargs] * bool(with_kwargs)
        marks += [self._forward_hooks_always_called] * bool(always_call)
        return add_hook(self._forward_hooks, hook, prepend, marks)

    def register_full_backward_pre_hook(self, hook: Callable[..., Any], prepend: bool = False) -> RemovableHandle:
        """Call `hook(module, grad_output)` with the gradients of the outputs. A tuple that it returns replaces them."""
        return add_hook(self._backward_pre_hooks, hook, prepend)

    def register_full_backward_hook(self, hook: Callable[..., Any], prepend: bool = False) -> RemovableHandle:
        """Call `hook(module, grad_input, grad_output)` with the gradients of the positional arguments and of the
        outputs. A tuple that it returns replaces `grad_input`."""
        self._is_full_backward_hook = True
        return add_hook(self._backward_hooks, hook, prepend)

    def register_backward_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """The older name of `register_full_backward_hook`."""
        return self.register_full_backward_hook(hook)


def _has_hooks(module: Hookable) -> bool:
    own = any(map(vars(module).get, CALL_TABLES))
    return own or bool(everywhere.forward or everywhere.forward_pre or everywhere.backward or everywhere.backward_pre)


def _call(module: Hookable, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    arguments, output = (args, kwargs), None
    waiting = None  # the hooks still to run after `forward`. They are copied, as a hook may remove itself.
    try:
        marks = module._forward_pre_hooks_with_kwargs
        own = [(hook, key in marks) for key, hook in module._forward_pre_hooks.items()]
        for hook, with_kwargs in [*((hook, False) for hook in everywhere.forward_pre.values()), *own]:
            arguments = _before(hook, with_kwargs, module, arguments)
        watch = None
        if module._backward_pre_hooks or module._backward_hooks or everywhere.backward_pre or everywhere.backward:
            watch = Watch(module, arguments[0])
            arguments = watch.args, arguments[1]
        output = module.forward(*arguments[0], **arguments[1])
        waiting = iter(_forward_hooks(module))
        for hook, with_kwargs, _ in waiting:
            changed = hook(module, *(arguments if with_kwargs else arguments[:1]), output)
            output = output if changed is None else changed
        return watch.finish(output) if watch else output
    except Exception:
        for hook, with_kwargs, always in waiting or _forward_hooks(module):
            if always:
                try:
                    hook(module, *(arguments if with_kwargs else arguments[:1]), output)
                except Exception as error:  # the first error is the one to raise
                    warnings.warn(f"a forward hook with always_call=True also raised: {error!r}", stacklevel=3)
        raise


def _forward_hooks(module: Hookable) -> list[tuple[Callable[..., Any], bool, bool]]:
    """Each hook in turn, whether it takes `kwargs`, and whether it runs after an error."""
    tables = (
        (everywhere.forward, everywhere.forward_with_kwargs, everywhere.forward_always_called),
        (module._forward_hooks, module._forward_hooks_with_kwargs, module._forward_hooks_always_called),
    )
    return [(hook, key in keywords, key in always) for hooks, keywords, always in tables for key, hook in hooks.items()]


def _before(hook: Callable[..., Any], with_kwargs: bool, module: Hookable, arguments: Arguments) -> Arguments:
    changed = hook(module, *(arguments if with_kwargs else arguments[:1]))
    if changed is None:
        return arguments
    if not with_kwargs:
        return changed if isinstance(changed, tuple) else (changed,), arguments[1]
    if not isinstance(changed, tuple) or len(changed) != 2:
        raise RuntimeError(f"a forward pre-hook with kwargs must return None or (args, kwargs), got {changed!r}")
    return changed
