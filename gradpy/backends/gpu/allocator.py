"""A pool of GPU buffers. Creating a buffer and binding it costs far more than a small kernel."""

from __future__ import annotations

import heapq
import itertools
from collections import defaultdict
from typing import TYPE_CHECKING

from gradpy.backends.gpu.records import Buffer

if TYPE_CHECKING:
    from gradpy.backends.gpu.stream import Stream

_GRAIN = 256
_SPARE_BYTES = 64 << 20


class Allocator:
    """Launches run in order, so a buffer can be reused at once, even while queued work still reads it."""

    _heappush = staticmethod(heapq.heappush)  # tensors die at exit too, after this module's globals have gone

    def __init__(self, stream: Stream, largest: int) -> None:
        self._stream = stream
        self._largest = largest // _GRAIN * _GRAIN
        self._serials = itertools.count()
        # Heaps by size. Taking the oldest first gives every training step the same buffers, and so the
        # same cached bind groups.
        self._free: defaultdict[int, list[tuple[int, Buffer]]] = defaultdict(list)
        # The cycle collector would release the handle of a buffer that only a dead tensor holds.
        self._owned: set[Buffer] = set()
        self.allocated = self.peak = self.reserved = 0

    def take(self, nbytes: int) -> Buffer:
        grain = max(_GRAIN, 1 << nbytes.bit_length() >> 5)  # sixteen sizes an octave
        size = min((nbytes + grain - 1) // grain * grain or _GRAIN, self._largest)
        if nbytes > size:
            raise RuntimeError(
                f"Cannot allocate a tensor of {nbytes:,} bytes: this adapter's limit is {size:,} bytes a tensor"
            )
        try:
            buffer = heapq.heappop(self._free[size])[1]
        except IndexError:
            buffer = self._create(size)
        self.allocated += size
        self.peak = max(self.peak, self.allocated)
        return buffer

    def give_back(self, buffer: Buffer) -> None:
        """Runs from `__del__`, in any thread and between any two lines, so it must not take a lock."""
        buffer.freed_in = self._stream.batch
        self.allocated -= buffer.size
        self._heappush(self._free[buffer.size], (buffer.serial, buffer))

    def empty(self) -> None:
        """Return the unused buffers to the driver."""
        unused, self._free = self._free, defaultdict(list)
        self._owned -= {buffer for heap in list(unused.values()) for _, buffer in heap}
        self.reserved = self.allocated
        self._stream.forget_buffers()

    def _create(self, size: int) -> Buffer:
        if self.reserved > 3 * self.peak + _SPARE_BYTES:  # shapes keep changing: old sizes will not return
            self.empty()
        handle = self._stream.driver.create_buffer(size)
        if handle is None:
            self.empty()
            self._stream.wait()
            handle = self._stream.driver.create_buffer(size)
        if handle is None:
            raise RuntimeError(f"GPU out of memory: tried to allocate {size:,} bytes with {self.allocated:,} in use")
        self.reserved += size
        buffer = Buffer(handle, size, next(self._serials))
        self._owned.add(buffer)
        return buffer
