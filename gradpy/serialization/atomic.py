"""Replacing a file so that a crash or a full disk leaves the old one whole."""

from __future__ import annotations

import os
import secrets
import stat
from collections.abc import Callable
from pathlib import Path
from typing import IO

Write = Callable[[IO[bytes]], None]  # fills a file. It may be called again for another.


def write_atomically(path: Path, write: Write) -> None:
    if path.exists() and not path.is_file():  # a pipe or a device, which must stay what it is
        with path.open("wb") as file:
            write(file)
        return
    path = path.resolve()  # write through a link instead of replacing it
    # A rename would replace even a file that its owner has protected.
    if not os.access(path.parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise RuntimeError(f"Cannot write {path}: permission denied for it or its folder")
    # Not `tempfile`, whose files only their owner may read.
    temporary = path.with_name(f".gradpy-{secrets.token_hex(8)}.tmp")
    try:
        if not _write_then_name(temporary, path, write):
            with temporary.open("xb") as file:
                _fill(file, temporary, path, write)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def _write_then_name(temporary: Path, path: Path, write: Write) -> bool:
    """Write a file that has no name until it is whole, so that a killed process leaves nothing to fill the disk.

    False where that cannot be done: outside Linux, and on some file systems.
    """
    try:
        descriptor = os.open(path.parent, getattr(os, "O_TMPFILE") | os.O_WRONLY, 0o666)  # noqa: B009
    except (AttributeError, OSError):
        return False
    with open(descriptor, "wb") as file:
        _fill(file, descriptor, path, write)
        try:
            # Python follows the link only if it is also given a descriptor, which an absolute path ignores.
            os.link(f"/proc/self/fd/{descriptor}", temporary, src_dir_fd=descriptor)
        except OSError:
            return False
    return True


def _fill(file: IO[bytes], name: Path | int, replaced: Path, write: Write) -> None:
    if replaced.exists():
        os.chmod(name, stat.S_IMODE(replaced.stat().st_mode))
    write(file)
    file.flush()
    os.fsync(file.fileno())
