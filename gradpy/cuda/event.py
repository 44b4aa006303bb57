"""Timing GPU work."""

from __future__ import annotations

import time

from gradpy import accelerator


class Event:
    """A moment in the GPU's work. Recording one waits for the work before it."""

    def __init__(self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False) -> None:
        self._time: float | None = None

    def record(self, stream: object = None) -> None:
        """Mark the moment at which all the work queued so far has finished."""
        accelerator.synchronize()
        self._time = time.perf_counter()

    def synchronize(self) -> None:
        """Return at once, as `record` has waited."""

    def query(self) -> bool:
        """Return True, as `record` has waited."""
        return True

    def elapsed_time(self, end_event: Event) -> float:
        """Return the milliseconds from this event to `end_event`."""
        if self._time is None or end_event._time is None:
            raise ValueError("Both events must be recorded before calculating elapsed time.")
        return 1000 * (end_event._time - self._time)
