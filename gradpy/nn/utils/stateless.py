"""Calls a module with other parameters and buffers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy.nn.modules.module import Module

__all__ = ["functional_call"]

State = Mapping[str, Tensor]

_ABSENT = object()


def functional_call(
    module: Module,
    parameter_and_buffer_dicts: State | Sequence[State],
    args: Any = None,
    kwargs: dict[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    """Call `module` with the given tensors in place of its own of those names, which are back afterward.

    With `tie_weights`, a tensor replaces its own under all its names. With `strict`, the names must be exactly the
    module's. A tensor that the module assigns during the call ends up in the dictionary.
    """
    several = not isinstance(parameter_and_buffer_dicts, Mapping)
    parts: Any = parameter_and_buffer_dicts if several else [parameter_and_buffer_dicts]
    if not (isinstance(parts, (list, tuple)) and all(isinstance(each, Mapping) for each in parts)):
        raise ValueError("functional_call: expected a dictionary of tensors, or a list or a tuple of dictionaries")
    given = {name: value for each in parts for name, value in each.items()}
    if len(given) < sum(map(len, parts)):
        raise ValueError("functional_call: a name appears in several of the dictionaries")
    own = dict([*module.named_parameters(remove_duplicate=False), *module.named_buffers(remove_duplicate=False)])
    if tie_weights:
        given |= _tied(own, given)
    if strict and given.keys() != own.keys():
        missing, unexpected = sorted(own.keys() - given.keys()), sorted(given.keys() - own.keys())
        raise RuntimeError(f"functional_call: Missing key(s): {missing}. Unexpected key(s): {unexpected}.")
    places = {name: _place(module, name, value) for name, value in given.items()}
    before = [(table, key, table.get(key, _ABSENT)) for table, key in places.values()]
    try:
        for name, (table, key) in places.items():
            table[key] = given[name]
        return module(*(() if args is None else args if isinstance(args, tuple) else (args,)), **kwargs or {})
    finally:
        for name, (table, key) in places.items():
            if table.get(key, given[name]) is not given[name] and not several and name in parts[0]:
                parts[0][name] = table[key]
        for table, key, value in before:
            table[key] = value
            if value is _ABSENT:
                del table[key]


def _tied(own: State, given: State) -> dict[str, Tensor]:
    replacements: dict[Tensor, Tensor] = {}
    for name in filter(own.__contains__, given):
        if replacements.setdefault(own[name], given[name]) is not given[name]:
            raise ValueError(f"functional_call: {name!r} and a key tied to it differ. Pass tie_weights=False.")
    return {name: replacements[each] for name, each in own.items() if each in replacements}


def _place(module: Module, name: str, value: object) -> tuple[dict[str, Any], str]:
    if value is not None and not isinstance(value, Tensor):
        raise TypeError(f"functional_call: {name!r} must be a Tensor, got {type(value).__name__}")
    path, _, key = name.rpartition(".")
    owner = module.get_submodule(path)
    return next((each for each in (owner._parameters, owner._buffers) if key in each), vars(owner)), key
