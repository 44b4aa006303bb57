"""`profile`: starts and stops recordings by a schedule, and presents what they found."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Self

from gradpy.profiler.activities import ProfilerActivity
from gradpy.profiler.averages import Averages
from gradpy.profiler.events import STEP, Event
from gradpy.profiler.recording import Recording, Wanted
from gradpy.profiler.schedules import ProfilerAction
from gradpy.profiler.traces import write_trace

__all__ = ["profile"]

_RECORDING = (ProfilerAction.RECORD, ProfilerAction.RECORD_AND_SAVE)


class profile:
    """Time every kernel that is launched in a `with` block, or between `start()` and `stop()`.

    With a `schedule`, call `step()` after each step of the loop. `on_trace_ready(profile)` is called at the end of
    each cycle, and the next cycle forgets its events unless `acc_events` is set.
    """

    _running: ClassVar[profile | None] = None

    def __init__(
        self,
        *,
        activities: Iterable[ProfilerActivity] | None = None,
        schedule: Callable[[int], ProfilerAction] | None = None,
        on_trace_ready: Callable[[profile], object] | None = None,
        record_shapes: bool = False,
        profile_memory: bool = False,
        with_stack: bool = False,
        with_flops: bool = False,
        with_modules: bool = False,  # in PyTorch, it affects only TorchScript
        experimental_config: object = None,
        execution_trace_observer: object = None,
        acc_events: bool = False,
    ) -> None:
        for name, value in {
            "with_flops": with_flops,
            "experimental_config": experimental_config,
            "execution_trace_observer": execution_trace_observer,
        }.items():
            if value:
                raise NotImplementedError(f"profile(): {name} is not supported")
        for name, value in ("schedule", schedule), ("on_trace_ready", on_trace_ready):
            if value is not None and not callable(value):
                raise TypeError(f"profile(): {name} must be callable, got {type(value).__name__}")
        self.activities = _checked(activities)
        self.schedule, self.on_trace_ready, self.acc_events = schedule, on_trace_ready, acc_events
        self.step_num = 0
        self.current_action = ProfilerAction.NONE
        ranges, kernels = (each in self.activities for each in (ProfilerActivity.CPU, ProfilerActivity.GPU))
        self._wanted = Wanted(ranges, kernels, record_shapes, profile_memory, with_stack)
        self._events: list[Event] | None = None
        self._metadata: dict[str, Any] = {}
        self._recording: Recording | None = None
        self._step: Event | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def start(self) -> None:
        """Begin profiling. Work that is already queued is not counted."""
        if profile._running:
            raise RuntimeError("A profiler is already running: stop it before starting another")
        self._events = self._events or []
        self._begin_step()
        profile._running = self

    def stop(self) -> None:
        """End profiling, and wait for the kernels that were recorded."""
        if profile._running is self:
            profile._running = None
            self.current_action = ProfilerAction.NONE
            self._end_cycle()

    def step(self) -> None:
        """Tell the schedule that one step of the loop has ended."""
        self.step_num += 1
        if profile._running is not self:
            return
        if self._recording:
            self._recording.close(self._step)
        if self.current_action is ProfilerAction.RECORD_AND_SAVE:
            self._end_cycle()
        if profile._running is self:  # `on_trace_ready` may have stopped it
            self._begin_step()

    def _begin_step(self) -> None:
        action = self.schedule(self.step_num) if self.schedule else ProfilerAction.RECORD
        if not isinstance(action, ProfilerAction):
            raise TypeError(f"a schedule must return a ProfilerAction, got {action!r}")
        self.current_action = action
        if action not in _RECORDING:
            self._end_cycle()
            return
        if not self._recording:
            self._events = list(self._events or ()) if self.acc_events else []
            self._recording = Recording(self._wanted, self._events)
        if self.schedule:
            self._step = self._recording.open(f"{STEP}#{self.step_num}")

    def _end_cycle(self) -> None:
        recording, self._recording = self._recording, None
        if recording:
            recording.finish()
            if self.on_trace_ready:
                self.on_trace_ready(self)

    # Results

    def events(self) -> list[Event]:
        """Return the kernels and ranges of the latest cycle, in the order in which the program reached them."""
        if self._events is None:
            raise AssertionError("The profiler has no results, as it has not been started")
        if self._recording:
            self._recording.collect()
        return list(self._events)

    def key_averages(self, group_by_input_shape: bool = False, group_by_stack_n: int = 0) -> Averages:
        """Return the events summed by name, and by their innermost `group_by_stack_n` lines of the program."""
        if group_by_input_shape:
            raise NotImplementedError("key_averages(): cannot group by input shape, as a launch carries no shapes")
        if group_by_stack_n and not self._wanted.stacks:
            raise ValueError("key_averages(): group_by_stack_n needs profile(with_stack=True)")
        return Averages(self.events(), group_by_stack_n, self._wanted.memory)

    def table(self, sort_by: str | None = "device_time_total", row_limit: int = 100, **options: Any) -> str:
        """Return `key_averages().table(...)`, with the most GPU time first."""
        return self.key_averages().table(sort_by, row_limit, **options)

    def __str__(self) -> str:
        return repr(self) if self._events is None else self.table()

    def add_metadata(self, key: str, value: str) -> None:
        """Add a string to the trace."""
        self._metadata[key] = value

    def add_metadata_json(self, key: str, value: str) -> None:
        """Add a value, given as JSON, to the trace."""
        self._metadata[key] = json.loads(value)

    def export_chrome_trace(self, path: str | os.PathLike[str]) -> None:
        """Write the events as JSON for Perfetto or chrome://tracing, compressed if `path` ends in `.gz`."""
        write_trace(path, self.events(), self._metadata)


def _checked(activities: Iterable[ProfilerActivity] | None) -> set[ProfilerActivity]:
    chosen = list(ProfilerActivity if activities is None else activities)
    for each in chosen:
        if not isinstance(each, ProfilerActivity):
            raise TypeError(f"profile(): activities must be members of ProfilerActivity, got {each!r}")
    if not chosen:
        raise AssertionError("profile(): activities is empty, so there is nothing to record")
    if ProfilerActivity.GPU not in chosen:
        warnings.warn(
            "ProfilerActivity.CPU times only record_function ranges, not ops. Add ProfilerActivity.CUDA for kernels.",
            stacklevel=3,
        )
    return set(chosen)
