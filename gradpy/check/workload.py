"""Times work at a size that suits the adapter."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import NamedTuple

import gradpy
from gradpy.check.outcome import Outcome, Speed, Status

_LONG_ENOUGH = 0.04  # seconds, after which the next size could take a third of one
_ROUND_SECONDS = 0.2
_ROUNDS = 3


class Workload(NamedTuple):
    size: str
    queue: Callable[[], object]
    flops: float = 0
    nbytes: float = 0  # read and written


class Timing(NamedTuple):
    """Adapters differ ten-thousandfold in speed, so each of the rising `sizes` is a probe for the next."""

    name: str
    make: Callable[[int], Workload]
    sizes: tuple[int, ...]

    def run(self) -> Outcome:
        with gradpy.device("gpu"):
            for size in self.sizes:
                work = self.make(size)
                _seconds(work, 1)  # compiles
                probe = min(_seconds(work, 1) for _ in range(2))
                if probe > _LONG_ENOUGH:
                    break
            repeats = int(_ROUND_SECONDS / probe)  # in a row, so that the wait at the end counts for little
            best = min(_seconds(work, repeats) for _ in range(_ROUNDS)) if repeats else probe
        return Outcome(Status.PASSED, work.size, Speed(best, work.flops, work.nbytes))


def _seconds(work: Workload, repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        work.queue()
    gradpy.accelerator.synchronize()
    return (time.perf_counter() - start) / repeats
