"""A file that is being loaded, none of whose claims are trusted."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from gradpy.core.streams import read_all


class Unreadable(Exception):
    """Why a file cannot be loaded."""


@contextmanager
def parsing() -> Iterator[None]:
    """Blames the file for whatever goes wrong in the block, unless the machine is at fault."""
    try:
        yield
    except (Unreadable, OSError, MemoryError):
        raise
    except Exception as error:
        raise Unreadable(f"it is truncated or corrupt ({type(error).__name__}: {error!s:.200})") from None


class Source(io.BufferedIOBase):
    """The rest of a binary file. No read sets aside more memory than there are bytes left, whatever it asks for."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file if hasattr(file, "seekable") and file.seekable() else io.BytesIO(read_all(file))
        self._start = self._file.tell()
        self._file.seek(0, io.SEEK_END)
        self.size = self._file.tell() - self._start
        self.seek(0)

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
