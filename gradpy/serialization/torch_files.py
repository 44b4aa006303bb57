"""The three layouts that `torch.save` has had. Each is a pickle, and the bytes of the storages that it refers to.

The pickle is built twice. The first time is a trial, with its tensors on meta. That checks the whole of it and finds
the storages, so that a bad file is refused before any tensor is allocated.
"""

from __future__ import annotations

import io
import json
import tarfile
import zipfile
from collections.abc import Callable
from typing import IO, Any

import numpy as np

from gradpy._tensor import Tensor
from gradpy.core.unpickler import Program, listed_name, scan
from gradpy.serialization import elements, location
from gradpy.serialization.location import MapLocation
from gradpy.serialization.objects import ObjectBuilder
from gradpy.serialization.source import Source, Unreadable, parsing, read_block
from gradpy.serialization.torch_values import Storage, Values, Window

MAGIC, LEGACY_VERSION = 0x1950A86A20F9469CFC6C, 1001  # the numbers with which the legacy layout starts
FORMS = "gradpy.json"  # the record that only gradpy writes and reads: see `classes.Forms`


class _File:
    """A subclass finds and checks the parts when it is made."""

    byte_order = "<"
    program: Program  # the pickle of the saved object

    def __init__(self, source: Source, values: Values) -> None:
        self.source, self.values = source, values
        self.starts: dict[str, int] = {}

    def build(self, trial: bool = False) -> Any:
        return self.values.build(self.program, trial=trial)

    def read(self, storage: Storage) -> np.ndarray:
        if storage.size > self.values.storages[storage.key].size:
            raise ValueError(f"storage {storage.key} is given two sizes")
        self.source.seek(self.starts[storage.key])
        return self.source.block(storage.size, f"storage {storage.key}")

    def _next(self) -> Any:
        return self.values.run(scan(self.source))


class _Zip(_File):
    """Since PyTorch 1.6: one folder with `data.pkl`, and a file in `data/` for each storage."""

    def __init__(self, source: Source, values: Values) -> None:
        super().__init__(source, values)
        if not zipfile.is_zipfile(source):
            raise Unreadable("it is truncated or corrupt: it starts as a zip archive, but the end of one is missing")
        self.archive = zipfile.ZipFile(source)
        members = self.archive.infolist()
        pickles = [each.filename for each in members if each.filename.endswith("/data.pkl")]
        if not pickles:
            names = ", ".join(each.filename for each in members[:3])
            raise Unreadable(f"it is a zip archive of {names:.200}, not a checkpoint. Unpack it, or use numpy.load.")
        folder = pickles[0].removesuffix("data.pkl")
        self.members = {each.filename.removeprefix(folder): each for each in members}
        if "constants.pkl" in self.members:
            raise Unreadable("it is a TorchScript program. Open it in PyTorch and save its state_dict() instead.")
        if "byteorder" in self.members:
            self.byte_order = {b"little": "<", b"big": ">"}[self._read("byteorder")]
        if FORMS in self.members:
            values.forms = json.loads(self._read(FORMS))
        self.program = scan(io.BytesIO(self._read("data.pkl")))
        self.build(trial=True)
        for storage in values.memory:
            member = self.members.get(f"data/{storage.key}")
            if (held := member.file_size if member else 0) < storage.size:
                raise Unreadable(f"it is corrupt: storage {storage.key} has {held:,} of its {storage.size:,} bytes")

    def read(self, storage: Storage) -> np.ndarray:
        name = f"data/{storage.key}"
        if not storage.size:
            return np.empty(0, np.uint8)
        with self._open(name) as file:
            if self.source.map is not None and self.members[name].compress_type == zipfile.ZIP_STORED:
                return self.source.block(storage.size, name)  # opening it has passed over its header
            return read_block(file, storage.size, name)

    def _read(self, name: str) -> bytes:
        with self._open(name) as file:
            return file.read()

    def _open(self, name: str) -> IO[bytes]:
        member = self.members[name]
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{name} is compressed in an unknown way")
        self.source.seek(member.header_offset)
        self.source.require(member.compress_size, name)
        if not member.CRC:  # PyTorch can be told to leave checksums out
            member.CRC = None  # type: ignore[assignment]
        return self.archive.open(member)


