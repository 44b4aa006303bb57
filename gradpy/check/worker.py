"""The process that opens the GPU and runs tasks."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection

from gradpy.backends.gpu.runtime import adapters
from gradpy.backends.registry import gpu_backend
from gradpy.check.outcome import Outcome, Status
from gradpy.check.tasks import TASKS

Facts = dict[str, str]


def serve(pipe: Connection, log: str) -> None:
    """Send the adapter's facts, then answer each task's key with its outcome. Whatever raises gives an outcome too."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with open(log, "wb") as file:  # what a driver prints must not land in the report or the progress bar
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    pipe.send(_attempt(_open_adapter))
    while True:
        pipe.send(_attempt(TASKS[pipe.recv()].run))


def _attempt(action: Callable[[], Facts | Outcome]) -> Facts | Outcome:
    try:
        return action()
    except Exception as error:
        return Outcome(Status.RAISED, f"{type(error).__name__}: {error}")


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _open_adapter() -> Facts:
    limits, adapter = gpu_backend().limits, adapters.at(adapters.current_index())
    info = adapter.info
    return {
        "adapter": f"{info['device']} ({info['adapter_type']}, {info['vendor_id']:04x}:{info['device_id']:04x})",
        "driver": f"{info['vendor']} {info['description']}",
        "API": info["backend_type"],
        "limits": ", ".join(f"{name}={value}" for name, value in vars(limits).items()),
    }
