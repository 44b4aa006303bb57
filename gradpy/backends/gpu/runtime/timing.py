"""The records by which a profiler asks for the time that a launch takes."""

from __future__ import annotations

from dataclasses import dataclass, fields

from gradpy.backends.gpu.runtime.records import Launch


@dataclass(eq=False, slots=True)
class Timing:
    """Nanoseconds on the clock of `time.perf_counter_ns`. A kernel's are known after `Stream.collect_timings`."""

    start: int
    duration: int = 0


class TimedLaunch(Launch):
    def __init__(self, launch: Launch, timing: Timing) -> None:
        super().__init__(*(getattr(launch, each.name) for each in fields(launch) if each.init))
        self.timing = timing
