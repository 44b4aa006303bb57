"""`save` and `load`."""

from __future__ import annotations

import os
from functools import partial
from pathlib import Path
from typing import IO, Any

from gradpy.core.devices import device
from gradpy.serialization import container, tree
from gradpy.serialization.atomic import write_atomically
from gradpy.serialization.location import MapLocation, place

File = str | os.PathLike[str] | IO[bytes]


def save(obj: Any, f: File) -> None:
    """Write tensors and plain values, nested in dicts, lists and tuples, to a path or a binary file.

    The file is safetensors. One that is already at the path is replaced only by a complete new one.
    """
    path = _path(f, "write")
    if path and not path.parent.is_dir():
        raise RuntimeError(f"save(): parent directory {path.parent} does not exist")
    data = container.pack(*tree.encode(obj))
    if path:
        write_atomically(path, data)
    else:
        f.write(data)  # type: ignore[union-attr]


def load(f: File, map_location: MapLocation = None, *, weights_only: bool | None = None) -> Any:
    """Read what `save` wrote. Any other safetensors file gives a dict of cpu tensors.

    Tensors return to the device that they were saved from, or to cpu on a machine without a GPU.
    `map_location` overrides that: a device, a dict from saved devices to new ones, or a function of a cpu
    tensor and its saved device's name. Loading never runs code from the file, whatever `weights_only` is.
    """
    path = _path(f, "read")
    try:
        text, entries = container.unpack(path.read_bytes() if path else f.read())  # type: ignore[union-attr]
        if text is None:
            return {name: place(map_location, tree.tensor_of(name, entries), device("cpu")) for name in entries}
        return tree.decode(text, entries, partial(place, map_location))
    except container.Unreadable as error:
        raise RuntimeError(f"cannot load {path or getattr(f, 'name', 'the file object')}: {error}") from None


def _path(f: File, method: str) -> Path | None:
    """`f` as a path, or None if it is an open file."""
    if isinstance(f, (str, os.PathLike)):
        return Path(f)
    if not hasattr(f, method):
        raise AttributeError(f"expected a path or a binary file with a {method}() method, got {type(f).__name__}")
    return None
