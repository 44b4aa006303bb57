"""The stream: queues launches in program order, submits them in batches, and waits only for reads."""

from __future__ import annotations

import threading
import weakref
from collections import OrderedDict, deque
from collections.abc import Callable, Sequence
from operator import attrgetter
from struct import Struct
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from gradpy.backends.gpu.runtime import faults
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.records import Buffer, Launch
from gradpy.backends.gpu.runtime.timing import TimedLaunch, Timing

if TYPE_CHECKING:
    from gradpy.backends.gpu.runtime.driver import Driver
    from gradpy.backends.gpu.runtime.tape import Tape

# An idle GPU gets a small batch, so that it works while Python records. Each batch after it is twice as long.
# Hardware is done with light launches sooner than the host is with a submit, so it gets more of those at once.
_FIRST_BATCH, _LIGHT_BATCH = 8, 192
_LIGHT_WORK = 2**28
_MAX_IN_FLIGHT = 4
_UPLOAD_BYTES = 32 << 20  # wgpu holds a copy of each upload until the submit after it has finished
_IDLE_UPLOAD_BYTES = 2 << 20  # for an idle GPU, as while a model loads: the host then waits behind no kernel
_UPLOAD_OVERHEAD = 32 << 10  # what a small one holds
_MOST_RECENT = 8192  # launches that are kept ready
_IS_FREE = attrgetter("free")


