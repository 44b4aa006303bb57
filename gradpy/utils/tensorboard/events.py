"""A folder's event file."""

from __future__ import annotations

import atexit
import os
import time
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.event_file_writer import EventFileWriter


class FileWriter:
    """Writes events from a thread, and what is left of them when the program ends.

    After `close`, in a forked process and as a copy, it starts a new file in the same folder.
    """

    def __init__(
        self, log_dir: str | os.PathLike[str], max_queue: int = 10, flush_secs: float = 120, filename_suffix: str = ""
    ) -> None:
        self._options = str(log_dir), max_queue, flush_secs, filename_suffix
        self._files: dict[int, Any] = {}  # by process, as a fork does not inherit the thread
        self.reopen()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_files": {}}

    @property
    def event_writer(self) -> Any:
        """TensorBoard's own writer."""
        self.reopen()
        return self._files[os.getpid()]

    def get_logdir(self) -> str:
        """Return the folder."""
        return self._options[0]

    def add_event(self, event: Any, step: Any = None, walltime: float | None = None) -> None:
        """Write an `Event` message."""
        event.wall_time = time.time() if walltime is None else walltime
        if step is not None:
            event.step = int(step)
        self.event_writer.add_event(event)

    def add_summary(self, summary: Any, global_step: Any = None, walltime: float | None = None) -> None:
        """Write a `Summary` message."""
        self.add_event(Event(summary=summary), global_step, walltime)

    def flush(self) -> None:
        """Wait until every event is in the file."""
        if file := self._files.get(os.getpid()):
            file.flush()

    def close(self) -> None:
        """Flush, and end the thread."""
        if file := self._files.pop(os.getpid(), None):
            atexit.unregister(self.close)
            file.flush()  # raises what the thread has met
            file.close()

    def reopen(self) -> None:
        """Start a file, unless one is open."""
        if os.getpid() not in self._files:
            self._files[os.getpid()] = EventFileWriter(*self._options)
            atexit.register(self.close)
