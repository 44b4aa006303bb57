"""A pool of GPU buffers. Creating a buffer and binding it costs far more than a small kernel."""

from __future__ import annotations

import gc
import heapq
import itertools
import math
import os
import re
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from gradpy.backends.gpu.runtime.records import Buffer
from gradpy.core.errors import OutOfMemoryError

if TYPE_CHECKING:
    from gradpy.backends.gpu.runtime.stream import Stream

_GRAIN = 256
_SPARE_BYTES = 64 << 20


def memory_limit() -> float:
    """The bytes that `GRADPY_MEMORY_LIMIT` allows on each adapter."""
    text = os.environ.get("GRADPY_MEMORY_LIMIT", "").strip()
    if not text:
        return math.inf
    if match := re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) *(?:([kmgt])(b|i|ib|)|b?)", text.lower()):
        unit = (1000 if match[3] == "b" else 1024) ** " kmgt".index(match[2] or " ")
        if (limit := int(float(match[1]) * unit)) >= _GRAIN:
            return limit
    raise RuntimeError(f"GRADPY_MEMORY_LIMIT={text!r} is not a size of {_GRAIN} bytes or more, such as 500MB or 2GiB")


@lru_cache(maxsize=4096)
def pooled_size(nbytes: int, largest: int) -> int:
    """The size of the buffer that a tensor gets. There are sixteen an octave."""
    grain, largest = max(_GRAIN, 1 << nbytes.bit_length() >> 5), largest // _GRAIN * _GRAIN
    if nbytes > largest:
        raise OutOfMemoryError(
            f"GPU out of memory. A tensor of {nbytes:,} bytes is past this adapter's limit of {largest:,} a tensor"
        )
    return min((nbytes + grain - 1) // grain * grain or _GRAIN, largest)


class PooledBuffer(Buffer):
    __slots__ = ("__weakref__", "give_back")
    give_back: Callable[[], None]  # runs no Python code and takes no lock, so it is safe between any two lines


class Allocator:
    """Launches run in order, so a buffer can be reused at once, even while queued work still reads it."""

    def __init__(self, stream: Stream, largest: int) -> None:
        self.limit = memory_limit()
        self._stream = stream
        self.largest = largest
        self._serials = itertools.count()
        self._returned: list[PooledBuffer] = []  # given back, and not yet sorted into `_free`
        # Heaps of serial numbers, by size. Taking the oldest first gives every training step the same buffers, and
        # so the same prepared launches.
        self._free: defaultdict[int, list[int]] = defaultdict(list)
        # All of them: the cycle collector would release the handle of a buffer that only a dead tensor holds.
        self._owned: dict[int, PooledBuffer] = {}
        self._resizing = threading.RLock()  # guards `reserved`, so that threads cannot pass the limit together
        self._taken = self.peak = self.reserved = 0
        self._newest: tuple[Callable[[], PooledBuffer | None], int] = (lambda: None), 0  # with the launches before it

    @property
    def allocated(self) -> int:
        self._sort_returned()
        return self._taken

    def take(self, nbytes: int) -> PooledBuffer:
        size = pooled_size(nbytes, self.largest)
        if self._returned:
            self._sort_returned()
        try:
            buffer = self._owned[heapq.heappop(self._free[size])]
        except IndexError:
            buffer = None  # created below, or an error there would be shown as caused by this one
        buffer = buffer or self._create(size)
        buffer.free = False
        self._taken += size
        if self._taken > self.peak:
            self.peak = self._taken
        return buffer

    def lend(self, size: int, busy: Collection[Buffer]) -> Buffer | None:
        """A buffer that stays in the pool, or None if there is no room for one. See `tape.py`.

        It is the newest, as `take` comes to that last.
        """
        self._sort_returned()
        with self._resizing:
            if unused := [serial for serial in self._free[size][:] if self._owned[serial] not in busy]:
                return self._owned[max(unused)]
            if (handle := self._handle(size)) is None:
                return None
            buffer = self._adopted(handle, size)
        buffer.free = True
        heapq.heappush(self._free[size], buffer.serial)
        return buffer

    def count_lent(self, nbytes: int) -> None:
        """Note that this much more was in use for a moment."""
        if self._returned:
            self._sort_returned()
        self.peak = max(self.peak, self._taken + nbytes)

    def empty(self) -> None:
        """Return the unused buffers to the driver."""
        with self._resizing:
            self._sort_returned()
            for heap in list(self._free.values()):
                with suppress(IndexError):  # one at a time, as other threads may be taking from it
                    while True:
                        self._release(self._owned.pop(heap.pop()))
            self._stream.forget_buffers()

    def _release(self, buffer: PooledBuffer) -> None:
        buffer.free = False
        self.reserved -= buffer.size
        del buffer.give_back  # a cycle, which would keep the handle

    def _sort_returned(self) -> None:
        returned = self._returned
        while returned:
            try:
                buffer = returned.pop()
            except IndexError:  # another thread was first
                return
            buffer.freed_in, buffer.free = self._stream.batch, True
            self._taken -= buffer.size
            heapq.heappush(self._free[buffer.size], buffer.serial)

    def _create(self, size: int) -> PooledBuffer:
        with self._resizing:
            # Past this, shapes keep changing, and old sizes will not return.
            if self.reserved > 3 * self.peak + _SPARE_BYTES or self._is_placeholder():
                self.empty()
            handle = self._handle(size) or self._handle_after_emptying(size)
            if handle is None:
                gc.collect()  # dead tensors may be waiting in a cycle, such as an earlier error's traceback
                handle = self._handle_after_emptying(size)
            if handle is None:
                capped = self.reserved + size > self.limit
                cause = f"GRADPY_MEMORY_LIMIT allows {self.limit:,}" if capped else "the driver has no more"
                raise OutOfMemoryError(
                    f"GPU out of memory. Tried to allocate {size:,} bytes with {self.allocated:,} in use, and {cause}"
                )
            buffer = self._adopted(handle, size)
            self._newest = weakref.ref(buffer), self._stream.launches
            return buffer

    def _is_placeholder(self) -> bool:
        """Whether the newest buffer is a large one that came back unused. Libraries so reserve room for a whole model,
        which PyTorch's pool would then divide. This one cannot, and would hold twice the model's size."""
        newest, launches = self._newest
        buffer = newest()
        return bool(buffer and buffer.free and buffer.size > _SPARE_BYTES and launches == self._stream.launches)

    def _adopted(self, handle: Any, size: int) -> PooledBuffer:
        buffer = PooledBuffer(handle, size, next(self._serials))
        buffer.give_back = partial(self._returned.append, buffer)
        self.reserved += size
        self._owned[buffer.serial] = buffer
        return buffer

    def _handle(self, size: int) -> Any:
        return self._stream.driver.create_buffer(size) if self.reserved + size <= self.limit else None

    def _handle_after_emptying(self, size: int) -> Any:
        self.empty()
        self._stream.wait()  # the driver frees a buffer only when no queued work uses it
        return self._handle(size)
