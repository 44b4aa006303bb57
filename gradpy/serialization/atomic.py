"""Replacing a file so that a crash or a full disk leaves the old one whole."""

from __future__ import annotations

import os
import secrets
import shutil
from pathlib import Path


def write_atomically(path: Path, data: bytes) -> None:
    if path.exists() and not path.is_file():  # a pipe or a device, which must stay what it is
        path.write_bytes(data)
        return
    path = path.resolve()  # write through a link instead of replacing it
    # A rename would replace even a file that its owner has protected.
    if not os.access(path.parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise RuntimeError(f"Cannot write {path}: permission denied for it or its folder")
    # Not `tempfile`, whose files only their owner may read.
    temporary = path.with_name(f".gradpy-{secrets.token_hex(8)}.tmp")
    try:
        with temporary.open("xb") as file:
            if path.exists():
                shutil.copymode(path, temporary)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
