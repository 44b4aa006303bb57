"""Drops the steps whose results nobody reads."""

from __future__ import annotations

from gradpy.backends.base import Refusal
from gradpy.compiler.steps import Block, Step


def prune(steps: list[Step], kept: set[Block]) -> list[Step]:
    """`kept` are the temporary blocks that outlive the call."""
    needed, left = set(kept), []
    for step in reversed(steps):
        wanted = [ref for ref in step.writes if ref.block in needed or not ref.block.temporary]
        checks = isinstance(getattr(step.args.get("lookup"), "op", None), Refusal)  # it is there only to raise
        if checks or any(ref.layout.numel or step.primitive != "pointwise" for ref in wanted):
            left.append(step)
            if step.primitive == "pointwise":  # what the block held before no longer matters
                needed -= {ref.block for ref in step.writes if ref.whole}
            needed |= {ref.block for ref in step.reads}
    return left[::-1]