class Stream:
    # Set while a profiler runs. It is the class's, so that it also reaches a GPU that is opened later.
    observer: ClassVar[Callable[[Stream, Launch], Timing] | None] = None

    def __init__(self, driver: Driver, limits: Limits) -> None:
        self.driver = driver
        self.batch = 0  # numbers the batch being filled
        self.launches = self._finished = 0
        self.fault = Buffer(driver.create_buffer(256), 256, -1)
        self.tapes: weakref.WeakKeyDictionary[object, Tape] = weakref.WeakKeyDictionary()  # by their owners
        self.recent: OrderedDict[tuple[object, ...], tuple[Launch, Struct]] = OrderedDict()  # by plan and buffers
        self._submit_work, self._light_work = limits.submit_work, 0 if limits.software else _LIGHT_WORK
        self._lock = threading.RLock()
        self._pending: list[Launch] = []
        self._work = self._uploaded = 0
        self._in_flight: deque[int] = deque()
        self._may_have_fault = False

    def push(self, launch: Launch) -> None:
        with self._lock:
            if self._work + launch.work > self._submit_work and self._pending:
                self._submit()
            if Stream.observer:
                launch = self._timed(launch, Stream.observer)
            self._pending.append(launch)
            self.launches += 1
            self._work = work = self._work + launch.work
            if launch.buffers[-1] is self.fault:
                self._may_have_fault = True
            batch = _FIRST_BATCH << len(self._in_flight) if work >= self._light_work else _LIGHT_BATCH
            if work >= self._submit_work or len(self._pending) >= batch:
                self._submit()

    def remember(self, key: tuple[object, ...], launch: Launch, scalars: Struct) -> None:
        """Keep a launch ready, with what packs the numbers that start its parameters."""
        with self._lock:
            self.recent[key] = launch, scalars
            if len(self.recent) > _MOST_RECENT:
                self.recent.popitem(last=False)

    def play(self, tape: Tape) -> bool:
        """Queue all of a tape's launches, with no other thread's between them, if its scratch buffers are free."""
        with self._lock:
            if not all(map(_IS_FREE, tape.scratch)):
                return False
            try:
                if Stream.observer or self._work + tape.work > self._submit_work:
                    for launch in tape.launches:
                        self.push(launch)
                    return True
                self._may_have_fault |= tape.checks_indices
                self._pending += tape.launches
                self.launches += len(tape.launches)
                self._work += tape.work
                if self._work >= self._light_work or len(self._pending) >= _LIGHT_BATCH:
                    self._submit()
                return True
            finally:
                for buffer in tape.scratch if self._pending else ():
                    buffer.freed_in = self.batch

    def write(self, buffer: Buffer, data: bytes | np.ndarray) -> None:
        """Fill a buffer that has just been allocated with bytes, a multiple of four of them."""
        with self._lock:
            if self._pending and buffer.freed_in == self.batch:
                self._submit()  # the write would overtake queued launches that use the buffer's old contents
            most = _IDLE_UPLOAD_BYTES if self.launches == self._finished else _UPLOAD_BYTES
            for start in range(0, len(data), most):
                part = data[start : start + most]
                self.driver.write(buffer, start, part)
                self._uploaded += len(part) + _UPLOAD_OVERHEAD
                if self._uploaded >= most:
                    self._submit()

    def read(self, buffer: Buffer, start: int, size: int) -> bytearray | np.ndarray:
        """Wait for all queued work and return bytes of a buffer. `start` and `size` are multiples of four."""
        with self._lock:
            if size <= self.driver.max_staged:
                return bytearray(self._fetch([(buffer, start, size)]))
            data = np.empty(size, np.uint8)
            for at in range(0, size, self.driver.max_staged):
                part = data[at : at + self.driver.max_staged]
                part[:] = np.frombuffer(self._fetch([(buffer, start + at, part.size)]), np.uint8, part.size)
        return data

    def synchronize(self) -> None:
        """Wait for all queued work, and raise if it met a bad index or did not run."""
        with self._lock:
            self._fetch([])

    def wait(self) -> None:
        with self._lock:
            self._submit()
            while self._in_flight:
                self.driver.wait(self._in_flight.popleft())

    def shut_out_other_threads(self) -> None:
        """Wait for the work that has been submitted. From now on, any other thread that uses the stream blocks."""
        self._lock.acquire()
        while self._in_flight:
            self.driver.wait(self._in_flight.popleft())

    def collect_timings(self) -> None:
        """Wait for all queued work, and fill in the timings that the observer gave for it."""
        with self._lock:
            self.wait()
            self.driver.staged(0)  # raises if some of it did not run
            self.driver.stopwatch.collect()

    def forget_buffers(self) -> None:
        """Drop the prepared launches and the cached bind groups, which keep their buffers alive."""
        with self._lock:
            self._submit()
            self.tapes.clear()
            self.recent.clear()
            self.driver.bind_group.cache_clear()
            self.driver.textures.clear()

    def _timed(self, launch: Launch, observer: Callable[[Stream, Launch], Timing]) -> TimedLaunch:
        if self.driver.stopwatch.full:
            self.collect_timings()
        if self._pending and type(self._pending[0]) is not TimedLaunch:
            self._submit()  # the driver knows a timed batch by its first launch
        return TimedLaunch(launch, observer(self, launch))

    def _fetch(self, copies: list[tuple[Buffer, int, int]]) -> bytes:
        if self._may_have_fault:
            copies.append((self.fault, 0, faults.RECORD.size))
        self._submit(copies)
        while len(self._in_flight) > 1:  # several short waits let Ctrl-C through
            self.driver.wait(self._in_flight.popleft())
        data = self.driver.staged(sum([size for _, _, size in copies]))
        self._in_flight.clear()
        self._finished = self.launches
        if self._may_have_fault:
            self._may_have_fault = False
            if error := faults.error(data[-faults.RECORD.size :]):
                self.driver.write(self.fault, 0, np.zeros(faults.RECORD.size, np.uint8))
                raise error
        return data

    def _submit(self, copies: Sequence[tuple[Buffer, int, int]] = ()) -> None:
        self._in_flight.append(self.driver.submit(self._pending, copies))
        self._work = self._uploaded = 0
        self.batch += 1
        if len(self._in_flight) > _MAX_IN_FLIGHT:
            self.driver.wait(self._in_flight.popleft())
