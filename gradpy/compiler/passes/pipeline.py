"""The passes, in their order."""

from __future__ import annotations

from gradpy.compiler.passes import batch, constants, fuse, joins, prologues
from gradpy.compiler.passes.prune import prune
from gradpy.compiler.steps import Block, Step


def optimized(steps: list[Step], kept: set[Block]) -> list[Step]:
    """Steps with the same effect on the inputs and on the `kept` blocks."""
    simple = prune(constants.inlined(joins.as_copies(prune(steps, kept))), kept)
    joined = batch.batched(prologues.fused(fuse.fused(simple, kept), kept), kept, steps)
    return constants.uploaded_once(joined, kept, steps)
