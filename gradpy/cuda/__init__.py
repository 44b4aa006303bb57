"""`gradpy.accelerator` under the names that scripts written for CUDA use. It works on every adapter."""

from collections.abc import Iterator
from contextlib import contextmanager

from gradpy.accelerator import current_device_index as current_device
from gradpy.accelerator import (
    device_count,
    empty_cache,
    get_device_name,
    is_available,
    max_memory_allocated,
    max_memory_reserved,
    memory_allocated,
    memory_reserved,
    memory_stats,
    open_gpus,
    reset_peak_memory_stats,
    synchronize,
)
from gradpy.accelerator import set_device_index as set_device
from gradpy.core.devices import DeviceLike
from gradpy.core.errors import OutOfMemoryError
from gradpy.cuda import amp, random
from gradpy.cuda.event import Event
from gradpy.cuda.properties import get_device_capability, get_device_properties, mem_get_info
from gradpy.cuda.random import *
from gradpy.cuda.streams import Stream, current_stream, stream
from gradpy.ops.generator import Generator, gpu_generator
from gradpy.ops.legacy import ON_GPU

__all__ = [
    "BoolTensor", "ByteTensor", "DoubleTensor", "Event", "FloatTensor", "IntTensor", "LongTensor", "Stream", "amp",
    "current_device", "current_stream", "default_generators", "default_stream", "device", "device_count", "empty_cache",
    "get_device_capability", "get_device_name", "get_device_properties", "ipc_collect", "is_available",
    "is_bf16_supported", "max_memory_allocated", "max_memory_reserved", "memory_allocated", "memory_cached",
    "memory_reserved", "random", "reset_max_memory_allocated", "reset_peak_memory_stats", "set_device", "stream",
    "synchronize", "OutOfMemoryError", "BFloat16Tensor", "CharTensor", "HalfTensor", "ShortTensor",
    "init", "is_current_stream_capturing", "is_initialized", "mem_get_info", "memory_stats",
]  # fmt: skip
__all__ += random.__all__

default_generators: tuple[Generator, ...]  # one for each GPU

BoolTensor, ByteTensor, CharTensor, ShortTensor, IntTensor, LongTensor = ON_GPU[:6]
HalfTensor, BFloat16Tensor, FloatTensor, DoubleTensor = ON_GPU[6:]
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


def init() -> None:
    """Open the current adapter, which its first use would do anyway."""
    synchronize()


def is_initialized() -> bool:
    """Return whether an adapter has been opened."""
    return bool(open_gpus)


def is_current_stream_capturing() -> bool:
    """Return False, as there are no CUDA graphs."""
    return False


def ipc_collect() -> None:
    """Do nothing, as processes share no GPU memory."""


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Return True: bfloat16 needs no feature of the adapter."""
    return True


def __getattr__(name: str) -> tuple[Generator, ...]:
    if name == "default_generators":  # not on import, as counting the adapters takes time
        return tuple(map(gpu_generator, range(device_count())))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
