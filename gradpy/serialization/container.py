"""The bytes of a checkpoint: a safetensors file whose metadata has a version, a tree and a checksum."""

from __future__ import annotations

import json
import zlib
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from gradpy.serialization import elements
from gradpy.serialization.source import Source, Unreadable, parsing

VERSION = 2  # the newest that this release reads
_LONGEST_HEADER = 100_000_000  # the limit of safetensors

Entries = dict[str, np.ndarray]


def pack(tree: str, entries: Entries, version: int = 1) -> bytes:
    # safetensors copies an array's memory as it lies, whatever its strides.
    entries = {name: np.asarray(each, each.dtype.name, order="C") for name, each in entries.items()}
    metadata = {"gradpy.format": str(version), "gradpy.tree": tree, "gradpy.checksum": _checksum(tree, entries)}
    return safetensors.numpy.save(entries, metadata)


def starts(head: bytes) -> bool:
    """Whether `head` looks like the start of a safetensors file: a length, then JSON."""
    return head[4:9] == b"\0\0\0\0{"


@parsing()
def unpack(source: Source) -> tuple[str | None, Entries]:
    """The tree and the entries. A file that another program wrote has no tree."""
    header = _header(source)
    source.seek(0)
    stored = dict(safetensors.deserialize(source.read()))
    metadata = header.pop("__metadata__", None) or {}
    ours = any(key.startswith("gradpy.") for key in metadata)
    if ours:
        _check_version(metadata.get("gradpy.format", ""))
    entries = {name: _array(name, **stored[name]) for name in header}
    if not ours:
        return None, entries
    tree = metadata.get("gradpy.tree", "")
    if metadata.get("gradpy.checksum") != _checksum(tree, entries):
        raise Unreadable("it is corrupt: its contents do not match its checksum")
    return tree, entries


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


def _array(name: str, dtype: str, shape: list[int], data: bytearray) -> np.ndarray:
    if dtype not in elements.IN_SAFETENSORS:
        raise Unreadable(f"{name!r} has elements of type {dtype}, which gradpy does not have")
    return elements.decode(data, elements.IN_SAFETENSORS[dtype]).reshape(shape)


def _checksum(tree: str, entries: Entries) -> str:
    crc = zlib.crc32(tree.encode())
    for name, values in sorted(entries.items()):
        crc = zlib.crc32(",".join([name, values.dtype.name, *map(str, values.shape)]).encode(), crc)
        crc = zlib.crc32(values.reshape(-1).view(np.uint8).data, crc)
    return f"{crc:08x}"
