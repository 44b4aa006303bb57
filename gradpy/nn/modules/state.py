"""Saves a module to a state dict, and loads one."""

from __future__ import annotations

import warnings
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, NamedTuple

from gradpy._tensor import Tensor
from gradpy.engine.grad_mode import no_grad
from gradpy.engine.graph import RemovableHandle
from gradpy.engine.hook_handles import Hooks, add_hook
from gradpy.nn.modules.load_hooks import LoadHook
from gradpy.nn.modules.old_pickles import _without_module as _without_module  # they name it here
from gradpy.nn.modules.old_pickles import upgraded
from gradpy.nn.parameter import Parameter

_EXTRA = "_extra_state"
_ASSIGN = "assign_to_params_buffers"


class IncompatibleKeys(NamedTuple):
    """The keys that only the module has, and those that only the state dict has."""

    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not any(self):
            return "<All keys matched successfully>"
        return f"_IncompatibleKeys(missing_keys={self.missing_keys}, unexpected_keys={self.unexpected_keys})"


class Stateful:
    """The part of `Module` that saves and loads it. Subclasses may override the two steps for a single module,
    `_save_to_state_dict` and `_load_from_state_dict`."""

    _parameters: dict[str, Parameter | None]
    _buffers: dict[str, Tensor | None]
    _modules: dict[str, Any]
    _non_persistent_buffers_set: set[str]
    _state_dict_pre_hooks: Hooks
    _state_dict_hooks: Hooks
    _load_state_dict_pre_hooks: Hooks
    _load_state_dict_post_hooks: Hooks

    _version: int = 1  # reaches `_load_from_state_dict` through a state dict's `_metadata`
    _optional_state: ClassVar[tuple[str, ...]] = ()  # the entries that a loaded state dict may lack

    def state_dict(
        self, destination: dict[str, Any] | None = None, prefix: str = "", keep_vars: bool = False
    ) -> dict[str, Any]:
        """Return the parameters and persistent buffers by dotted path. They share the module's memory, and
        are detached unless `keep_vars` is set."""
        if destination is None:
            destination = OrderedDict()
            vars(destination)["_metadata"] = OrderedDict()
        metadata = getattr(destination, "_metadata", {})[prefix[:-1]] = {"version": self._version}
        for hook in list(self._state_dict_pre_hooks.values()):
            hook(self, prefix, keep_vars)
        self._save_to_state_dict(destination, prefix, keep_vars)
        for name, child in self._modules.items():
            if child is not None:
                child.state_dict(destination=destination, prefix=f"{prefix}{name}.", keep_vars=keep_vars)
        for hook in list(self._state_dict_hooks.values()):
            changed = hook(self, destination, prefix, metadata)
            destination = destination if changed is None else changed
        return destination

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> IncompatibleKeys:
        """Copy a state dict's values in, or with `assign` adopt its tensors.

        Missing and unexpected keys raise if `strict`, and are returned otherwise. A wrong shape always raises.
        """
        if not isinstance(state_dict, Mapping):
            raise TypeError(f"expected state_dict to be dict-like, got {type(state_dict).__name__}")
        keys = IncompatibleKeys([], [])
        problems: list[str] = []
        _load(self, OrderedDict(state_dict), "", getattr(state_dict, "_metadata", None) or {}, assign, keys, problems)
        lines = [
            f"{kind} key(s) in state_dict: " + ", ".join(f'"{key}"' for key in names) + "."
            for kind, names in zip(("Missing", "Unexpected"), keys)
            if strict and names
        ]
        if lines or problems:
            heading = f"Error(s) in loading state_dict for {type(self).__name__}:"
            raise RuntimeError("\n\t".join([heading, *lines, *problems]))
        return keys

    def get_extra_state(self) -> Any:
        """Override this and `set_extra_state` to keep something other than tensors in the state dict."""
        raise NotImplementedError(f"{type(self).__name__} has no extra state")

    def set_extra_state(self, state: Any) -> None:
        """Take back what `get_extra_state` returned."""
        raise NotImplementedError(f"{type(self).__name__} has no extra state")

    def register_state_dict_pre_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Call `hook(module, prefix, keep_vars)` before this module is added to a state dict."""
        return add_hook(self._state_dict_pre_hooks, hook)

    def register_state_dict_post_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Call `hook(module, state_dict, prefix, local_metadata)` afterward. It may change the state dict."""
        return add_hook(self._state_dict_hooks, hook)

    def register_load_state_dict_pre_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Call `hook(module, state_dict, prefix, local_metadata, strict, missing_keys, unexpected_keys, error_msgs)`
        before this module is loaded. It may change the state dict, which is a copy."""
        return self._register_load_state_dict_pre_hook(hook, with_module=True)

    def register_load_state_dict_post_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Call `hook(module, incompatible_keys)` afterward. Keys that it removes from those lists raise no error."""
        return add_hook(self._load_state_dict_post_hooks, hook)

    # Scripts also use these two older names.

    _register_state_dict_hook = register_state_dict_post_hook

    def _register_load_state_dict_pre_hook(
        self, hook: Callable[..., Any], with_module: bool = False
    ) -> RemovableHandle:
        return add_hook(self._load_state_dict_pre_hooks, LoadHook(hook, self if with_module else None))

    def _own_entries(self) -> Iterator[tuple[str, Tensor]]:
        """The parameters and persistent buffers, without the children's."""
        for name, tensor in [*self._parameters.items(), *self._buffers.items()]:
            if tensor is not None and name not in self._non_persistent_buffers_set:
                yield name, tensor

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        for name, tensor in self._own_entries():
            destination[prefix + name] = tensor if keep_vars else tensor.detach()
        if type(self).get_extra_state is not Stateful.get_extra_state:
            destination[prefix + _EXTRA] = self.get_extra_state()

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        """Load all that fits, and add each problem to the lists."""
        for hook in list(upgraded(self)._load_state_dict_pre_hooks.values()):
            hook(state_dict, prefix, local_metadata, strict, missing_keys, unexpected_keys, error_msgs)
        entries: dict[str, Tensor | None] = dict(self._own_entries())
        if type(self).set_extra_state is not Stateful.set_extra_state:
            entries[_EXTRA] = None
        for name, tensor in entries.items():
            key = prefix + name
            if key not in state_dict:
                if strict and name not in self._optional_state:
                    missing_keys.append(key)
            elif tensor is None:
                self.set_extra_state(state_dict[key])
            elif problem := _load_entry(self, name, tensor, key, state_dict[key], local_metadata.get(_ASSIGN, False)):
                error_msgs.append(problem)
        for key in _under(state_dict, prefix) if strict else ():
            name, dot, _ = str(key).removeprefix(prefix).partition(".")
            if name not in (self._modules if dot else entries):
                unexpected_keys.append(key)


