"""`gradpy.accelerator` under the names that scripts written for CUDA use. It works on every adapter."""

from collections.abc import Sequence

from gradpy._tensor import Tensor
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
from gradpy.accelerator import set_device_index as set_device
from gradpy.cuda import amp
from gradpy.cuda.event import Event
from gradpy.ops.legacy import ON_GPU
from gradpy.ops.random import get_rng_state, manual_seed, set_rng_state
from gradpy.ops.random import manual_seed as manual_seed_all

__all__ = [
    "BoolTensor", "ByteTensor", "DoubleTensor", "Event", "FloatTensor", "IntTensor", "LongTensor", "amp",
    "current_device", "device_count", "empty_cache", "get_device_name", "get_rng_state", "get_rng_state_all",
    "is_available", "is_bf16_supported", "manual_seed", "manual_seed_all", "max_memory_allocated",
    "memory_allocated", "memory_reserved", "reset_peak_memory_stats", "set_device", "set_rng_state",
    "set_rng_state_all", "synchronize",
]  # fmt: skip

BoolTensor, ByteTensor, IntTensor, LongTensor, FloatTensor, DoubleTensor = ON_GPU


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Return False: gradpy has no bfloat16 tensors."""
    return False


def get_rng_state_all() -> list[Tensor]:
    """Return a list of one state, as one generator serves every device."""
    return [get_rng_state()]


def set_rng_state_all(new_states: Sequence[Tensor]) -> None:
    """Go back to the result of `get_rng_state_all`."""
    for state in new_states:
        set_rng_state(state)
