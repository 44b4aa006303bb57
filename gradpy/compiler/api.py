"""`gradpy.compile`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from gradpy.compiler.compiled import Compiled
from gradpy.compiler.module import CompiledModule
from gradpy.nn.modules.module import Module

_MODES = (None, "default", "reduce-overhead", "max-autotune", "max-autotune-no-cudagraphs")
# PyTorch's, with those that it has for debugging.
_BACKENDS = (
    "inductor", "eager", "aot_eager", "cudagraphs", "openxla", "tvm", "onnxrt", "ipex", "ts", "aot_ts",
    "aot_eager_decomp_partition", "aot_eager_default_partitioner", "eager_debug", "eager_noexcept",
    "pre_dispatch_eager",
)  # fmt: skip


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
    if backend not in _BACKENDS:
        raise RuntimeError(f"compile(): invalid backend {backend!r}. The usual ones are {', '.join(_BACKENDS[:4])}")
    if model is None:
        return functools.partial(compile, fullgraph=fullgraph, disable=disable)
    if not callable(model):
        raise TypeError(f"compile(): expected a function or a Module, got {type(model).__name__}")
    if disable or isinstance(model, (Compiled, CompiledModule)):
        return model
    return CompiledModule(model, fullgraph) if isinstance(model, Module) else Compiled(model, fullgraph)
