"""Gathers events while a profile records."""

from __future__ import annotations

import os
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar, NamedTuple

from gradpy.backends.gpu.runtime.records import Launch
from gradpy.backends.gpu.runtime.stream import Stream
from gradpy.backends.gpu.runtime.timing import Timing
from gradpy.backends.registry import open_gpus
from gradpy.engine.anomaly import callers
from gradpy.profiler.events import Event

__all__ = ["Recording", "Wanted", "record_function"]


class Wanted(NamedTuple):
    ranges: bool
    kernels: bool
    sizes: bool
    memory: bool
    stacks: bool


class Recording:
    """One unbroken stretch of recording, from its creation until `finish`."""

    current: ClassVar[Recording | None] = None

    def __init__(self, wanted: Wanted, events: list[Event]) -> None:
        self._wanted, self._events = wanted, events
        self._open: defaultdict[int, list[Event]] = defaultdict(list)  # each thread's ranges, outermost first
        self._gpus: dict[Stream, int] = {}
        self._memory = _memory_in_use()
        Recording.current = self
        Stream.observer = self._launched if wanted.kernels else None

    def open(self, name: str, args: str | None = None) -> Event | None:
        """Begin a range in this thread."""
        if not self._wanted.ranges:
            return None
        event = self._add(name, None)
        if args is not None:
            event.details["args"] = args
        self._open[event.thread].append(event)
        return event

    def close(self, event: Event | None) -> None:
        """End a range, unless `finish` has."""
        if event is None or event not in self._open[event.thread]:
            return
        self._open[event.thread].remove(event)
        event.timing.duration = time.perf_counter_ns() - event.timing.start
        if event.memory is not None:
            self._memory = _memory_in_use()
            event.device_memory_usage = self._memory - event.memory

    def collect(self) -> None:
        """Wait for the kernels so far, and fill in their times."""
        for stream in list(self._gpus):
            stream.collect_timings()

    def finish(self) -> None:
        _detach()
        for ranges in list(self._open.values()):
            for event in ranges[::-1]:
                self.close(event)
        self.collect()

    def _launched(self, stream: Stream, launch: Launch) -> Timing:
        if stream not in self._gpus:
            index = next((index for index, gpu in list(open_gpus.items()) if gpu.stream is stream), None)
            if index is None:  # the GPU is measuring itself as it opens, which is not the program's work
                return Timing(0)
            self._gpus[stream] = index
        before = self._memory
        event = self._add(launch.kernel.name, self._gpus[stream])
        event.device_memory_usage = self._memory - before
        event.details["workgroups"] = launch.groups
        if self._wanted.sizes:
            event.details["buffer bytes"] = [each.size for each in launch.buffers if each is not stream.fault]
        return event.timing

    def _add(self, name: str, gpu: int | None) -> Event:
        event = Event(name, Timing(time.perf_counter_ns()), gpu, threading.get_native_id())
        if self._wanted.stacks:
            event.stack = tuple(each for each in callers() if each.file != contextmanager.__code__.co_filename)
        if self._wanted.memory:
            event.memory = self._memory = _memory_in_use()
        if ranges := self._open[event.thread]:
            ranges[-1].children.append(event)
        self._events.append(event)
        return event


def _detach() -> None:
    Recording.current = Stream.observer = None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_detach)  # nobody would read a data worker's events


def _memory_in_use() -> int:
    return sum(gpu.allocator.allocated for gpu in list(open_gpus.values()))


@contextmanager
def record_function(name: str, args: str | None = None) -> Iterator[None]:
    """Name a `with` block or a decorated function. A profile shows its host time, and that of its kernels."""
    if not isinstance(name, str):
        raise TypeError(f"record_function(): name must be a string, got {type(name).__name__}")
    recording = Recording.current
    event = recording.open(name, args) if recording else None
    try:
        yield
    finally:
        if recording:
            recording.close(event)
