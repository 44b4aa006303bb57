"""The memory that steps need, which the passes that move them must keep near eager's peak."""

from __future__ import annotations

import numpy as np

from gradpy.compiler.steps import Block, Step

_HEADROOM = 1.03  # over the peak, for each such pass


def last_uses(steps: list[Step]) -> dict[Block, int]:
    return {ref.block: at for at, step in enumerate(steps) for ref in step.refs}


def bytes_alive(steps: list[Step], kept: set[Block], device_type: str = "gpu") -> np.ndarray:
    """Of the inputs and the temporaries, at each step."""
    uses = [(ref.block, at) for at, step in enumerate(steps) for ref in step.refs if not ref.block.held]
    firsts, changes = dict(reversed(uses)), np.zeros(len(steps) + 1)
    for block, last in dict(uses).items():
        if block.backend.device.type == device_type:
            changes[firsts[block] if block.temporary else 0] += block.nbytes
            changes[last + 1 if block.temporary and block not in kept else -1] -= block.nbytes
    return changes.cumsum()[:-1]


def most_bytes(alive: np.ndarray, eager_peak: float = 0) -> float:
    """What a pass may take: a little more than its steps do, or eager did."""
    return _HEADROOM * float(alive.max(initial=eager_peak))


class Room:
    """The bytes that one type of device holds at each position, while steps are merged."""

    def __init__(self, steps: list[Step], kept: set[Block], device_type: str) -> None:
        self._kept, self._alive = kept, bytes_alive(steps, kept, device_type)
        self._limit = most_bytes(self._alive)

    def merge(self, source: int, target: int, uses: dict[Block, set[int]]) -> bool:
        """Move a step into another, unless that takes too much memory. `uses` has where its temporaries are used."""
        low, high = sorted((source, target))
        alive = self._alive[low : high + 1].copy()
        for block, before in uses.items():
            for sign, places in (-1, before), (1, before - {source} | {target}):
                first, last = min(places), len(self._alive) if block in self._kept else max(places)
                if first < last:  # otherwise it stays in registers
                    alive[max(first - low, 0) : last - low + 1] += sign * block.nbytes
        alive[source - low] = -np.inf
        if alive.max() > self._limit:
            return False
        self._alive[low : high + 1] = alive
        return True
