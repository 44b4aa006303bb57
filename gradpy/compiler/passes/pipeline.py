"""The passes, in their order."""

from __future__ import annotations

from gradpy.compiler.passes import batch, constants, fuse, joins, prologues
from gradpy.compiler.passes.memory import bytes_alive
from gradpy.compiler.passes.prune import prune
from gradpy.compiler.steps import Block, Step


def optimized(steps: list[Step], kept: set[Block]) -> list[Step]:
    """Steps with the same effect on the inputs and on the `kept` blocks."""
    eager_peak = bytes_alive(steps, kept).max(initial=0)
    steps = prune(constants.inlined(joins.as_copies(prune(steps, kept))), kept)
    steps = batch.batched(prologues.fused(fuse.fused(steps, kept), kept), kept, eager_peak)
    return constants.uploaded_once(steps, kept, eager_peak)
