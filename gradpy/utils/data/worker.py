"""A loader's worker: its identity, its random numbers, and its share of the fetching."""

from __future__ import annotations

import copy
import random
from collections import deque
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gradpy.core.devices import device
from gradpy.ops.generator import get_rng_state, manual_seed, set_rng_state
from gradpy.utils.data.fetch import Fetcher


@dataclass(frozen=True)
class WorkerInfo:
    """A worker's `id` among `num_workers`, its `seed`, and its own copy of the `dataset`."""

    id: int
    num_workers: int
    seed: int
    dataset: Any


_in_process: WorkerInfo | None = None  # a global, so that threads which the data set starts see it too
_in_turn: ContextVar[WorkerInfo | None] = ContextVar("worker", default=None)


def get_worker_info() -> WorkerInfo | None:
    """Return the `id`, `num_workers`, `seed` and `dataset` of the worker that runs this code, or None outside one."""
    return _in_turn.get() or _in_process


@dataclass
class Worker:
    """What one worker does, in whichever process."""

    id: int
    count: int
    seed: int
    fetcher: Fetcher
    init_fn: Callable[[int], Any] | None
    epoch: int | None = None

    @property
    def info(self) -> WorkerInfo:
        return WorkerInfo(self.id, self.count, self.seed, self.fetcher.dataset)

    def own_process(self) -> None:
        global _in_process
        _in_process = self.info

    def fetch(self, epoch: int, key: Any) -> Any:
        if self.epoch is None:
            self._start()
        if self.epoch != epoch:
            self.epoch, self.fetcher.stream = epoch, None
        return self.fetcher(key)

    def _start(self) -> None:
        manual_seed(self.seed)
        random.seed(self.seed)
        np.random.seed(np.random.SeedSequence(self.seed).generate_state(4))  # or it would repeat `random`'s numbers
        if self.init_fn:
            with device("cpu"):
                self.init_fn(self.id)


class LocalWorker:
    """Runs a worker in the main process, where it may use the GPU, and gives what its own process would."""

    def __init__(self, worker: Worker) -> None:
        dataset = worker.fetcher.dataset
        if worker.init_fn or worker.fetcher.streams:  # these set attributes that must differ between workers
            dataset = copy.copy(dataset)
        self._worker = replace(worker, fetcher=replace(worker.fetcher, dataset=dataset))
        self._random = _random_state()
        self._tasks: deque[tuple[int, Any]] = deque()

    def ask(self, epoch: int, key: Any) -> None:
        self._tasks.append((epoch, key))

    def answer(self) -> Any:
        outside, token = _random_state(), _in_turn.set(self._worker.info)
        _set_random_state(*self._random)
        try:
            return self._worker.fetch(*self._tasks.popleft())
        finally:
            self._random = _random_state()
            _set_random_state(*outside)
            _in_turn.reset(token)

    def forget(self) -> None:
        self._tasks.clear()


def _random_state() -> tuple[Any, Any, Any]:
    return get_rng_state(), random.getstate(), np.random.get_state()


def _set_random_state(ours: Any, pythons: Any, numpys: Any) -> None:
    set_rng_state(ours)
    random.setstate(pythons)
    np.random.set_state(numpys)
