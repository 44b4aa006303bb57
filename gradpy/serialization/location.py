"""Decides on which device a loaded tensor goes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from gradpy import accelerator
from gradpy._tensor import Tensor
from gradpy.core.devices import DeviceLike, device

MapLocation = DeviceLike | Mapping[Any, DeviceLike] | Callable[[Tensor, str], Tensor | None] | None
Place = Callable[[Tensor, str], Tensor]  # moves a cpu tensor, given the name of the device it was saved from


def place(map_location: MapLocation, tensor: Tensor, saved: str) -> Tensor:
    """Move a cpu tensor that was saved from `saved` to where `map_location` says, or else back there."""
    if callable(map_location):
        moved = map_location(tensor, saved)
        if isinstance(moved, Tensor):
            return moved
        if moved is not None:
            raise TypeError(f"map_location must return a tensor or None, not {type(moved).__name__}")
    elif isinstance(map_location, Mapping):
        for source, target in map_location.items():
            if named(source) == named(saved):
                return tensor.to(device(target))
    elif map_location is not None:
        return tensor.to(device(map_location))
    return tensor.to(_nearest(named(saved)))


def named(name: DeviceLike) -> device:
    """The device that a file calls `name`. PyTorch's other accelerators, such as "xpu:0", are GPUs too."""
    if not isinstance(name, str):
        return device(name)
    kind, _, index = name.partition(":")
    if kind in ("cpu", "meta", "gpu"):
        return device(name)
    # PyTorch's first GPU is the one that it works on, whichever number that has here.
    return device("gpu", int(index) or None if index.isdecimal() else None)


def _nearest(saved: device) -> device:
    """`saved`, or its stand-in on a machine that lacks it."""
    if saved.type != "gpu" or (saved.index or 0) < accelerator.device_count():
        return saved
    return accelerator.current_accelerator() or device("cpu")
