"""`gradpy.compile`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from gradpy.compiler.compiled import Compiled
from gradpy.compiler.module import CompiledModule
from gradpy.nn.modules.module import Module

_MODES = (None, "default", "reduce-overhead", "max-autotune", "max-autotune-no-cudagraphs")


def compile(
    model: Callable[..., Any] | None = None,
    *,
    fullgraph: bool = False,
    dynamic: bool | None = None,
    backend: str = "inductor",
    mode: str | None = None,
    options: dict[str, Any] | None = None,
    disable: bool = False,
) -> Any:
    """Return a function or module that does what `model` does, by replaying the kernels that it once launched.

    It may be a whole training step. If it reads a tensor's value it runs eagerly, or with `fullgraph` raises.
    `dynamic`, `backend`, `mode` and `options` choose among PyTorch's compilers, and change nothing here.
    """
    if mode not in _MODES:
        raise RuntimeError(f"compile(): unrecognized mode {mode!r}. The modes are {', '.join(map(repr, _MODES[1:]))}")
    if not isinstance(backend, str):
        raise NotImplementedError("compile(): gradpy has no graph to give to a custom backend")
    if model is None:
        return functools.partial(compile, fullgraph=fullgraph, disable=disable)
    if not callable(model):
        raise TypeError(f"compile(): expected a function or a Module, got {type(model).__name__}")
    if disable or isinstance(model, (Compiled, CompiledModule)):
        return model
    return CompiledModule(model, fullgraph) if isinstance(model, Module) else Compiled(model, fullgraph)
