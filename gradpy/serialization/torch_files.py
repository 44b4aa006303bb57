"""The three layouts that `torch.save` has had. Each is a pickle, and the bytes of the storages that it refers to.

The pickle is built twice. The first time its tensors are on meta, which checks the whole of it and finds the
storages, so that a bad file is refused before any tensor is allocated.
"""

from __future__ import annotations

import io
import tarfile
import zipfile
from collections.abc import Callable
from typing import Any

from gradpy._tensor import Tensor
from gradpy.serialization import elements
from gradpy.serialization.location import Place
from gradpy.serialization.source import Source, Unreadable, parsing
from gradpy.serialization.torch_values import Storage, Values, Window
from gradpy.serialization.unpickler import Program, scan

_MAGIC = 0x1950A86A20F9469CFC6C.to_bytes(10, "little")  # the number with which the legacy layout starts


class _File:
    """A subclass finds and checks the parts when it is made."""

    byte_order = "<"
    program: Program  # the pickle of the saved object

    def __init__(self, source: Source, values: Values) -> None:
        self.source, self.values = source, values
        self.starts: dict[str, int] = {}

    def build(self) -> Any:
        return self.values.build(self.program)

    def read(self, storage: Storage) -> bytes:
        if storage.size > self.values.storages[storage.key].size:
            raise ValueError(f"storage {storage.key} is given two sizes")
        self.source.seek(self.starts[storage.key])
        return self.source.read(storage.size)

    def _next(self) -> Any:
        return self.values.build(scan(self.source))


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
        self.program = scan(io.BytesIO(self._read("data.pkl")))
        self.build()
        for storage in values.memory:
            member = self.members.get(f"data/{storage.key}")
            if (held := member.file_size if member else 0) < storage.size:
                raise Unreadable(f"it is corrupt: storage {storage.key} has {held:,} of its {storage.size:,} bytes")

    def read(self, storage: Storage) -> bytes:
        data = self._read(f"data/{storage.key}", storage.size)
        if len(data) < storage.size:
            raise ValueError(f"storage {storage.key} ends early")
        return data

    def _read(self, name: str, size: int = -1) -> bytes:
        member = self.members[name]
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{name} is compressed in an unknown way")
        self.source.seek(member.header_offset)
        self.source.require(member.compress_size, name)
        if not member.CRC:  # PyTorch can be told to leave checksums out
            member.CRC = None  # type: ignore[assignment]
        with self.archive.open(member) as file:
            return file.read(size)


class _Legacy(_File):
    """Three pickles of preamble, the object, a pickled list of keys, and for each key a count and the elements."""

    def __init__(self, source: Source, values: Values) -> None:
        super().__init__(source, values)
        _, version, _ = self._next(), self._next(), self._next()
        if version != 1001:
            raise ValueError("its version is unknown")
        self.program = scan(source)
        self.build()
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
        self.build()

    def _windows(self) -> dict[int, Window]:
        windows = {}
        for _ in range(self._next()):
            key, device, kind = self._next()
            storage = self.values.storage(key, kind, self.source.integer(), device)
            self.starts[storage.key] = self.source.skip(storage.size, f"storage {key}")
            windows[key] = Window(storage)
        return windows | {key: Window(windows[root].storage, start) for key, root, start, _ in self._next()}

    def build(self) -> Any:
        tensors = {key: self.values.tensor(*view) for key, view in self.views.items()}
        return self.values.build(self.program, tensors.__getitem__)


Layout = Callable[[Source, Values], _File]


def layout_of(head: bytes) -> Layout | None:
    """The layout of a file that starts with `head`, if `torch.save` may have written it."""
    if head.startswith(b"PK\x03\x04"):
        return _Zip
    if head.startswith(b"\x80") and _MAGIC in head[:32]:
        return _Legacy
    return _Tar if head[257:263] in (b"ustar\0", b"ustar ") and head[8:9] != b"{" else None


def load(layout: Layout, source: Source, place: Place, encoding: str) -> Any:
    values = Values(encoding)
    with parsing():
        file = layout(source, values)
    end = source.tell()
    for storage in values.memory:
        values.memory[storage] = place(_vector(file, storage), storage.device)
    source.seek(end)  # legacy checkpoints may follow one another in a file
    with parsing():
        return file.build()


def _vector(file: _File, storage: Storage) -> Tensor:
    with parsing():
        return elements.tensor_of(elements.decode(file.read(storage), storage.dtype, file.byte_order))
