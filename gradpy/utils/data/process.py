"""A worker in a process of its own: both ends of the pipe to it."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import pickle
import queue
import signal
import threading
import time
import traceback
import warnings
from collections.abc import Sequence
from multiprocessing.connection import wait
from multiprocessing.context import BaseContext
from multiprocessing.reduction import ForkingPickler
from typing import Any

from gradpy.accelerator import ForbiddenGpuError, forbid_gpu
from gradpy.utils.data.worker import Worker, WorkerLost

_NAME = "DataLoaderWorker"
_GRACE = 5.0  # seconds that a stopped worker gets to finish its batch, which may be writing a file


class NeedsGpu(Exception):
    """The worker's code tried to use the GPU."""


def starter(given: BaseContext | None) -> BaseContext:
    """The context that starts workers, which is never the fork server's.

    That server runs the script's top level with the GPU in reach, and its forks could not read the tensors made there.
    """
    default = multiprocessing.get_all_start_methods()[0]
    method = (given or multiprocessing).get_start_method(allow_none=True) or default
    if method == "forkserver":
        # As Python 3.14's default it is nobody's choice, and scripts that ran before it count on a fork.
        return multiprocessing.get_context("fork" if given is None and method == default else "spawn")
    return given or multiprocessing.get_context(method)


class _Parcel:
    """Takes a worker to its process. A fork inherits it. Otherwise it is pickled while the process starts, as locks
    and shared values demand, but sent later: `start` would hang on a large one if the process died early."""

    def __init__(self, worker: Worker | None) -> None:
        self.worker, self.packed = worker, b""

    def __reduce__(self) -> tuple[Any, ...]:
        self.packed = bytes(ForkingPickler.dumps(self.worker, pickle.HIGHEST_PROTOCOL))
        return _Parcel, (None,)


class ProcessWorker:
    """The main process's end. Answers come in the order of the questions."""

    def __init__(self, worker: Worker, context: Any, timeout: float) -> None:
        self._id, self._timeout, self._parent = worker.id, timeout, os.getpid()
        self._awaited = self._unwanted = 0
        self._parcel = _Parcel(worker)
        self._pipe, other_end = context.Pipe()
        name = f"{_NAME}-{worker.id}"
        self._process = context.Process(target=_serve, args=(self._parcel, other_end), name=name, daemon=True)
        with other_end, warnings.catch_warnings():
            # The threads that Python warns of are the GPU driver's, and a worker never calls it.
            warnings.filterwarnings("ignore", r".*multi-threaded, use of fork\(\)", DeprecationWarning)
            self._process.start()

    def ask(self, epoch: int, key: Any) -> None:
        if self._parcel.packed:  # only now, so that the workers start side by side
            self._send(self._parcel.packed)
            self._parcel.packed = b""
        self._send(pickle.dumps((epoch, key)))
        self._awaited += 1

    def answer(self) -> Any:
        while self._unwanted:
            self._receive()
            self._unwanted -= 1
        self._awaited -= 1
        value, trace = pickle.loads(self._receive())
        if trace is None:
            return value
        value.add_note(f"Caught {type(value).__name__} in DataLoader worker process {self._id}.\nOriginal {trace}")
        try:
            raise value
        finally:
            del value  # a cycle through this frame would keep the workers alive

    def forget(self) -> None:
        """Skip the answers to all questions so far."""
        self._awaited, self._unwanted = 0, self._unwanted + self._awaited

    def _send(self, message: bytes) -> None:
        with contextlib.suppress(OSError):  # a dead worker is reported when its answer is due
            self._pipe.send_bytes(message)

    def _receive(self) -> bytes:
        ready = wait([self._pipe, self._process.sentinel], self._timeout or None)
        if not ready:
            raise WorkerLost.timed_out(self._id, self._timeout)
        with contextlib.suppress(EOFError, OSError):
            if self._pipe.poll():
                return self._pipe.recv_bytes()
        self._process.join(_GRACE)
        code = self._process.exitcode or 0
        cause = f"signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exit code {code}"
        raise WorkerLost(
            f"DataLoader worker {self._id} (pid {self._process.pid}) exited unexpectedly with {cause}. "
            "It may have run out of memory or printed an error above; num_workers=0 gives a full traceback."
        )


def stop(workers: Sequence[object], patient: bool = True) -> None:
    """End the processes among `workers`. A fork of their parent leaves them alone."""
    ours = [x for x in workers if isinstance(x, ProcessWorker) and x._parent == os.getpid() and not x._pipe.closed]
    try:
        if patient:
            for each in ours:
                each._send(b"")
            deadline = time.monotonic() + _GRACE
            for each in ours:
                each._process.join(max(0, deadline - time.monotonic()))
    finally:
        for each in ours:
            each._process.kill()
            each._process.join()
            each._pipe.close()


def _serve(parcel: _Parcel, pipe: Any) -> None:
    """The worker's process. Threads move the messages, so that neither end ever waits for the other to read."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the main process, which then stops the workers
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a script's own handler may save a checkpoint
    _hide_gpus()
    forbid_gpu("A DataLoader worker cannot use the GPU.")
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    outbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    stopping = threading.Event()
    threading.Thread(target=_listen, args=(pipe, inbox, stopping), daemon=True).start()
    threading.Thread(target=_reply, args=(pipe, outbox), daemon=True).start()

    worker, packed = parcel.worker, b"" if parcel.worker else inbox.get()
    while not stopping.is_set() and (message := inbox.get()):
        try:
            if worker is None:
                worker, packed = pickle.loads(packed), b""
            worker.own_process()
            outbox.put(pickle.dumps((worker.fetch(*pickle.loads(message)), None), pickle.HIGHEST_PROTOCOL))
        except Exception as error:
            outbox.put(pickle.dumps(_portable(error)))


def _listen(pipe: Any, inbox: queue.SimpleQueue[bytes], stopping: threading.Event) -> None:
    parent: Any = multiprocessing.parent_process()
    with contextlib.suppress(EOFError, OSError):
        while parent.sentinel not in wait([pipe, parent.sentinel]):
            if not (message := pipe.recv_bytes()):
                stopping.set()
            inbox.put(message)
    os._exit(0)  # the main process has gone


def _reply(pipe: Any, outbox: queue.SimpleQueue[bytes]) -> None:
    with contextlib.suppress(OSError):
        while True:
            pipe.send_bytes(outbox.get())


def _portable(error: Exception) -> tuple[Any, str]:
    """What unpickles as the most of `error`, and its traceback."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, ForbiddenGpuError):
            return NeedsGpu(), ""
        cause = cause.__context__
    kind, original = type(error), "".join(traceback.format_exception(error)).rstrip()
    for form in error, _Bare(kind, error.args):
        with contextlib.suppress(Exception):
            if str(pickle.loads(pickle.dumps(form))) == str(error):
                return form, original
    return RuntimeError(f"{kind.__name__}: {error}"), original


class _Bare:
    """Unpickles as an exception with those `args`, whatever its `__init__` takes."""

    def __init__(self, kind: type[Exception], args: tuple[Any, ...]) -> None:
        self.arguments = kind, args

    def __reduce__(self) -> tuple[Any, ...]:
        return _bare, self.arguments


def _bare(kind: type[Exception], args: tuple[Any, ...]) -> Exception:
    return kind.__new__(kind, *args)


def _hide_gpus() -> None:
    os.environ["GRADPY_DEVICE"] = "cpu"


# A spawned worker runs the script's top level again before `_serve`. The tensors made there belong on cpu.
if multiprocessing.current_process().name.startswith(_NAME):
    _hide_gpus()