def _under(state: dict[str, Any], prefix: str) -> dict[str, Any]:
    return {key: value for key, value in state.items() if str(key).startswith(prefix)}


def _load(
    module: Stateful,
    state: dict[str, Any],
    prefix: str,
    metadata: dict[str, Any],
    assign: bool,
    keys: IncompatibleKeys,
    problems: list[str],
) -> None:
    own = metadata.get(prefix[:-1], {}) | ({_ASSIGN: True} if assign else {})
    module._load_from_state_dict(state, prefix, own, True, keys.missing_keys, keys.unexpected_keys, problems)
    for name, child in module._modules.items():
        if child is not None:
            path = f"{prefix}{name}."
            _load(child, _under(state, path), path, metadata, assign, keys, problems)
    for hook in list(module._load_state_dict_post_hooks.values()):
        hook(module, keys)


@no_grad()
def _load_entry(module: Stateful, name: str, tensor: Tensor, key: str, value: object, assign: bool) -> str | None:
    """Returns the problem, if there is one."""
    if not isinstance(value, Tensor):
        return f'expected a gradpy Tensor for "{key}", got {type(value).__module__}.{type(value).__name__}.'
    if not tensor.ndim and value.shape == (1,):  # old checkpoints have no 0-dim tensors
        value = value[0]
    if value.shape != tensor.shape:
        return f"size mismatch for {key}: {list(value.shape)} in the state dict, {list(tensor.shape)} in the model."
    if not assign:
        if value.is_meta and not tensor.is_meta:
            return f'"{key}" is on meta in the state dict, so it has no values to copy.'
        if tensor.is_meta and not value.is_meta:
            warnings.warn(f"copying {key} to meta does nothing: pass assign=True to adopt it", stacklevel=2)
        tensor.copy_(value)
    elif name in module._parameters:
        adopted = value if isinstance(value, Parameter) else Parameter(value, False)
        setattr(module, name, adopted.requires_grad_(tensor.requires_grad))
    else:
        module._buffers[name] = value
    return None
