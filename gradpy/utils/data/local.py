"""A worker that takes its turns in the main process, where it may use the GPU."""

from __future__ import annotations

import contextvars
import functools
import random
import threading
import weakref
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from queue import SimpleQueue
from typing import Any

import numpy as np

from gradpy.engine.grad_mode import is_grad_enabled, set_grad_enabled
from gradpy.ops.generator import RandomState
from gradpy.utils.data.worker import Worker, WorkerLost, in_turn

Job = tuple[Callable[[], Any], Future[Any]]


class LocalWorker:
    """Gives what a process of its own would, if `worker` is a copy that nothing else uses."""

    def __init__(self, worker: Worker, timeout: float) -> None:
        self._worker, self._timeout = worker, timeout
        self._random = _random_state()
        self._tasks: deque[tuple[int, Any]] = deque()
        self._jobs: SimpleQueue[Job | None] = SimpleQueue()
        if timeout:  # only another thread can be given up on. Without one, a data set may be bound to this thread.
            threading.Thread(target=_serve, args=(self._jobs,), name=f"DataLoader-{worker.id}", daemon=True).start()
            weakref.finalize(self, self._jobs.put, None)

    def ask(self, epoch: int, key: Any) -> None:
        self._tasks.append((epoch, key))

    def answer(self) -> Any:
        fetch = functools.partial(self._worker.fetch, *self._tasks.popleft())
        outside, token = _random_state(), in_turn.set(self._worker.info)
        try:
            _set_random_state(*self._random)
            return self._in_time(fetch) if self._timeout else fetch()
        finally:
            self._random = _random_state()
            _set_random_state(*outside)
            in_turn.reset(token)

    def forget(self) -> None:
        self._tasks.clear()

    def _in_time(self, fetch: Callable[[], Any]) -> Any:
        outcome: Future[Any] = Future()
        run = functools.partial(contextvars.copy_context().run, _in_grad_mode, is_grad_enabled(), fetch)
        self._jobs.put((run, outcome))
        if not wait([outcome], self._timeout).done:
            raise WorkerLost.timed_out(self._worker.id, self._timeout)
        try:
            return outcome.result()
        finally:
            del outcome  # an error's traceback would make a cycle through this frame


def _in_grad_mode(enabled: bool, fetch: Callable[[], Any]) -> Any:
    with set_grad_enabled(enabled):
        return fetch()


def _serve(jobs: SimpleQueue[Job | None]) -> None:
    while job := jobs.get():
        try:
            job[1].set_result(job[0]())
        except BaseException as error:
            job[1].set_exception(error)
        del job  # it holds the batch


def _random_state() -> tuple[RandomState, Any, Any]:
    return RandomState(), random.getstate(), np.random.get_state()


def _set_random_state(ours: RandomState, pythons: Any, numpys: Any) -> None:
    ours.restore()
    random.setstate(pythons)
    np.random.set_state(numpys)
