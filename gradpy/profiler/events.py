"""One thing that a profile saw."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from gradpy.backends.gpu.runtime.timing import Timing
from gradpy.engine.anomaly import Caller

__all__ = ["STEP", "Event"]

STEP = "ProfilerStep"


@dataclass(eq=False, slots=True)
class Event:
    """A kernel's launch, or a named range on the host. Times are in microseconds."""

    name: str
    timing: Timing
    gpu: int | None  # None for a range
    thread: int
    stack: tuple[Caller, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)
    children: list[Event] = field(default_factory=list, repr=False)
    memory: int | None = None  # the bytes in GPU tensors at its start, with `profile_memory`
    device_memory_usage: int = 0  # their growth over a range, or between the event before a kernel and its launch

    @property
    def key(self) -> str:
        """The name of its row in a table."""
        return f"{STEP}*" if self.name.startswith(f"{STEP}#") else self.name

    @property
    def cpu_time_total(self) -> float:
        return self.timing.duration / 1000 if self.gpu is None else 0.0

    @property
    def self_cpu_time_total(self) -> float:
        return max(self.cpu_time_total - sum(each.cpu_time_total for each in self.children), 0.0)

    @property
    def device_time_total(self) -> float:
        return self.self_device_time_total + sum(each.device_time_total for each in self.children)

    @property
    def self_device_time_total(self) -> float:
        return 0.0 if self.gpu is None else self.timing.duration / 1000

    @property
    def self_device_memory_usage(self) -> int:
        return self.device_memory_usage - sum(each.device_memory_usage for each in self.children)
