"""The memory that steps need, which the passes that move them must keep near eager's peak."""

from __future__ import annotations

import itertools

from gradpy.compiler.steps import Block, Step

HEADROOM = 1.03  # over the peak, for each such pass


def bytes_alive(steps: list[Step], kept: set[Block]) -> list[int]:
    """Of the inputs and the temporaries, at each step."""
    uses = [(ref.block, at) for at, step in enumerate(steps) for ref in step.refs if not ref.block.held]
    firsts, changes = dict(reversed(uses)), [0] * (len(steps) + 1)
    for block, last in dict(uses).items():
        changes[firsts[block] if block.temporary else 0] += block.nbytes
        changes[last + 1 if block.temporary and block not in kept else -1] -= block.nbytes
    return list(itertools.accumulate(changes))[:-1]
