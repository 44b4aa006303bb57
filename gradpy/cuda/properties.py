"""What scripts ask about a GPU, mostly to print it."""

from __future__ import annotations

from typing import NamedTuple

from gradpy import accelerator
from gradpy.core.devices import DeviceLike


class DeviceProperties(NamedTuple):
    """WebGPU tells neither the size of a GPU's memory nor its number of processors."""

    name: str
    total_memory: int  # the largest tensor, which is all that the adapter promises
    major: int = 0
    minor: int = 0
    multi_processor_count: int = 1

    memory_clock_rate = memory_bus_width = is_integrated = 0  # type: ignore[misc]  # unknown too


def get_device_properties(device: DeviceLike | None = None) -> DeviceProperties:
    """Return an adapter's name, with the size of its largest tensor as `total_memory`."""
    return DeviceProperties(accelerator.get_device_name(device), accelerator.largest_tensor_bytes(device))


def get_device_capability(device: DeviceLike | None = None) -> tuple[int, int]:
    """Return (0, 0), so that a script leaves out whatever needs some generation of CUDA."""
    return 0, 0


def mem_get_info(device: DeviceLike | None = None) -> tuple[int, int]:
    """`accelerator.get_memory_info`, up to the size of the largest tensor: libraries ask for that much in one piece."""
    (free, total), most = accelerator.get_memory_info(device), accelerator.largest_tensor_bytes(device)
    return min(free, most), min(total, most)
