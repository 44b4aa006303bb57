"""The hooks of one optimizer, and those of all."""

from __future__ import annotations

import functools
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from gradpy.engine.graph import RemovableHandle
from gradpy.engine.hook_handles import Hooks, add_global_hook, add_hook

_TABLES = (
    "_optimizer_step_pre_hooks", "_optimizer_step_post_hooks", "_optimizer_state_dict_pre_hooks",
    "_optimizer_state_dict_post_hooks", "_optimizer_load_state_dict_pre_hooks", "_optimizer_load_state_dict_post_hooks",
)  # fmt: skip

_stepping: set[int] = set()  # the ids of the optimizers whose hooks are under way, so that `super().step()` runs none


class GlobalHooks:
    """True if it holds any hook."""

    def __init__(self) -> None:
        self.pre: Hooks = OrderedDict()
        self.post: Hooks = OrderedDict()

    def __bool__(self) -> bool:
        return bool(self.pre or self.post)


everywhere = GlobalHooks()


def register_optimizer_step_pre_hook(hook: Callable[..., Any]) -> RemovableHandle:
    """`Optimizer.register_step_pre_hook`, for every optimizer. It runs before the optimizer's own."""
    return add_global_hook(everywhere.pre, hook)


def register_optimizer_step_post_hook(hook: Callable[..., Any]) -> RemovableHandle:
    """`Optimizer.register_step_post_hook`, for every optimizer. It runs after the optimizer's own."""
    return add_global_hook(everywhere.post, hook)


class Hookable:
    """The part of `Optimizer` that keeps hooks. A copy or a pickle has none."""

    _optimizer_step_pre_hooks: Hooks
    _optimizer_step_post_hooks: Hooks
    _optimizer_state_dict_pre_hooks: Hooks
    _optimizer_state_dict_post_hooks: Hooks
    _optimizer_load_state_dict_pre_hooks: Hooks
    _optimizer_load_state_dict_post_hooks: Hooks

    def register_step_pre_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Call `hook(optimizer, args, kwargs)` before each `step`. It may return new `(args, kwargs)`.

        `args` starts with the optimizer.
        """
        return add_hook(self._optimizer_step_pre_hooks, hook)

    def register_step_post_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Call `hook(optimizer, args, kwargs)` after each `step`."""
        return add_hook(self._optimizer_step_post_hooks, hook)

    def register_state_dict_pre_hook(self, hook: Callable[..., Any], prepend: bool = False) -> RemovableHandle:
        """Call `hook(optimizer)` before `state_dict`."""
        return add_hook(self._optimizer_state_dict_pre_hooks, hook, prepend)

    def register_state_dict_post_hook(self, hook: Callable[..., Any], prepend: bool = False) -> RemovableHandle:
        """Call `hook(optimizer, state_dict)` after `state_dict`. It may change the result, or return another."""
        return add_hook(self._optimizer_state_dict_post_hooks, hook, prepend)

    def register_load_state_dict_pre_hook(self, hook: Callable[..., Any], prepend: bool = False) -> RemovableHandle:
        """Call `hook(optimizer, state_dict)` before loading. It may change that shallow copy, or return another."""
        return add_hook(self._optimizer_load_state_dict_pre_hooks, hook, prepend)

    def register_load_state_dict_post_hook(self, hook: Callable[..., Any], prepend: bool = False) -> RemovableHandle:
        """Call `hook(optimizer)` after loading."""
        return add_hook(self._optimizer_load_state_dict_post_hooks, hook, prepend)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _TABLES}

    def _enable_hooks(self) -> None:
        """`step` is wrapped only now, since it may come from a mixin or be assigned after the class is made."""
        for name in _TABLES:
            vars(self).setdefault(name, OrderedDict())
        kind: Any = type(self)
        if not getattr(kind.step, "_runs_hooks", False):
            kind.step = _with_hooks(kind.step)

    def _hooks_in(self, table: str) -> list[Callable[..., Any]]:
        return list(getattr(self, table, {}).values())  # a wrapper around another optimizer may have no tables

    def _through_hooks(self, table: str, state_dict: dict[str, Any]) -> dict[str, Any]:
        for hook in self._hooks_in(table):
            changed = hook(self, state_dict)
            state_dict = state_dict if changed is None else changed
        return state_dict


def _with_hooks(step: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(step)
    def run(self: Hookable, /, *args: Any, **kwargs: Any) -> Any:
        own = self.__dict__
        hooked = own.get("_optimizer_step_pre_hooks") or own.get("_optimizer_step_post_hooks")
        if not (hooked or everywhere.pre or everywhere.post) or id(self) in _stepping:
            return step(self, *args, **kwargs)
        try:
            _stepping.add(id(self))
            return _hooked_step(self, step, (self, *args), kwargs)
        finally:
            _stepping.discard(id(self))

    vars(run)["_runs_hooks"] = True
    return run


def _hooked_step(optimizer: Hookable, step: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    for hook in [*everywhere.pre.values(), *optimizer._hooks_in("_optimizer_step_pre_hooks")]:
        if (changed := hook(optimizer, args, kwargs)) is not None:
            if not isinstance(changed, tuple) or len(changed) != 2:
                raise RuntimeError(f"a step pre-hook must return None or (args, kwargs), got {changed!r}")
            args, kwargs = changed
    result = step(*args, **kwargs)
    for hook in [*optimizer._hooks_in("_optimizer_step_post_hooks"), *everywhere.post.values()]:
        hook(optimizer, args, kwargs)
    return result
