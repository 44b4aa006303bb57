"""Whole reads and writes on any binary file object. An unbuffered one may move fewer bytes than it is asked to."""

from __future__ import annotations

import errno
import io
from typing import IO, Any


def write_all(file: IO[bytes], data: bytes) -> None:
    """Return only once the file has taken all of `data`."""
    left: Any = data
    while left:
        count: object = file.write(left)
        if count is None and isinstance(getattr(file, "file", file), io.RawIOBase):  # `tempfile` wraps its files
            raise BlockingIOError(errno.EAGAIN, f"the file is non-blocking, and has no room for {len(left):,} bytes")
        if type(count) is not int:  # a writer that does not count has taken everything
            break
        if count <= 0:
            raise OSError(f"the file took only {len(data) - len(left):,} of {len(data):,} bytes")
        left = memoryview(left)[count:]
    if hasattr(file, "flush"):  # or a full disk would show only when it is closed
        file.flush()


def read_all(file: IO[bytes], size: int | None = None) -> bytes:
    """The next `size` bytes, or without it the rest. Fewer only at the end of the file."""
    parts, count = [], 0
    while size is None or count < size:
        part = file.read() if size is None else file.read(size - count)
        if part is None:
            raise BlockingIOError(errno.EAGAIN, "the file is non-blocking, and the rest of it has not arrived")
        if not part:
            break
        parts.append(part)
        count += len(part)
    return b"".join(parts)
