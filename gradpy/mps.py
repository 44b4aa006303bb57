"""`gradpy.accelerator` under the names that scripts written for Apple GPUs use. It works on every adapter."""

from gradpy.accelerator import device_count, empty_cache, is_available, synchronize
from gradpy.accelerator import memory_allocated as current_allocated_memory
from gradpy.accelerator import memory_reserved as driver_allocated_memory
from gradpy.cuda.random import get_rng_state, manual_seed, seed, set_rng_state

__all__ = [
    "current_allocated_memory", "device_count", "empty_cache", "get_rng_state", "is_available", "manual_seed", "seed",
    "driver_allocated_memory", "set_rng_state", "synchronize",
]  # fmt: skip
