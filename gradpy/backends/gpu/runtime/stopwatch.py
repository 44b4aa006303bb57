"""Times launches on the device's own clock, with a timestamp query at each end of a compute pass."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import wgpu
from wgpu.backends.wgpu_native._ffi import ffi, lib

from gradpy.backends.gpu.runtime.records import Launch
from gradpy.backends.gpu.runtime.textures import Textures
from gradpy.backends.gpu.runtime.timing import TimedLaunch, Timing

_QUERIES = 4096  # the most in one set
_BATCH_QUERIES = 512  # two for each launch of the longest batch
_STAMP_BYTES = 8
_NO_STAMP = lib.WGPU_QUERY_SET_INDEX_UNDEFINED


class Stopwatch:
    """The driver's helper while a profiler runs."""

    def __init__(self, device: Any, textures: Textures) -> None:
        if "timestamp-query" not in device.features:
            raise RuntimeError("Cannot time kernels: this adapter has no timestamp queries")
        self._device, self._textures = device, textures
        self._tick = lib.wgpuQueueGetTimestampPeriod(device.queue._internal)  # in nanoseconds
        self._queries = device.create_query_set(type="timestamp", count=_QUERIES)
        usage = wgpu.BufferUsage.QUERY_RESOLVE | wgpu.BufferUsage.COPY_SRC
        self._stamps = device.create_buffer(size=_QUERIES * _STAMP_BYTES, usage=usage)
        self._used = 0
        self._waiting: dict[Timing, tuple[int, int]] = {}  # each one's first stamp, and when it was submitted
        self._warm: set[Any] = set()

    @property
    def full(self) -> bool:
        return self._used > _QUERIES - _BATCH_QUERIES

    def encode(self, encoder: Any, launches: Sequence[Launch]) -> None:
        """Give each launch a pass of its own: Metal takes timestamps only at the ends of one."""
        timings: list[Timing] = []
        for launch in launches:
            if not isinstance(launch, TimedLaunch):  # a receipt, or from another thread as the profiler stopped
                self._textures.encode(encoder, launch.copies)
                _run_alone(encoder, ffi.NULL, launch, launch.groups)
                continue
            if launch.pipeline not in self._warm:
                # Mesa compiles a shader to machine code at its first dispatch, even one of no workgroups.
                _run_alone(encoder, ffi.NULL, launch, 0)
                self._warm.add(launch.pipeline)
            start = self._used + 2 * len(timings)
            end = start + 1
            if launch.copies:  # they are part of its cost, so an empty pass before them starts the clock
                writes = ffi.new("WGPUPassTimestampWrites *", [ffi.NULL, self._queries._internal, _NO_STAMP, start])
                _run_alone(encoder, ffi.new("WGPUComputePassDescriptor *", {"timestampWrites": writes}), launch, 0)
                self._textures.encode(encoder, launch.copies)
                start = _NO_STAMP
            writes = ffi.new("WGPUPassTimestampWrites *", [ffi.NULL, self._queries._internal, start, end])
            described = ffi.new("WGPUComputePassDescriptor *", {"timestampWrites": writes})
            _run_alone(encoder, described, launch, launch.groups)
            timings.append(launch.timing)
        now = time.perf_counter_ns()
        self._waiting.update({timing: (self._used + 2 * i, now) for i, timing in enumerate(timings)})
        self._used += 2 * len(timings)

    def collect(self) -> None:
        """Fill in the timings of the launches so far, which must have finished."""
        if not self._waiting:
            return
        # On Metal, stamps that are resolved in the submit that takes them are mostly zero.
        encoder = self._device.create_command_encoder()
        encoder.resolve_query_set(self._queries, 0, self._used, self._stamps, 0)
        self._device.queue.submit([encoder.finish()])
        ticks = np.frombuffer(self._device.queue.read_buffer(self._stamps, 0, self._used * _STAMP_BYTES), np.int64)
        stamps = ((ticks - ticks[0]) * self._tick).astype(np.int64).tolist()
        # The device's clock has its own zero. Take the earliest at which no kernel starts before its submit.
        shift = max(submitted - stamps[at] for at, submitted in self._waiting.values())
        for timing, (at, _) in self._waiting.items():
            timing.start, timing.duration = stamps[at] + shift, max(stamps[at + 1] - stamps[at], 0)
        self._waiting, self._warm, self._used = {}, set(), 0


def _run_alone(encoder: Any, descriptor: Any, launch: Launch, workgroups: int) -> None:
    compute = lib.wgpuCommandEncoderBeginComputePass(encoder, descriptor)
    lib.wgpuComputePassEncoderSetPipeline(compute, launch.pipeline._internal)
    lib.wgpuComputePassEncoderSetBindGroup(compute, 0, launch.bind_group._internal, 0, ffi.NULL)
    if launch.params:
        lib.wgpuComputePassEncoderSetImmediates(compute, 0, launch.params, len(launch.params))
    lib.wgpuComputePassEncoderDispatchWorkgroups(compute, workgroups, 1, 1)
    lib.wgpuComputePassEncoderEnd(compute)
    lib.wgpuComputePassEncoderRelease(compute)
