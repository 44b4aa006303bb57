"""Runs tasks in a worker process, and replaces it when it crashes or hangs. This process never opens the GPU."""

from __future__ import annotations

import multiprocessing
import time
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from gradpy.check.outcome import Outcome, Status
from gradpy.check.worker import Facts, serve

OUT_OF_TIME = Outcome(Status.NOT_RUN, "out of time")
_STARTING = 40  # seconds to import gradpy and open the adapter
_DYING = 2  # seconds that a worker gets to end; one that is stuck in the kernel may never do so
_LAST_WORDS = 300  # characters


class Supervisor:
    """No task may take more than `patience` seconds, or go on after `deadline` on the monotonic clock."""

    def __init__(self, deadline: float, patience: float, log: Path) -> None:
        self.facts: Facts = {}
        self._deadline, self._patience, self._log = deadline, patience, log
        self._worker: BaseProcess | None = None

    def start(self) -> Outcome | None:
        """Start a worker. Returns what went wrong, if it could not open the adapter."""
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._log.write_bytes(b"")
        worker = context.Process(target=serve, args=(theirs, str(self._log)), daemon=True)
        worker.start()
        self._worker = worker
        theirs.close()  # or the worker's death would not close the pipe
        answer = self._ask(None, _STARTING)
        if isinstance(answer, Outcome):
            self.stop()
            return answer._replace(detail=f"opening the adapter: {answer.detail}")
        self.facts = answer
        return None

    def run(self, key: str) -> Outcome:
        if time.monotonic() >= self._deadline:
            return OUT_OF_TIME
        if not self._worker and (trouble := self.start()):
            return Outcome(Status.NOT_RUN, trouble.detail)  # the fault is with the task that ended the last worker
        outcome: Outcome = self._ask(key, self._patience)
        if outcome.status not in (Status.PASSED, Status.WRONG, Status.SKIPPED):
            self.stop()  # also after an exception, which may mean a lost device
        return outcome

    def stop(self) -> None:
        if self._worker:
            self._worker.kill()
            self._worker.join(_DYING)
            self._pipe.close()
            self._worker = None

    def _ask(self, key: str | None, patience: float) -> Any:
        left, logged = self._deadline - time.monotonic(), self._log.stat().st_size
        try:
            if key:
                self._pipe.send(key)
            if self._pipe.poll(max(0, min(left, patience))):
                return self._pipe.recv()
        except (EOFError, OSError):
            assert self._worker
            self._worker.join(_DYING)
            said = self._log.read_bytes()[logged:].decode(errors="replace")
            return Outcome(Status.CRASHED, f"exit code {self._worker.exitcode}. {said[:_LAST_WORDS]}")
        return OUT_OF_TIME if left < patience else Outcome(Status.HUNG, f"no answer in {patience:.0f} s")