class _Legacy(_File):
    """Three pickles of preamble, the object, a pickled list of keys, and for each key a count and the elements."""

    def __init__(self, source: Source, values: Values) -> None:
        super().__init__(source, values)
        _, version, system = self._next(), self._next(), self._next()
        if version != LEGACY_VERSION:
            raise ValueError("its version is unknown")
        values.forms = system.get(FORMS)
        self.program = scan(source)
        self.build(trial=True)
        for key in self._next():
            storage = values.storages[key]
            if source.integer() != storage.count:
                raise ValueError(f"storage {key} is given two sizes")
            self.starts[key] = source.skip(storage.size, f"storage {key}")


class _Tar(_File):
    """PyTorch's first layout, in which torchvision's original weights are published."""

    def __init__(self, source: Source, values: Values) -> None:
        super().__init__(source, values)
        with tarfile.open(fileobj=source, mode="r:") as archive:
            parts = {each.name: each.offset_data for each in archive}
        if not parts.keys() >= {"storages", "tensors", "pickle"}:
            raise Unreadable("it is truncated, or a tar archive that is not a checkpoint. If so, unpack it.")
        source.seek(parts["storages"])
        windows = self._windows()
        source.seek(parts["tensors"])
        self.views: dict[str, tuple[Any, ...]] = {}
        for _ in range(self._next()):
            key, storage_key, _ = self._next()
            rank = source.integer() % 2**32  # the upper half is padding
            source.require(16 * rank, "a tensor's shape")
            shape, strides = ([source.integer() for _ in range(rank)] for _ in range(2))
            # There were no scalars yet: a tensor without dimensions was empty.
            self.views[str(key)] = windows[storage_key], source.integer(), shape or [0], strides or [1]
        source.seek(parts["pickle"])
        self.program = scan(source)
        self.build(trial=True)

    def _windows(self) -> dict[int, Window]:
        windows = {}
        for _ in range(self._next()):
            key, device, kind = self._next()
            storage = self.values.storage(key, kind, self.source.integer(), device)
            self.starts[storage.key] = self.source.skip(storage.size, f"storage {key}")
            windows[key] = Window(storage)
        return windows | {key: Window(windows[root].storage, start) for key, root, start, _ in self._next()}

    def build(self, trial: bool = False) -> Any:
        tensors = {key: self.values.tensor(*view) for key, view in self.views.items()}
        return self.values.build(self.program, tensors.__getitem__, trial)


Layout = Callable[[Source, Values], _File]


def layout_of(head: bytes) -> Layout | None:
    """The layout of a file that starts with `head`, if `torch.save` may have written it."""
    if head.startswith(b"PK\x03\x04"):
        return _Zip
    if head.startswith(b"\x80") and MAGIC.to_bytes(10, "little") in head[:32]:
        return _Legacy
    return _Tar if head[257:263] in (b"ustar\0", b"ustar ") and head[8:9] != b"{" else None


def load(layout: Layout, source: Source, map_location: MapLocation, values: Values) -> Any:
    with parsing():
        file = layout(source, values)
    end = source.tell()
    if not location.is_meta(map_location):
        for storage in values.memory:
            values.memory[storage] = location.place(map_location, _vector(file, storage), storage.device)
    source.seek(end)  # legacy checkpoints may follow one another in a file
    with parsing():
        return file.build()


def _vector(file: _File, storage: Storage) -> Tensor:
    with parsing():
        return elements.tensor_of(elements.decode(file.read(storage), storage.dtype, file.byte_order))


@parsing()
def unlisted_names(source: Source) -> list[str]:
    if not zipfile.is_zipfile(source):
        raise Unreadable("it is not in PyTorch's zip format")
    with zipfile.ZipFile(source) as archive:
        program = scan(archive.read(next(each for each in archive.namelist() if each.endswith("/data.pkl"))))
    builder = ObjectBuilder(True, {}, Values("utf-8", True).names)
    if any(name == "STACK_GLOBAL" for name, _ in program):
        raise Unreadable("its pickle_protocol is above 3, so its names are known only once it is loaded")
    found = {listed_name(*argument.split(" ", 1)) for name, argument in program if name == "GLOBAL"}
    return sorted(found - builder.names.keys() - builder.allowed.keys())
