"""The bytes of a checkpoint: a safetensors file whose metadata has a version, a tree and a checksum."""

from __future__ import annotations

import json
import math
import zlib
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from gradpy.core import dtypes
from gradpy.serialization import elements
from gradpy.serialization.source import Source, Unreadable, check_counts, parsing

VERSION = 2  # the newest that this release reads
_LONGEST_HEADER = 100_000_000  # the limit of safetensors

Entries = dict[str, np.ndarray]


class Entry(NamedTuple):
    dtype: dtypes.dtype
    shape: tuple[int, ...]
    start: int  # in bytes, from the end of the header
    size: int


def pack(tree: str, entries: Entries, version: int = 1) -> bytes:
    # safetensors copies an array's memory as it lies, whatever its strides.
    entries = {name: np.asarray(each, each.dtype.name, order="C") for name, each in entries.items()}
    metadata = {"gradpy.format": str(version), "gradpy.tree": tree, "gradpy.checksum": _checksum(tree, entries)}
    return safetensors.numpy.save(entries, metadata)


def starts(head: bytes) -> bool:
    """Whether `head` looks like the start of a safetensors file: a length, then JSON."""
    return head[4:9] == b"\0\0\0\0{"


class Contents:
    """A file whose header has been checked against its size. One that another program wrote has no `tree`."""

    @parsing()
    def __init__(self, source: Source) -> None:
        self._source = source
        header = _header(source)
        self._start = source.tell()
        self._metadata = header.pop("__metadata__", None) or {}
        self.tree: str | None = None
        if any(key.startswith("gradpy.") for key in self._metadata):
            _check_version(self._metadata.get("gradpy.format", ""))
            self.tree = self._metadata.get("gradpy.tree", "")
        self.entries = {name: _entry(name, **fields) for name, fields in header.items()}
        spans = sorted((each.start, each.start + each.size) for each in self.entries.values())
        if [0, *(end for _, end in spans)] != [*(start for start, _ in spans), source.size - self._start]:
            raise ValueError("its tensors do not fill it exactly")

    @parsing()
    def read(self, name: str) -> np.ndarray:
        entry = self.entries[name]
        self._source.seek(self._start + entry.start)
        return elements.decode(self._source.block(entry.size, repr(name)), entry.dtype).reshape(entry.shape)

    @parsing()
    def checked(self) -> Entries:
        """All the entries of a checkpoint."""
        entries = {name: self.read(name) for name in self.entries}
        if self._metadata.get("gradpy.checksum") != _checksum(self.tree or "", entries):
            raise Unreadable("it is corrupt: its contents do not match its checksum")
        return entries


def _header(source: Source) -> dict[str, Any]:
    """The header, checked against the file's size so that an incomplete download is refused without being read."""
    length = source.integer()
    if length > _LONGEST_HEADER:
        raise Unreadable("it is truncated, corrupt, or neither a safetensors file nor one from torch.save")
    source.require(length, "its header")
    header = json.loads(source.read(length))
    ends = [entry["data_offsets"][1] for name, entry in header.items() if name != "__metadata__"]
    source.require(max(ends, default=0), "its tensors")
    return header


def _check_version(version: str) -> None:
    if not version.isdecimal() or not int(version):
        raise Unreadable(f"it is corrupt: its format version is {version!r}")
    if int(version) > VERSION:
        raise Unreadable(f"it has format version {version}, and this release reads up to {VERSION}. Upgrade gradpy.")


def _entry(name: str, dtype: str, shape: list[int], data_offsets: list[int]) -> Entry:
    if dtype not in elements.IN_SAFETENSORS:
        raise Unreadable(f"{name!r} has elements of type {dtype}, which gradpy does not have")
    kind, (start, end) = elements.IN_SAFETENSORS[dtype], data_offsets
    check_counts(start, end, *shape)
    if math.prod(shape) * kind.itemsize != end - start:
        raise ValueError(f"{name!r} has a shape that does not match its size")
    return Entry(kind, tuple(shape), start, end - start)


def _checksum(tree: str, entries: Entries) -> str:
    crc = zlib.crc32(tree.encode())
    for name, values in sorted(entries.items()):
        crc = zlib.crc32(",".join([name, values.dtype.name, *map(str, values.shape)]).encode(), crc)
        crc = zlib.crc32(values.reshape(-1).view(np.uint8).data, crc)
    return f"{crc:08x}"
