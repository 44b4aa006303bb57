"""Hooks for every module. They run before a module's own."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from gradpy.engine.graph import RemovableHandle
from gradpy.engine.hook_handles import Hooks, Marks, add_global_hook
from gradpy.nn.modules.hook_tables import Flag, HookTable

__all__ = [
    "register_module_backward_hook", "register_module_buffer_registration_hook", "register_module_forward_hook",
    "register_module_forward_pre_hook", "register_module_full_backward_hook", "register_module_full_backward_pre_hook",
    "register_module_module_registration_hook", "register_module_parameter_registration_hook",
]  # fmt: skip

may_have_global_hooks: Flag = []


class GlobalHooks:
    """True if it holds any hook."""

    def __init__(self) -> None:
        self.forward_pre = HookTable.raising(may_have_global_hooks)
        self.forward = HookTable.raising(may_have_global_hooks)
        self.forward_with_kwargs: Marks = OrderedDict()
        self.forward_always_called: Marks = OrderedDict()
        self.backward_pre = HookTable.raising(may_have_global_hooks)
        self.backward = HookTable.raising(may_have_global_hooks)
        self.registration: dict[str, Hooks] = {name: OrderedDict() for name in ("_parameters", "_buffers", "_modules")}

    def __bool__(self) -> bool:
        calls = self.forward_pre or self.forward or self.backward_pre or self.backward
        return bool(calls) or any(self.registration.values())


everywhere = GlobalHooks()


def register_module_forward_pre_hook(hook: Callable[..., Any]) -> RemovableHandle:
    """Call `hook(module, args)` before every module's `forward`. What it returns replaces `args`."""
    return add_global_hook(everywhere.forward_pre, hook)


def register_module_forward_hook(
    hook: Callable[..., Any], *, with_kwargs: bool = False, always_call: bool = False
) -> RemovableHandle:
    """Call `hook(module, args[, kwargs], output)` after every module's `forward`, with `always_call` even one that
    raised. What it returns replaces the output."""
    marks = [everywhere.forward_with_kwargs] * bool(with_kwargs)
    marks += [everywhere.forward_always_called] * bool(always_call)
    return add_global_hook(everywhere.forward, hook, marks)


def register_module_full_backward_pre_hook(hook: Callable[..., Any]) -> RemovableHandle:
    """`Module.register_full_backward_pre_hook`, for every module."""
    return add_global_hook(everywhere.backward_pre, hook)


def register_module_full_backward_hook(hook: Callable[..., Any]) -> RemovableHandle:
    """`Module.register_full_backward_hook`, for every module."""
    return add_global_hook(everywhere.backward, hook)


def register_module_backward_hook(hook: Callable[..., Any]) -> RemovableHandle:
    """The older name of `register_module_full_backward_hook`."""
    return register_module_full_backward_hook(hook)


def register_module_parameter_registration_hook(hook: Callable[..., Any]) -> RemovableHandle:
    """Call `hook(module, name, parameter)` whenever a module gets a parameter. What it returns replaces that."""
    return add_global_hook(everywhere.registration["_parameters"], hook)


def register_module_buffer_registration_hook(hook: Callable[..., Any]) -> RemovableHandle:
    """Call `hook(module, name, buffer)` whenever a module gets a buffer. What it returns replaces that."""
    return add_global_hook(everywhere.registration["_buffers"], hook)


def register_module_module_registration_hook(hook: Callable[..., Any]) -> RemovableHandle:
    """Call `hook(module, name, child)` whenever a module gets a child. What it returns replaces that."""
    return add_global_hook(everywhere.registration["_modules"], hook)
