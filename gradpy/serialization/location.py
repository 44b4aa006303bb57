"""Decides on which device a loaded tensor goes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from gradpy import accelerator
from gradpy._tensor import Tensor
from gradpy.core.devices import DeviceLike, device

MapLocation = DeviceLike | Mapping[Any, DeviceLike] | Callable[[Tensor, str], Tensor | None] | None


def place(map_location: MapLocation, tensor: Tensor, saved: device) -> Tensor:
    """Move a cpu tensor that was saved from `saved` to where `map_location` says, or else back there."""
    if callable(map_location):
        moved = map_location(tensor, str(saved))
        if moved is not None:
            return moved
    elif isinstance(map_location, Mapping):
        for source, target in map_location.items():
            if device(source) == saved:
                return tensor.to(device(target))
    elif map_location is not None:
        return tensor.to(device(map_location))
    return tensor.to(_nearest(saved))


def _nearest(saved: device) -> device:
    """`saved`, or its stand-in on a machine that lacks it."""
    if saved.type != "gpu" or (saved.index or 0) < accelerator.device_count():
        return saved
    return accelerator.current_accelerator() or device("cpu")
