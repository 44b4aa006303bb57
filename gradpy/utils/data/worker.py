"""A loader's worker: its identity, its random numbers, and its share of the fetching."""

from __future__ import annotations

import random
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradpy.core.devices import device
from gradpy.ops.generator import manual_seed
from gradpy.utils.data.fetch import Fetcher


class WorkerLost(RuntimeError):
    """The worker has died, or is too slow."""

    @classmethod
    def timed_out(cls, worker: int, timeout: float) -> WorkerLost:
        return cls(f"DataLoader timed out after {timeout} seconds, waiting for worker {worker}")


@dataclass(frozen=True)
class WorkerInfo:
    """A worker's `id` among `num_workers`, its `seed`, and its own copy of the `dataset`."""

    id: int
    num_workers: int
    seed: int
    dataset: Any


_in_process: WorkerInfo | None = None  # a global, so that threads which the data set starts see it too
in_turn: ContextVar[WorkerInfo | None] = ContextVar("worker", default=None)


def get_worker_info() -> WorkerInfo | None:
    """Return the `id`, `num_workers`, `seed` and `dataset` of the worker that runs this code, or None outside one."""
    return in_turn.get() or _in_process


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
