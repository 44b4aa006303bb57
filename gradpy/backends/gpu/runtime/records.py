"""The records that pass between planning, the stream and the driver."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field
from typing import Any, NamedTuple

# For each binding: which of the launch's buffers it shows, from which byte, and at most how many bytes.
Windows = tuple[tuple[int, int, int], ...]

TEXEL_FORMATS = {1: "r32uint", 2: "rg32uint", 4: "rgba32uint"}  # by the words in a texel
ROW_BYTES = 4096


@dataclass(eq=False, slots=True)
class Buffer:
    handle: Any
    size: int
    serial: int
    freed_in: int = -1  # the last of the stream's batches that may use its old contents
    free: bool = False  # whether it lies in the allocator's pool


@dataclass(frozen=True, eq=False, slots=True)
class Kernel:
    name: str
    source: str
    bindings: tuple[str, ...]  # the kind of each: "storage", "read-only-storage" or one of `TEXEL_FORMATS`
    immediate_bytes: int
    trusted: bool = False  # compiled without bounds checks or a bound on its loops


@dataclass(frozen=True, eq=False, slots=True)
class Bindings:
    """All of a bind group but its buffers. `bindings_of` makes equal ones one object, which is quick to hash."""

    kinds: tuple[str, ...]
    windows: Windows


bindings_of = functools.lru_cache(maxsize=2048)(Bindings)


class Staging(NamedTuple):
    """A part of one of a launch's buffers that the kernel reads from a texture. See `textures.py`."""

    slot: int
    start: int  # in bytes
    size: int
    words: int  # in a texel


@dataclass(eq=False, slots=True)
class Launch:
    """One dispatch: the only way that work reaches the GPU. It may be queued many times, and so never changes."""

    kernel: Kernel
    pipeline: Any
    bind_group: Any
    buffers: tuple[Buffer, ...]
    params: bytes
    groups: int
    work: int = 0
    copies: tuple[tuple[Buffer, Staging, Buffer], ...] = ()  # from a buffer into a texture, before it starts
    pipeline_at: Any = field(init=False)  # their addresses, at hand for `compute_passes.encode`
    bind_group_at: Any = field(init=False)

    def __post_init__(self) -> None:
        self.pipeline_at, self.bind_group_at = self.pipeline.address, self.bind_group.address

    def with_params(self, params: bytes) -> Launch:
        return Launch(
            self.kernel, self.pipeline, self.bind_group, self.buffers, params, self.groups, self.work, self.copies
        )
