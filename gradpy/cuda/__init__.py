"""`gradpy.accelerator` under the names that scripts written for CUDA use. It works on every adapter."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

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
from gradpy.core.devices import DeviceLike
from gradpy.core.errors import OutOfMemoryError
from gradpy.cuda import amp
from gradpy.cuda.event import Event
from gradpy.cuda.properties import get_device_capability, get_device_properties
from gradpy.cuda.streams import Stream, current_stream, stream
from gradpy.ops.generator import get_rng_state, initial_seed, manual_seed, set_rng_state
from gradpy.ops.generator import manual_seed as manual_seed_all
from gradpy.ops.legacy import ON_GPU

__all__ = [
    "BoolTensor", "ByteTensor", "DoubleTensor", "Event", "FloatTensor", "IntTensor", "LongTensor", "Stream", "amp",
    "current_device", "current_stream", "default_stream", "device", "device_count", "empty_cache",
    "get_device_capability", "get_device_name", "get_device_properties", "get_rng_state", "get_rng_state_all",
    "initial_seed", "ipc_collect", "is_available", "is_bf16_supported", "manual_seed", "manual_seed_all",
    "max_memory_allocated", "max_memory_reserved", "memory_allocated", "memory_cached", "memory_reserved",
    "reset_max_memory_allocated", "reset_peak_memory_stats", "set_device", "set_rng_state", "set_rng_state_all",
    "stream", "synchronize", "OutOfMemoryError",
]  # fmt: skip

BoolTensor, ByteTensor, IntTensor, LongTensor, FloatTensor, DoubleTensor = ON_GPU
default_stream, memory_cached, reset_max_memory_allocated = current_stream, memory_reserved, reset_peak_memory_stats


@contextmanager
def device(device: DeviceLike | None) -> Iterator[None]:
    """A `with` block in which a bare "gpu" means this adapter. None or a negative number changes nothing."""
    before = current_device()
    if device is not None and not (isinstance(device, int) and device < 0):
        set_device(device)
    try:
        yield
    finally:
        set_device(before)


def max_memory_reserved(device: DeviceLike | None = None) -> int:
    """Return the larger of `memory_reserved` and `max_memory_allocated`: the pool's own peak is not recorded."""
    return max(memory_reserved(device), max_memory_allocated(device))


def ipc_collect() -> None:
    """Do nothing, as processes share no GPU memory."""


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
