"""A hook that runs before a module is loaded, in the form that `_load_state_dict_pre_hooks` holds."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any


class LoadHook:
    """Its callers pass no module, so it adds the one that `hook` takes. It holds that weakly, to make no cycle."""

    def __init__(self, hook: Callable[..., Any], module: object | None) -> None:
        self.__setstate__((hook, module))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.hook(*args, **kwargs) if self.module is None else self.hook(self.module(), *args, **kwargs)

    def __getstate__(self) -> tuple[Callable[..., Any], object | None]:
        return self.hook, self.module and self.module()

    def __setstate__(self, state: tuple[Callable[..., Any], object | None]) -> None:
        self.hook, module = state
        self.with_module = module is not None
        self.module = None if module is None else weakref.ref(module)
