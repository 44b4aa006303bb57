"""`save` and `load`."""

from __future__ import annotations

import codecs
import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

from gradpy._tensor.dispatch import DisableTorchFunction
from gradpy.core.streams import write_all
from gradpy.engine.repeat import cannot_repeat
from gradpy.ops import creation
from gradpy.serialization import container, elements, location, mistakes, torch_files, tree_reader, tree_writer
from gradpy.serialization.atomic import Write, write_atomically
from gradpy.serialization.location import MapLocation
from gradpy.serialization.source import Source, Unreadable
from gradpy.serialization.torch_values import Values

File = str | os.PathLike[str] | IO[bytes]


def save(
    obj: Any, f: File, pickle_module: Any = None, pickle_protocol: int = 2, _use_new_zipfile_serialization: bool = True
) -> None:
    """Write tensors, plain values and whole modules, optimizers or other objects to a path or a binary file.

    The file is safetensors, whatever the other arguments are: they choose among PyTorch's formats.
    One that is already at the path is replaced only by a complete new one.
    """
    write_to = destination(f)
    with DisableTorchFunction():
        data = container.pack(*tree_writer.encode(obj))
    write_to(lambda file: write_all(file, data))


def destination(f: File) -> Callable[[Write], None]:
    """Check `f`, and return the function that writes to it."""
    path = _path(f, "write")
    if path and not path.parent.is_dir():
        raise RuntimeError(f"save(): parent directory {path.parent} does not exist")
    return lambda write: write_atomically(path, write) if path else write(f)  # type: ignore[arg-type]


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
    tensor and its saved device's name. With `mmap`, cpu tensors from a path are read only as they are used.
    `encoding` is that of strings that Python 2 saved.

    Loading never runs code from the file, and imports nothing that it names. It rebuilds modules, optimizers,
    schedulers and the classes in `safe_globals`. `weights_only=False` adds plain data classes, and functions and
    classes that are held as values.
    """
    cannot_repeat("loads a file")
    encoding = codecs.lookup(encoding).name
    with opened(f, bool(mmap)) as source:
        return _read(source, map_location, weights_only is None or bool(weights_only), encoding)


@contextmanager
def opened(f: File, mapped: bool = False) -> Iterator[Source]:
    """`f`, for reading. What is wrong with it is reported under its name."""
    path = _path(f, "read")
    try:
        with path.open("rb") if path else nullcontext(f) as file:
            yield Source(file, mapped and bool(path))  # type: ignore[arg-type]
    except Unreadable as error:
        name: object = path if path else getattr(f, "name", "the file object")
        raise Unreadable(f"cannot load {name}: {error}") from error.__cause__


def _read(source: Source, map_location: MapLocation, weights_only: bool, encoding: str) -> Any:
    head = source.read(512)
    source.seek(0)
    if layout := torch_files.layout_of(head):
        return torch_files.load(layout, source, map_location, Values(encoding, weights_only))
    if not container.starts(head) and (mistake := mistakes.explain(head)):
        raise Unreadable(mistake)
    contents = container.Contents(source)
    if contents.tree is not None:
        return tree_reader.decode(contents.tree, contents.checked(), map_location, weights_only)
    entries = contents.entries
    if location.is_meta(map_location):
        return {name: creation.empty(each.shape, dtype=each.dtype, device="meta") for name, each in entries.items()}
    return {name: location.place(map_location, elements.tensor_of(contents.read(name)), "cpu") for name in entries}


def _path(f: File, method: str) -> Path | None:
    """`f` as a path, or None if it is an open file."""
    if isinstance(f, (str, os.PathLike)):
        return Path(f)
    if not hasattr(f, method):
        raise AttributeError(f"expected a path or a binary file with a {method}() method, got {type(f).__name__}")
    if isinstance(f, io.TextIOBase):
        raise TypeError(f"the file is open for text: open it with mode '{method[0]}b'")
    return None
