"""Writes events in Chrome's trace format, which Perfetto also reads."""

from __future__ import annotations

import gzip
import json
import os
import platform
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gradpy.profiler.events import Event

if TYPE_CHECKING:
    from gradpy.profiler.session import profile

__all__ = ["tensorboard_trace_handler", "write_trace"]

_HOST, _GPUS = 0, 1  # a viewer groups its tracks by process


def write_trace(path: str | os.PathLike[str], events: Sequence[Event], metadata: Mapping[str, Any]) -> None:
    data = json.dumps({**metadata, "displayTimeUnit": "ms", "traceEvents": list(_entries(events))}).encode()
    file = Path(path)
    file.write_bytes(gzip.compress(data) if file.suffix == ".gz" else data)


def _entries(events: Sequence[Event]) -> Iterator[dict[str, Any]]:
    for process, name in (_HOST, "Python"), (_GPUS, "GPU"):
        yield {"ph": "M", "name": "process_name", "pid": process, "tid": 0, "args": {"name": name}}
    for gpu in sorted({each.gpu for each in events if each.gpu is not None}):
        yield {"ph": "M", "name": "thread_name", "pid": _GPUS, "tid": gpu, "args": {"name": f"gpu:{gpu}"}}
    zero = min((each.timing.start for each in events), default=0)
    for event in events:
        start = (event.timing.start - zero) / 1000
        if event.gpu is None:
            track = {"cat": "user_annotation", "pid": _HOST, "tid": event.thread}
        else:
            track = {"cat": "kernel", "pid": _GPUS, "tid": event.gpu}
        args = event.details | ({"stack": [str(each) for each in event.stack]} if event.stack else {})
        yield {"ph": "X", "name": event.name, "ts": start, "dur": event.timing.duration / 1000, **track, "args": args}
        if event.memory is not None:
            yield {"ph": "C", "name": "GPU memory", "ts": start, "pid": _GPUS, "args": {"bytes": event.memory}}


def tensorboard_trace_handler(
    dir_name: str | os.PathLike[str], worker_name: str | None = None, use_gzip: bool = False
) -> Callable[[profile], None]:
    """Return an `on_trace_ready` that writes each cycle's Chrome trace to a new file in `dir_name`."""

    def write(prof: profile) -> None:
        Path(dir_name).mkdir(parents=True, exist_ok=True)
        worker = worker_name or f"{platform.node()}_{os.getpid()}"
        prof.export_chrome_trace(Path(dir_name, f"{worker}.{time.time_ns()}.pt.trace.json{'.gz' if use_gzip else ''}"))

    return write
