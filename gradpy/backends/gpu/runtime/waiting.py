"""Waits for the GPU.

The driver's own blocking wait wakes soonest and costs least, and submits are short enough to let Ctrl-C through.
Only Metal is polled, where that wait sleeps a millisecond at a time, and never returns from work that failed.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from wgpu.backends.wgpu_native._ffi import ffi, lib

_UNWATCHED = 3
_PATIENCE = 60  # seconds, for one polled submit. Other APIs report a GPU that has stopped as lost.
_SHORTEST_SLEEP, _LONGEST_SLEEP = 2e-5, 2e-3  # seconds
_QUICKEST_LAUNCH = 2e-6  # with its barrier. Polling any sooner would only cost time.


class Waiter:
    def __init__(self, device: Any, polls: bool) -> None:
        self._device, self._queue = device._internal, device.queue._internal
        self._polls = polls
        self._submitted = self._finished = 0  # the newest ticket, and the newest whose work is known to have ended
        self._earliest = 0.0  # when the last submit could end
        self._mapped: list[int] = []
        self._interrupts: list[BaseException] = []

        def on_mapped(status: int, *unused: Any) -> None:
            self._mapped.append(status)

        def on_finished(status: int, message: Any, ticket: Any, unused: Any) -> None:
            self._finished = max(self._finished, int(ffi.cast("uintptr_t", ticket)))

        self._callbacks: list[Any] = []  # which the requests do not keep alive
        self._map_request = self._request("BufferMap", on_mapped)
        self._finish_request = self._request("QueueWorkDone", on_finished)

    def _request(self, kind: str, function: Callable[..., None]) -> Any:
        # Ctrl-C may be raised inside a callback, where cffi would swallow it.
        callback = ffi.callback(f"WGPU{kind}Callback", function, onerror=lambda _, e, __: self._interrupts.append(e))
        self._callbacks.append(callback)
        fields = {"mode": lib.WGPUCallbackMode_AllowProcessEvents, "callback": callback}
        return ffi.new(f"WGPU{kind}CallbackInfo *", fields)[0]

    def watch(self, ticket: int, launches: int) -> None:
        """Call after each submit. While few are queued, waiting for one may as well wait for all, which costs less."""
        if not self._polls:
            return
        self._submitted, self._earliest = ticket, time.perf_counter() + _SHORTEST_SLEEP + launches * _QUICKEST_LAUNCH
        if ticket > self._finished + _UNWATCHED:
            self._finish_request.userdata1 = ffi.cast("void *", ticket)
            lib.wgpuQueueOnSubmittedWorkDone(self._queue, self._finish_request)
        self._raise_interrupt()

    def for_submit(self, ticket: int) -> bool:
        """Returns whether the work ended in time."""
        if self._polls:
            return self._finished >= ticket or self._until(lambda: self._finished >= min(ticket, self._submitted))
        lib.wgpuDevicePoll(self._device, True, ffi.new("WGPUSubmissionIndex *", ticket))
        return True

    def for_map(self, buffer: Any, size: int) -> bool:
        """Returns whether the start of the buffer can now be read. Either way, the caller unmaps it."""
        self._mapped.clear()
        lib.wgpuBufferMapAsync(buffer, lib.WGPUMapMode_Read, 0, size, self._map_request)
        if self._polls and (early := self._earliest - time.perf_counter()) > 0:
            time.sleep(early)
        return self._until(self._mapped.__len__) and self._mapped[-1] == lib.WGPUMapAsyncStatus_Success

    def _until(self, done: Callable[[], object]) -> bool:
        start = time.perf_counter()
        while True:
            if lib.wgpuDevicePoll(self._device, not self._polls, ffi.NULL):  # nothing is left in the queue
                self._finished = self._submitted
            self._raise_interrupt()
            if done():
                return True
            waited = time.perf_counter() - start
            if self._polls and waited > _PATIENCE:
                return False
            time.sleep(min(max(waited / 32, _SHORTEST_SLEEP), _LONGEST_SLEEP) * self._polls)

    def _raise_interrupt(self) -> None:
        if self._interrupts:
            raise self._interrupts.pop()
