"""`gradpy.accelerator` under the names that scripts written for Apple GPUs use. It works on every adapter."""

from gradpy.accelerator import device_count, empty_cache, is_available, synchronize
from gradpy.accelerator import memory_allocated as current_allocated_memory
from gradpy.ops.generator import manual_seed

__all__ = ["current_allocated_memory", "device_count", "empty_cache", "is_available", "manual_seed", "synchronize"]
