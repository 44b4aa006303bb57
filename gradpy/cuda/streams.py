"""Streams. gradpy has one queue for each GPU and runs it in order, so every wait between streams already holds."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext

from gradpy import accelerator
from gradpy.core.devices import DeviceLike
from gradpy.cuda.event import Event


class Stream:
    """Another name for a GPU's one queue."""

    def __init__(self, device: DeviceLike | None = None, priority: int = 0) -> None:
        self._device = device

    def synchronize(self) -> None:
        """Wait for all queued work."""
        accelerator.synchronize(self._device)

    def wait_stream(self, stream: Stream) -> None:
        """Return at once, as work runs in the order that it was queued."""

    def wait_event(self, event: object) -> None:
        """Return at once, as work runs in the order that it was queued."""

    def record_event(self, event: Event | None = None) -> Event:
        """Record an event, by default a new one, and return it."""
        (event := event or Event()).record()
        return event

    def __enter__(self) -> Stream:
        return self

    def __exit__(self, *exception: object) -> None:
        pass


def current_stream(device: DeviceLike | None = None) -> Stream:
    """Return a GPU's one queue."""
    return Stream(device)


def stream(stream: Stream | None) -> AbstractContextManager[None]:
    """Return a `with` block that changes nothing."""
    return nullcontext()
