"""Deals an epoch's batches to the workers in turn, and hands them on in order."""

from __future__ import annotations

import gc
import types
import weakref
from collections import deque
from collections.abc import Iterator
from typing import Any

from gradpy._tensor import Tensor
from gradpy.utils.data.forking import Forker
from gradpy.utils.data.local import LocalWorker
from gradpy.utils.data.process import NeedsGpu, ProcessWorker, stop
from gradpy.utils.data.worker import Worker, WorkerLost

_OUTSIDE = (type, types.ModuleType, types.FrameType)  # these lead to the whole program


def holds_gpu_tensor(root: object) -> bool:
    """Whether a GPU tensor is among the attributes, items and closures of `root`, at any depth."""
    seen: set[int] = set()
    waiting = [root]
    while waiting:
        each = waiting.pop()
        if id(each) in seen or issubclass(type(each), _OUTSIDE):
            continue
        seen.add(id(each))
        if issubclass(type(each), Tensor):
            if each.is_cuda:  # type: ignore[attr-defined]
                return True
        elif type(each) is types.FunctionType:
            waiting += *(each.__closure__ or ()), *(each.__defaults__ or ())
        else:
            waiting += filter(gc.is_tracked, gc.get_referents(each))  # drops numbers, strings and tuples of them
    return False


def _on_cpu(key: Any) -> Any:
    """A sampler's indices, as a worker can read them."""
    if type(key) is list:
        return [_on_cpu(each) for each in key]
    return key.cpu() if isinstance(key, Tensor) else key


def _end(workers: list[LocalWorker | ProcessWorker]) -> None:
    try:
        stop(workers)
    finally:
        workers.clear()  # or an iterator that has ended would keep the local workers' copies


class Pool:
    """An iterator over one epoch at a time. Its processes end with it, or with the epoch unless it is `persistent`.

    Workers that need the GPU run in the main process instead: all of them from the start if `local`.
    """

    def __init__(
        self, workers: list[Worker], context: Any, timeout: float, prefetch: int, persistent: bool, local: bool
    ) -> None:
        self._plans, self._prefetch, self._persistent, self._timeout = workers, prefetch, persistent, timeout
        self._workers: list[LocalWorker | ProcessWorker] = []
        self._stop = weakref.finalize(self, _end, self._workers)
        self._epoch = 0
        self._keys: Iterator[Any] = iter(())
        self._due: deque[tuple[int, Any]] = deque()  # the worker and the key of each batch asked for
        self._given: list[int] = []  # how many batches each worker has given in this epoch
        forker = Forker()
        try:
            for each in workers:
                started = LocalWorker(forker.fork(each), timeout) if local else ProcessWorker(each, context, timeout)
                self._workers.append(started)
        except BaseException:
            self._abort()
            raise

    @property
    def alive(self) -> bool:
        return self._stop.alive

    def begin(self, keys: Iterator[Any]) -> None:
        """Start an epoch, dropping what is left of the last."""
        self._epoch += 1
        self._keys, self._given = keys, [0] * len(self._workers)
        self._due.clear()
        for each in self._workers:
            each.forget()
        for turn in range(self._prefetch * len(self._workers)):
            self._ask(turn % len(self._workers))

    def __iter__(self) -> Pool:
        return self

    def __next__(self) -> Any:
        while self._due:
            number, key = self._due.popleft()
            try:
                batch = self._answer(number, key)
            except StopIteration:  # this worker's stream has ended, so it is asked no more
                continue
            except WorkerLost as error:
                self._abort()
                raise RuntimeError(*error.args) from None
            except Exception:  # a bad sample: the caller may go on to the next batch
                self._ask(number)
                raise
            except BaseException:  # Ctrl-C, perhaps in the middle of a message
                self._abort()
                raise
            self._ask(number)
            return batch
        if not self._persistent:
            self._stop()
        raise StopIteration

    def _ask(self, number: int) -> None:
        for key in self._keys:
            key = _on_cpu(key)
            try:
                self._workers[number].ask(self._epoch, key)
            except BaseException:  # half a message may be in the pipe
                self._abort()
                raise
            self._due.append((number, key))
            break

    def _answer(self, number: int, key: Any) -> Any:
        try:
            return self._workers[number].answer()
        except NeedsGpu:
            self._bring_home(number, key)
        finally:
            self._given[number] += 1
        return self._workers[number].answer()

    def _bring_home(self, number: int, key: Any) -> None:
        """Replace a process that met a GPU tensor, such as a global one, and ask again for what it owed."""
        stop([self._workers[number]])
        worker = self._workers[number] = LocalWorker(Forker().fork(self._plans[number]), self._timeout)
        if self._plans[number].fetcher.streams:
            for _ in range(self._given[number]):
                worker.ask(self._epoch, key)
                worker.answer()
        for each in [key, *(later for owner, later in self._due if owner == number)]:
            worker.ask(self._epoch, each)

    def _abort(self) -> None:
        self._due.clear()
        stop(self._workers, patient=False)
        self._stop()
