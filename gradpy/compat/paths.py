"""PyTorch's modules that gradpy has under another name, or only in part."""

from __future__ import annotations

import typing
from collections.abc import Callable
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core.devices import device
from gradpy.core.dtypes import dtype
from gradpy.core.shapes import Size
from gradpy.nn import Module

# These are registered before any import asks: their parent is no package, or has a function of the same name.
EARLY = {
    "torch.amp.autocast_mode": "gradpy.amp",
    "torch.amp.grad_scaler": "gradpy.amp",
    "torch.cuda.amp.autocast_mode": "gradpy.cuda.amp",
    "torch.cuda.amp.grad_scaler": "gradpy.cuda.amp",
    "torch.nn.utils.spectral_norm": "gradpy.nn.utils.normed_weights",
    "torch.nn.utils.weight_norm": "gradpy.nn.utils.normed_weights",
}

ELSEWHERE = {
    "torch._dynamo": "gradpy.compiler",
    "torch.autograd.grad_mode": "gradpy.engine.grad_mode",
    "torch.distributed.distributed_c10d": "gradpy.distributed",
    "torch.multiprocessing": "gradpy.compat.processes",
    "torch.nn.modules.fold": "gradpy.nn.modules.resampling",
    "torch.nn.modules.pixelshuffle": "gradpy.nn.modules.resampling",
    "torch.nn.modules.sparse": "gradpy.nn.modules.embedding",
    "torch.nn.modules.upsampling": "gradpy.nn.modules.resampling",
    "torch.optim.adamw": "gradpy.optim.adam",
    "torch.optim.swa_utils": "gradpy.compat.swa_utils",
    "torch.sparse": "gradpy.compat.sparse",
    "torch.special": "gradpy.compat.special",
    "torch.utils.data._utils": "gradpy.utils.data",
    "torch.utils.data._utils.collate": "gradpy.utils.data.collate",
    "torch.utils.hooks": "gradpy.engine.graph",
    "torchvision.transforms.transforms": "gradpy.vision.transforms",
}

# Scripts reach these as attributes of a gradpy package, without importing them.
ATTACHED = ("torch.autograd.grad_mode", "torch.optim.swa_utils", "torch.utils.hooks")


def _never(*args: Any) -> bool:
    return False


def _unchanged(obj: Any = None, *args: Any, **kwargs: Any) -> Any:
    """Compiling cannot change a result, so the code runs as Python. Serves as `@f` and as `@f(...)`."""
    return obj if callable(obj) else _unchanged


def _second(kind: Any, value: Any) -> Any:
    return value


_COMPILERS: dict[str, Callable[..., Any]] = dict.fromkeys(
    ("script", "script_method", "script_if_tracing", "export", "ignore", "unused"), _unchanged
)
_SIZES = {f"_size_{rank}_t": int | tuple[int, ...] for rank in (1, 2, 3, 4, 5, 6, "any")}

# Scripts often import these and use them only for an option, so they import, and raise on the use of anything else.
HOLLOW: dict[str, dict[str, Any]] = {
    "torch._dynamo.config": {},
    "torch._inductor": {},
    "torch._inductor.config": {},
    "torch.hub": {},
    "torch.jit": _COMPILERS
    | {"is_scripting": _never, "is_tracing": _never, "annotate": _second}
    | {"Final": typing.Final, "ScriptModule": type("ScriptModule", (Module,), {})},
    "torch.nn.common_types": _SIZES,
    "torch.onnx": {"is_in_onnx_export": _never},
    "torch.types": {"Device": device | str | int | None, "Number": int | float | bool, "_dtype": dtype}
    | {"_size": Size | list[int] | tuple[int, ...], "Tensor": Tensor},
    "torch.utils.model_zoo": {},
    "torch.version": {"cuda": None, "hip": None},
    "torch.xpu": {"is_available": _never, "device_count": lambda: 0},
    "torchvision.models": {},
}
