"""The bytes of a checkpoint: a safetensors file whose metadata has a version, a tree and a checksum."""

from __future__ import annotations

import json
import zlib

import numpy as np
import safetensors
import safetensors.numpy

VERSION = 1

Entries = dict[str, np.ndarray]

# The element types that safetensors and NumPy have in common.
ELEMENT_TYPES = {
    "BOOL": "bool", "U8": "uint8", "U16": "uint16", "U32": "uint32", "U64": "uint64", "I8": "int8", "I16": "int16",
    "I32": "int32", "I64": "int64", "F16": "float16", "F32": "float32", "F64": "float64",
}  # fmt: skip


class Unreadable(Exception):
    """Why some bytes cannot be loaded."""


def pack(tree: str, entries: Entries) -> bytes:
    # safetensors copies an array's memory as it lies, whatever its strides.
    entries = {name: np.asarray(each, each.dtype.newbyteorder("<"), order="C") for name, each in entries.items()}
    metadata = {"gradpy.format": str(VERSION), "gradpy.tree": tree, "gradpy.checksum": _checksum(tree, entries)}
    return safetensors.numpy.save(entries, metadata)


def unpack(data: bytes) -> tuple[str | None, Entries]:
    """The tree and the entries. A file that another program wrote has no tree."""
    try:
        stored = dict(safetensors.deserialize(data))
    except safetensors.SafetensorError as error:
        if data.startswith((b"PK\x03\x04", b"\x80\x02\x8a")):
            raise Unreadable("it is in the format of torch.save, and gradpy reads only safetensors") from None
        raise Unreadable(f"it is truncated, corrupt or not a safetensors file ({error})") from None
    # The library gives metadata only for paths. It has just checked this header.
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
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


def _check_version(version: str) -> None:
    if not version.isdecimal() or not int(version):
        raise Unreadable(f"it is corrupt: its format version is {version!r}")
    if int(version) > VERSION:
        raise Unreadable(f"it has format version {version}, and this release reads up to {VERSION}. Upgrade gradpy.")


def _array(name: str, dtype: str, shape: list[int], data: bytearray) -> np.ndarray:
    if dtype not in ELEMENT_TYPES:
        raise Unreadable(f"{name!r} has elements of type {dtype}, which gradpy does not have")
    return np.frombuffer(data, np.dtype(ELEMENT_TYPES[dtype]).newbyteorder("<")).reshape(shape)


def _checksum(tree: str, entries: Entries) -> str:
    crc = zlib.crc32(tree.encode())
    for name, values in sorted(entries.items()):
        crc = zlib.crc32(",".join([name, values.dtype.name, *map(str, values.shape)]).encode(), crc)
        crc = zlib.crc32(values.reshape(-1).data, crc)
    return f"{crc:08x}"
