"""A file that is being loaded, none of whose claims are trusted."""

from __future__ import annotations

import io
import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from pickle import UnpicklingError
from typing import IO

import numpy as np

from gradpy.core.streams import read_all

CHUNK = 1 << 20  # bytes that are read at once, and so held twice


class Unreadable(RuntimeError, UnpicklingError):
    """Why a file cannot be loaded. PyTorch raises one base for damage, and the other for what is not allowed."""


@contextmanager
def parsing() -> Iterator[None]:
    """Blames the file for whatever goes wrong in the block, unless the machine is at fault."""
    try:
        yield
    except (Unreadable, OSError, MemoryError):
        raise
    except UnpicklingError as error:
        raise Unreadable(str(error)) from None
    except Exception as error:
        raise Unreadable(f"it is truncated or corrupt ({type(error).__name__}: {error!s:.200})") from None


def check_counts(*values: object) -> None:
    if not all(type(each) is int and 0 <= each < 2**63 for each in values):
        raise ValueError("a size, stride or offset is not a count")


class Source(io.BufferedIOBase):
    """The rest of a binary file. No read sets aside more memory than there are bytes left, whatever it asks for."""

    def __init__(self, file: IO[bytes], mapped: bool = False) -> None:
        self._file = file if hasattr(file, "seekable") and file.seekable() else io.BytesIO(read_all(file))
        self._start = self._file.tell()
        self._file.seek(0, io.SEEK_END)
        self.size = self._file.tell() - self._start
        self.seek(0)
        mapped = mapped and self._file is file and self.size > 0
        self.map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY) if mapped else None

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (self.size if whence == io.SEEK_END else self._position if whence == io.SEEK_CUR else 0)
        self._position: int = min(max(position, 0), self.size)
        self._file.seek(self._start + self._position)
        return self._position

    def tell(self) -> int:
        return self._position

    def read(self, size: int | None = -1) -> bytes:
        left = self.size - self._position
        wanted = left if size is None or size < 0 else min(size, left)
        data = read_all(self._file, wanted)
        self._position += len(data)
        return data

    def block(self, size: int, what: str) -> np.ndarray:
        """The next `size` bytes, writable. They are the file's own pages if it is mapped and they are aligned."""
        self.require(size, what)
        if self.map is not None and self._position % 8 == 0:
            return np.frombuffer(self.map, np.uint8, size, self.skip(size, what))
        return read_block(self, size, what)

    def require(self, size: int, what: str) -> None:
        """Check that `size` more bytes follow."""
        left = self.size - self._position
        if not 0 <= size <= left:
            raise Unreadable(f"it is truncated or corrupt: {what} should have {size:,} bytes, but {left:,} are left")

    def skip(self, size: int, what: str) -> int:
        """Pass over `size` bytes, and return where they start."""
        self.require(size, what)
        return self.seek(size, io.SEEK_CUR) - size

    def integer(self, size: int = 8) -> int:
        self.require(size, "a number")
        return int.from_bytes(self.read(size), "little")


def read_block(file: IO[bytes] | Source, size: int, what: str) -> np.ndarray:
    block = np.empty(size, np.uint8)
    for start in range(0, size, CHUNK):
        part = block[start : start + CHUNK]
        if len(data := file.read(len(part))) < len(part):
            raise Unreadable(f"it is truncated or corrupt: {what} ends early")
        part[:] = np.frombuffer(data, np.uint8)
    return block
