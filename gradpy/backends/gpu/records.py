"""The records that pass between planning, the stream and the driver."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

# For each binding: which of the launch's buffers it shows, from which byte, and at most how many bytes.
Windows = tuple[tuple[int, int, int], ...]


@dataclass(eq=False, slots=True)
class Buffer:
    handle: Any
    size: int
    serial: int
    freed_in: int = -1  # the stream's batch when the last tensor let go of it


@dataclass(frozen=True, eq=False, slots=True)
class Kernel:
    name: str
    source: str
    writable: tuple[bool, ...]  # for each binding
    immediate_bytes: int


class Launch(NamedTuple):
    """One dispatch: the only way that work reaches the GPU."""

    kernel: Kernel
    pipeline: Any
    buffers: tuple[Buffer, ...]
    windows: Windows
    params: bytes
    groups: int
