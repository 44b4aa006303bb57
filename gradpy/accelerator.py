"""The GPU as a whole: whether there is one, waiting for it, and its memory."""

from __future__ import annotations

import math

from gradpy.backends.gpu.backend import GpuBackend
from gradpy.backends.gpu.runtime import adapters
from gradpy.backends.registry import ForbiddenGpuError as ForbiddenGpuError
from gradpy.backends.registry import forbid_gpu as forbid_gpu
from gradpy.backends.registry import gpu_backend, open_gpus
from gradpy.core import devices
from gradpy.core.devices import DeviceLike

__all__ = [
    "current_accelerator", "current_device_index", "device_count", "empty_cache", "get_device_name",
    "get_memory_info", "max_memory_reserved", "memory_stats",
    "is_available", "max_memory_allocated", "memory_allocated", "memory_reserved", "reset_peak_memory_stats",
    "set_device_index", "synchronize",
]  # fmt: skip


def _index(device: DeviceLike | None) -> int:
    chosen = devices.device("gpu" if device is None else device)
    if chosen.type != "gpu":
        raise ValueError(f"Expected a GPU device, but got {chosen}")
    return adapters.current_index() if chosen.index is None else chosen.index


def _gpu(device: DeviceLike | None) -> GpuBackend:
    return gpu_backend(_index(device))


def device_count() -> int:
    """Return the number of adapters."""
    return adapters.usable_count()


def is_available() -> bool:
    """Return whether there is an adapter. `GRADPY_DEVICE=cpu` hides them all."""
    return device_count() > 0


def current_accelerator(check_available: bool = False) -> devices.device | None:
    """Return `device("gpu")`, or None if there is no adapter."""
    return devices.device("gpu") if is_available() else None


def current_device_index() -> int:
    """Return the number of the adapter that a bare "gpu" means."""
    return adapters.current_index()


def set_device_index(device: DeviceLike) -> None:
    """Choose the adapter that a bare "gpu" means from now on."""
    adapters.choose(_index(device))


def get_device_name(device: DeviceLike | None = None) -> str:
    """Return an adapter's name, its API, and whether it is hardware or software."""
    return adapters.describe(adapters.at(_index(device)))


def synchronize(device: DeviceLike | None = None) -> None:
    """Wait for all queued work. Raises `IndexError` if some of it met a bad index."""
    _gpu(device).stream.synchronize()


def memory_allocated(device: DeviceLike | None = None) -> int:
    """Return the bytes that tensors occupy."""
    return _gpu(device).allocator.allocated


def max_memory_allocated(device: DeviceLike | None = None) -> int:
    """Return the peak of `memory_allocated` since the start, or since `reset_peak_memory_stats`."""
    return _gpu(device).allocator.peak


def reset_peak_memory_stats(device: DeviceLike | None = None) -> None:
    """Start measuring `max_memory_allocated` from now."""
    allocator = _gpu(device).allocator
    allocator.peak = allocator.allocated


def memory_reserved(device: DeviceLike | None = None) -> int:
    """Return the bytes that tensors occupy, plus those kept for reuse."""
    return _gpu(device).allocator.reserved


def max_memory_reserved(device: DeviceLike | None = None) -> int:
    """Return the larger of `memory_reserved` and `max_memory_allocated`: the pool's own peak is not recorded."""
    return max(memory_reserved(device), max_memory_allocated(device))


def memory_stats(device: DeviceLike | None = None) -> dict[str, int]:
    """Return the four figures above under PyTorch's keys, such as "allocated_bytes.all.peak"."""
    return {
        "allocated_bytes.all.current": memory_allocated(device),
        "allocated_bytes.all.peak": max_memory_allocated(device),
        "reserved_bytes.all.current": memory_reserved(device),
        "reserved_bytes.all.peak": max_memory_reserved(device),
    }


def get_memory_info(device: DeviceLike | None = None) -> tuple[int, int]:
    """Return the free and the total bytes. WebGPU tells neither, so the total is `GRADPY_MEMORY_LIMIT` if that is set,
    and otherwise what the adapter has shown that it has: room for its largest tensor, or for the peak so far."""
    limit = _gpu(device).allocator.limit
    total = int(limit) if limit < math.inf else max(largest_tensor_bytes(device), max_memory_reserved(device))
    return max(total - memory_reserved(device), 0), total


def empty_cache() -> None:
    """Give the memory that is kept for reuse back to the driver."""
    for gpu in list(open_gpus.values()):
        gpu.allocator.empty()


def largest_tensor_bytes(device: DeviceLike | None = None) -> int:
    gpu = _gpu(device)
    return int(min(gpu.limits.buffer_bytes, gpu.allocator.limit))
