"""`gradpy.accelerator` under the names that scripts written for CUDA use. It works on every adapter."""

from gradpy.accelerator import current_device_index as current_device
from gradpy.accelerator import (
    device_count,
    empty_cache,
    get_device_name,
    is_available,
    max_memory_allocated,
    memory_allocated,
    memory_reserved,
    reset_peak_memory_stats,
    synchronize,
)
from gradpy.ops.random import manual_seed
from gradpy.ops.random import manual_seed as manual_seed_all

__all__ = [
    "current_device", "device_count", "empty_cache", "get_device_name", "is_available", "manual_seed",
    "manual_seed_all", "max_memory_allocated", "memory_allocated", "memory_reserved", "reset_peak_memory_stats",
    "synchronize",
]  # fmt: skip
