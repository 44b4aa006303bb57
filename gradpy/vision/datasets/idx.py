"""Finds and reads IDX files, the format of MNIST: a header of sizes, then one byte for each value."""

from __future__ import annotations

import gzip
import io
import math
import struct
import zlib
from pathlib import Path

import numpy as np

from gradpy.vision.datasets.files import BadFileError, is_gzip

_UNSIGNED_BYTES = b"\0\0\x08"
_CONTENTS = {1: "labels", 3: "images"}  # by number of dimensions
_BEST_COMPRESSION = 1032  # the most that deflate can shrink anything
_CHUNK = 1 << 20


def find(folder: Path, name: str) -> Path | None:
    """The file that was published as `name`, under any name that unpacking may have given it."""
    plain = name.removesuffix(".gz")
    spellings = [stem + suffix for suffix in ("", ".gz") for stem in (plain, plain.replace("-idx", ".idx"))]
    places = [folder, *(folder / each for each in spellings)]  # some tools unpack into a folder of the same name
    return next((place / each for place in places for each in spellings if (place / each).is_file()), None)


def read(path: Path, rank: int) -> np.ndarray:
    """The uint8 array of `rank` dimensions in a file, which is gzipped or not whatever its name says."""
    with path.open("rb") as file:
        size = path.stat().st_size
        if not is_gzip(path):
            return _parse(path, file, rank, size)
        try:
            with gzip.open(file) as unpacked:
                return _parse(path, unpacked, rank, size * _BEST_COMPRESSION)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise BadFileError(path, f"is a truncated or corrupt gzip file ({error})") from None


def _parse(path: Path, stream: io.BufferedIOBase, rank: int, capacity: int) -> np.ndarray:
    header = stream.read(4 + 4 * rank)
    if len(header) >= 4 and (not header.startswith(_UNSIGNED_BYTES) or header[3] not in _CONTENTS):
        raise BadFileError(path, f"is not an IDX file of {_CONTENTS[rank]}: it starts with {header!r}")
    if len(header) >= 4 and header[3] != rank:
        raise BadFileError(path, f"holds {_CONTENTS[header[3]]}, not {_CONTENTS[rank]}")
    if len(header) < 4 + 4 * rank:
        raise BadFileError(path, f"is truncated: it ends after {len(header)} bytes, inside its header")

    shape = struct.unpack(f">{rank}I", header[4:])
    claimed = math.prod(shape)
    if not claimed:
        raise BadFileError(path, f"holds no {_CONTENTS[rank]}: its header gives shape {list(shape)}")
    values = bytearray()  # grows with what is really there, never by the header's word
    while len(values) <= claimed <= capacity and (chunk := stream.read(_CHUNK)):
        values += chunk
    if len(values) != claimed:
        state, amount = ("truncated", "fewer") if len(values) < claimed else ("too long", "more")
        raise BadFileError(
            path, f"is {state}: its header gives shape {list(shape)}, or {claimed:,} bytes, but it holds {amount}"
        )
    return np.frombuffer(values, np.uint8).reshape(shape)
