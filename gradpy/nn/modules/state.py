"""What belongs in a module's state dict, and loading one."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from gradpy._tensor import Tensor
from gradpy.engine.grad_mode import no_grad
from gradpy.nn.parameter import Parameter

if TYPE_CHECKING:
    from gradpy.nn.modules.module import Module


class IncompatibleKeys(NamedTuple):
    """The keys that only the module has, and those that only the state dict has."""

    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not any(self):
            return "<All keys matched successfully>"
        return f"_IncompatibleKeys(missing_keys={self.missing_keys}, unexpected_keys={self.unexpected_keys})"


def own_entries(module: Module) -> Iterator[tuple[str, Tensor]]:
    """The parameters and persistent buffers of a module, without its children's."""
    for name, tensor in [*module._parameters.items(), *module._buffers.items()]:
        if tensor is not None and name not in module._non_persistent_buffers_set:
            yield name, tensor


def load(root: Module, state_dict: Mapping[str, Any], strict: bool, assign: bool) -> IncompatibleKeys:
    """Load all that fits, then report every problem at once."""
    if not isinstance(state_dict, Mapping):
        raise TypeError(f"expected state_dict to be dict-like, got {type(state_dict).__name__}")
    unused, missing, problems = dict(state_dict), [], []
    for path, module in root.named_modules(remove_duplicate=False):
        for name, tensor in own_entries(module):
            key = f"{path}.{name}" if path else name
            if key in unused:
                problems.append(_load_entry(module, name, tensor, key, unused.pop(key), assign))
            elif name not in module._optional_state:
                missing.append(key)
    keys = IncompatibleKeys(missing, list(unused))
    lines = [
        f"{kind} key(s) in state_dict: " + ", ".join(f'"{key}"' for key in names) + "."
        for kind, names in zip(("Missing", "Unexpected"), keys)
        if strict and names
    ]
    lines += filter(None, problems)
    if lines:
        raise RuntimeError("\n\t".join([f"Error(s) in loading state_dict for {type(root).__name__}:", *lines]))
    return keys


@no_grad()
def _load_entry(module: Module, name: str, tensor: Tensor, key: str, value: object, assign: bool) -> str | None:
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
            warnings.warn(f"copying {key} to meta does nothing: pass assign=True to adopt it", stacklevel=5)
        tensor.copy_(value)
    elif name in module._parameters:
        adopted = value if isinstance(value, Parameter) else Parameter(value, False)
        setattr(module, name, adopted.requires_grad_(tensor.requires_grad))
    else:
        module._buffers[name] = value
    return None
