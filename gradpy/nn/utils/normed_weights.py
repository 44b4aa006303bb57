"""What weight and spectral normalisation share: each replaces a parameter by others, and a hook rebuilds it."""

from __future__ import annotations

import importlib
from typing import Any

from gradpy.nn.modules.module import Module
from gradpy.nn.parameter import Parameter

_MOVED = {
    "weight_norm": ("_WeightNorm", "remove_weight_norm", "weight_norm"),
    "spectral_norm": ("_SpectralNorm", "remove_spectral_norm", "spectral_norm"),
}


def _hook_ids(module: Module, kind: type, name: str) -> list[int]:
    hooks = module._forward_pre_hooks.items()
    return [key for key, function in hooks if isinstance(function, kind) and vars(function)["name"] == name]


def weight_to_replace(module: Module, kind: type, name: str) -> Parameter:
    if _hook_ids(module, kind, name):
        raise RuntimeError(f"cannot normalise the parameter {name!r} twice")
    return module.get_parameter(name)


def unhook(module: Module, kind: type, name: str) -> Any:
    if not (found := _hook_ids(module, kind, name)):
        raise ValueError(f"{name!r} of {module} has no such normalisation to remove")
    return module._forward_pre_hooks.pop(found[0])


def make_plain(module: Module, name: str, *suffixes: str) -> None:
    for suffix in suffixes:
        delattr(module, f"{name}_{suffix}")
    setattr(module, name, Parameter(getattr(module, name).detach()))


def __getattr__(name: str) -> Any:
    """Older pickles look for the hooks and the functions here."""
    for file, names in _MOVED.items():
        if name in names:
            return getattr(importlib.import_module(f"gradpy.nn.utils.{file}"), name.removeprefix("_"))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
