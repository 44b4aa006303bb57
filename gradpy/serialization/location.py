"""Decides on which device a loaded tensor goes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from gradpy import accelerator
from gradpy._tensor import Tensor
from gradpy.core import spelling
from gradpy.core.devices import DeviceLike, device, identity, stored_name

MapLocation = DeviceLike | Mapping[Any, DeviceLike] | Callable[[Tensor, str], Tensor | None] | None


def place(map_location: MapLocation, tensor: Tensor, saved: str) -> Tensor:
    """Move a cpu tensor that was saved from `saved` to where `map_location` says, or else back there."""
    if callable(map_location):
        moved = map_location(tensor, _as_printed(saved))
        if isinstance(moved, Tensor):
            return moved
        if moved is not None:
            raise TypeError(f"map_location must return a tensor or None, not {type(moved).__name__}")
    elif isinstance(map_location, Mapping):
        for source, target in map_location.items():
            if _matches(source, saved):
                return tensor.to(device(target))
    elif map_location is not None:
        return tensor.to(device(map_location))
    return tensor.to(_nearest(named(saved)))


def is_meta(map_location: MapLocation) -> bool:
    """Whether every tensor goes to meta, so that no element need be read."""
    return isinstance(map_location, (str, device)) and device(map_location).type == "meta"


def saved_name(tensor: Tensor) -> str:
    """Adapters are numbered differently on each machine, so the one in use is just "gpu"."""
    return "gpu" if tensor.device == device("gpu") else stored_name(tensor.device)


def named(name: DeviceLike) -> device:
    """The device that a file calls `name`. PyTorch's other accelerators, such as "xpu:0", are GPUs too."""
    if not isinstance(name, str):
        return device(name)
    kind, _, index = name.partition(":")
    if kind in ("cpu", "meta", "gpu"):
        return device(name)
    # PyTorch's first GPU is the one that it works on, whichever number that has here.
    return device("mps" if kind == "mps" else "gpu", int(index) or None if index.isdecimal() else None)


def _matches(key: DeviceLike, saved: str) -> bool:
    """Whether a key of `map_location` names the saved device: by its meaning, or by the same number."""
    if isinstance(key, str) and key.replace("cuda", "gpu") == saved.replace("cuda", "gpu"):
        return True
    return identity(named(key)) == identity(named(saved))


def _as_printed(saved: str) -> str:
    """The name that a `map_location` function gets. One written for PyTorch expects "cuda:0"."""
    kind, _, index = saved.partition(":")
    if spelling.package != "torch" or kind != "gpu":
        return saved
    return f"cuda:{index or (accelerator.current_device_index() if accelerator.is_available() else 0)}"


def _nearest(saved: device) -> device:
    """`saved`, or its stand-in on a machine that lacks it."""
    if saved.type != "gpu" or (saved.index or 0) < accelerator.device_count():
        return saved
    return accelerator.current_accelerator() or device("cpu")
