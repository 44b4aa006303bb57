"""A compiled module."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Self

from gradpy.compiler.compiled import Compiled
from gradpy.nn.modules.hooks import CALL_TABLES
from gradpy.nn.modules.module import Module
from gradpy.nn.modules.state import IncompatibleKeys

_SHARED = ("_parameters", "_buffers", "_modules", "_non_persistent_buffers_set")


class CompiledModule(Module):
    """Stands for `_orig_mod`, with the same attributes and the same names for its parameters."""

    _orig_mod: Module

    def __init__(self, module: Module, fullgraph: bool = False) -> None:
        super().__init__()
        fields = vars(self)
        del fields["training"]
        fields.update({name: vars(module)[name] for name in _SHARED}, _orig_mod=module)
        fields["forward"] = Compiled(module, fullgraph)

    def explain(self) -> str:
        """Return the plans of the forward pass as text."""
        return str(vars(self)["forward"].explain())

    def dynamo_ctx(self, method: Callable[..., Any]) -> Callable[..., Any]:
        """Lightning unwraps the module, and compiles its methods with this. Its steps log, which no replay can do."""
        if isinstance(method, Compiled) or method != self._orig_mod.forward:
            return method
        return Compiled(method, vars(self)["forward"]._fullgraph)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self)["_orig_mod"], name) if "_orig_mod" in vars(self) else super().__getattr__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in CALL_TABLES:
            super().__setattr__(name, value)
        elif name in vars(self) and name != "forward":
            vars(self)[name] = value
        else:
            setattr(self._orig_mod, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self._orig_mod, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return CompiledModule, (self._orig_mod, vars(self)["forward"]._fullgraph)

    def __repr__(self) -> str:
        return f"Compiled({self._orig_mod!r})"

    def train(self, mode: bool = True) -> Self:
        self._orig_mod.train(mode)
        return self

    def apply(self, fn: Callable[[Module], object]) -> Self:
        self._orig_mod.apply(fn)
        return self

    def state_dict(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return self._orig_mod.state_dict(*args, **kwargs)

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> IncompatibleKeys:
        """Also takes the keys that PyTorch's compiled modules save."""
        if isinstance(state_dict, Mapping) and any(str(key).startswith("_orig_mod.") for key in state_dict):
            state_dict = {key.removeprefix("_orig_mod."): value for key, value in state_dict.items()}
        return self._orig_mod.load_state_dict(state_dict, strict, assign)

    def _apply(self, *args: Any, **kwargs: Any) -> Self:
        self._orig_mod._apply(*args, **kwargs)
        return self

    def _load_from_state_dict(self, *args: Any, **kwargs: Any) -> None:
        self._orig_mod._load_from_state_dict(*args, **kwargs)
