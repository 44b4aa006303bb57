"""Writes PyTorch's zip and legacy layouts, a piece of a storage at a time."""

from __future__ import annotations

import json
import pickle
import struct
import sys
import zipfile
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np

from gradpy._tensor.dispatch import DisableTorchFunction
from gradpy.core.streams import write_all
from gradpy.serialization import elements
from gradpy.serialization.checkpoint import File, destination
from gradpy.serialization.classes import Forms
from gradpy.serialization.torch_files import FORMS, LEGACY_VERSION, MAGIC
from gradpy.serialization.torch_pickler import Stored, pickled

_ALIGNMENT = 64  # of each record, so that a mapped file's tensors can be used where they lie
_PIECE = 1 << 24  # bytes that are fetched from a GPU at once
_LARGE = 1 << 30  # from this size on, a record has 64-bit sizes


def save(
    obj: Any, f: File, pickle_module: Any = None, pickle_protocol: int = 2, _use_new_zipfile_serialization: bool = True
) -> None:
    """Write any value that can be pickled to a path or a binary file, in a form that PyTorch loads.

    A file that is already at the path is replaced only by a complete new one. `pickle_module` is not used, since
    `load` would not run the code that another pickler saves.
    """
    if pickle_protocol in (0, 1):
        raise ValueError(f"save(): pickle_protocol must be 2 or more, got {pickle_protocol}")
    write_to, write = destination(f), _write_zip if _use_new_zipfile_serialization else _write_legacy
    with DisableTorchFunction():
        contents = pickled(obj, pickle_protocol, legacy=not _use_new_zipfile_serialization)
        write_to(lambda file: write(_Sink(file), *contents))


class _Sink:
    """A file that takes every byte or raises. It cannot seek, so pipes and files are written alike."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._position, self.broken = file, 0, False

    def write(self, data: Any) -> int:
        if not self.broken:
            self.broken = True  # unless the next line returns
            write_all(self._file, data)
            self.broken = False
        self._position += len(data)
        return len(data)

    def tell(self) -> int:
        return self._position

    def flush(self) -> None:
        """Each write has."""


def _pieces(stored: Stored) -> Iterator[memoryview]:
    step = _PIECE // stored.tensor.dtype.itemsize
    for start in range(0, stored.length, step):
        yield elements.run_of(stored.tensor, start, min(step, stored.length - start)).view(np.uint8).data


def _write_zip(sink: _Sink, program: bytes, storages: list[Stored], forms: Forms) -> None:
    small = {
        "data.pkl": program,
        "byteorder": sys.byteorder.encode(),
        "version": b"3\n",
        FORMS: json.dumps(forms).encode(),
    }
    with zipfile.ZipFile(sink, "w") as archive:  # type: ignore[call-overload]

        def record(name: str, size: int, pieces: Iterable[Any]) -> None:
            member, large = zipfile.ZipInfo(f"archive/{name}"), size >= _LARGE
            # The header has 30 bytes, the name, 4 for the padding's own header, and 20 for 64-bit sizes.
            padding = -(sink.tell() + 30 + len(member.filename) + 4 + 20 * large) % _ALIGNMENT
            member.extra = struct.pack(f"<2sH{padding}x", b"FB", padding)
            try:
                with archive.open(member, "w", force_zip64=large) as file:
                    for piece in pieces:
                        file.write(piece)
            except BaseException:
                sink.broken = True  # or closing the archive would make a part of it look whole
                raise

        for name, data in small.items():
            record(name, len(data), [data])
        for each in storages:
            record(f"data/{each.key}", each.size, _pieces(each))


def _write_legacy(sink: _Sink, program: bytes, storages: list[Stored], forms: Forms) -> None:
    system = {"protocol_version": LEGACY_VERSION, "little_endian": sys.byteorder == "little", FORMS: forms}
    for each in MAGIC, LEGACY_VERSION, system:
        sink.write(pickle.dumps(each, 2))
    sink.write(program + pickle.dumps([stored.key for stored in storages], 2))
    for stored in storages:
        sink.write(struct.pack("<q", stored.count))
        for piece in _pieces(stored):
            sink.write(piece)
