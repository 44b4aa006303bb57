"""`save` and `load`."""

from __future__ import annotations

import codecs
import io
import os
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import IO, Any

from gradpy.core.streams import write_all
from gradpy.engine.repeat import cannot_repeat
from gradpy.serialization import container, elements, mistakes, torch_files, tree
from gradpy.serialization.atomic import write_atomically
from gradpy.serialization.location import MapLocation, Place, place
from gradpy.serialization.source import Source, Unreadable

File = str | os.PathLike[str] | IO[bytes]


def save(
    obj: Any, f: File, pickle_module: Any = None, pickle_protocol: int = 2, _use_new_zipfile_serialization: bool = True
) -> None:
    """Write tensors and plain values, nested in dicts, lists and tuples, to a path or a binary file.

    The file is safetensors, whatever the other arguments are: they choose among PyTorch's formats.
    One that is already at the path is replaced only by a complete new one.
    """
    path = _path(f, "write")
    if path and not path.parent.is_dir():
        raise RuntimeError(f"save(): parent directory {path.parent} does not exist")
    data = container.pack(*tree.encode(obj))
    if path:
        write_atomically(path, data)
    else:
        write_all(f, data)  # type: ignore[arg-type]


def load(
    f: File,
    map_location: MapLocation = None,
    pickle_module: Any = None,
    *,
    weights_only: bool | None = None,
    mmap: bool | None = None,
    encoding: str = "utf-8",
) -> Any:
    """Read what `save` or `torch.save` wrote. Any other safetensors file gives a dict of cpu tensors.

    Tensors return to the device that they were saved from, or to cpu on a machine without a GPU.
    `map_location` overrides that: a device, a dict from saved devices to new ones, or a function of a cpu
    tensor and its saved device's name. `encoding` is that of strings that Python 2 saved.
    Loading never runs code from the file, whatever `weights_only` and `pickle_module` are, and never maps it.
    """
    cannot_repeat("loads a file")
    path = _path(f, "read")
    encoding = codecs.lookup(encoding).name
    try:
        with path.open("rb") if path else nullcontext(f) as file:
            return _read(Source(file), partial(place, map_location), encoding)  # type: ignore[arg-type]
    except Unreadable as error:
        raise RuntimeError(f"cannot load {path or getattr(f, 'name', 'the file object')}: {error}") from None


def _read(source: Source, place: Place, encoding: str) -> Any:
    head = source.read(512)
    source.seek(0)
    if layout := torch_files.layout_of(head):
        return torch_files.load(layout, source, place, encoding)
    if not container.starts(head) and (mistake := mistakes.explain(head)):
        raise Unreadable(mistake)
    text, entries = container.unpack(source)
    if text is None:
        return {name: place(elements.tensor_of(entries.pop(name)), "cpu") for name in list(entries)}
    return tree.decode(text, entries, place)


def _path(f: File, method: str) -> Path | None:
    """`f` as a path, or None if it is an open file."""
    if isinstance(f, (str, os.PathLike)):
        return Path(f)
    if not hasattr(f, method):
        raise AttributeError(f"expected a path or a binary file with a {method}() method, got {type(f).__name__}")
    if isinstance(f, io.TextIOBase):
        raise TypeError(f"the file is open for text: open it with mode '{method[0]}b'")
    return None
