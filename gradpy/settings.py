"""PyTorch's global settings. Those that cannot change a result are remembered, and have no other effect."""

from __future__ import annotations

import os
from typing import Any

from gradpy.backends.registry import set_default_device
from gradpy.core import dtypes
from gradpy.ops.legacy import tensor_type
from gradpy.primitives.pointwise import set_default_float

__all__ = [
    "are_deterministic_algorithms_enabled", "get_default_dtype", "get_float32_matmul_precision", "get_num_threads",
    "get_deterministic_debug_mode", "get_num_interop_threads", "is_deterministic_algorithms_warn_only_enabled",
    "set_default_dtype", "set_default_tensor_type", "set_float32_matmul_precision",
    "set_num_interop_threads", "set_num_threads", "use_deterministic_algorithms",
]  # fmt: skip

_remembered: dict[str, Any] = {"threads": os.cpu_count() or 1, "precision": "highest", "deterministic": False}


def set_num_threads(threads: int) -> None:
    """Accept a thread count. The driver chooses its own."""
    if threads < 1:
        raise RuntimeError(f"set_num_threads expects a positive integer, got {threads}")
    _remembered["threads"] = threads


def get_num_threads() -> int:
    """Return the last count that was set, or else the number of processors."""
    return _remembered["threads"]


def set_num_interop_threads(threads: int) -> None:
    """Accept a thread count. Ops are queued by the thread that calls them."""
    _remembered["interop_threads"] = threads


def get_num_interop_threads() -> int:
    """Return the last count that was set, or else 1."""
    return _remembered.get("interop_threads", 1)


def set_float32_matmul_precision(precision: str) -> None:
    """Accept leave to be less precise. Products always use the whole of float32."""
    _remembered["precision"] = precision


def get_float32_matmul_precision() -> str:
    """Return the last precision that was set."""
    return _remembered["precision"]


def use_deterministic_algorithms(mode: bool, *, warn_only: bool = False) -> None:
    """Accept the request. gradpy always uses the same, repeatable kernels."""
    _remembered.update(deterministic=mode, warn_only=warn_only)


def is_deterministic_algorithms_warn_only_enabled() -> bool:
    """Return the last `warn_only` that was set."""
    return _remembered.get("warn_only", False)


def get_deterministic_debug_mode() -> int:
    """Return 0 if determinism was not asked for, 1 if it was with `warn_only`, and otherwise 2."""
    return _remembered["deterministic"] * (2 - is_deterministic_algorithms_warn_only_enabled())


def are_deterministic_algorithms_enabled() -> bool:
    """Return the last mode that was set."""
    return _remembered["deterministic"]


def get_default_dtype() -> dtypes.dtype:
    """Return the dtype of Python's floats, and of the tensors that are made without one."""
    return dtypes.default()


def set_default_dtype(d: dtypes.dtype) -> None:
    """Choose the default dtype, for all threads. With float64, the tensors that get it live on cpu."""
    if not isinstance(d, dtypes.dtype) or not d.is_floating_point or d._stored_only:
        raise TypeError(f"only floating-point types are supported as the default type, got {d!r}")
    set_default_float(d)


def set_default_tensor_type(t: Any) -> None:
    """Set the default dtype by a type such as `FloatTensor`. One from `cuda` also makes the GPU the default device."""
    chosen = tensor_type(t)
    set_default_dtype(chosen.dtype)
    if chosen.is_cuda or _remembered.get("cuda_tensors"):
        set_default_device("gpu" if chosen.is_cuda else None)
    _remembered["cuda_tensors"] = chosen.is_cuda
