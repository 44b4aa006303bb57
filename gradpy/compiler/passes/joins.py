"""Turns a `cat` of pointwise results into copies, so that each part can be computed straight into its place."""

from __future__ import annotations

from gradpy.backends.base import COPY
from gradpy.compiler.steps import Block, Ref, Step

_MOST_PARTS = 8


def as_copies(steps: list[Step]) -> list[Step]:
    result = []
    fusable: dict[Block, bool] = {}  # whether the last step that wrote it could take a copy in
    for step in steps:
        parts = step.args["parts"] if step.primitive == "concat" else []
        left = [each for each in parts if not (each.whole and fusable.get(each.block))]
        if 0 < len(parts) <= _MOST_PARTS and len(left) <= 1:  # so it takes no more launches
            dim, (block, whole), start = step.args["dim"], step.args["out"], 0
            for part in parts:
                out = Ref(block, whole.slice(dim, start, part.layout.shape[dim]))
                copy = {"formula": COPY, "dtype": part.layout.dtype, "outs": [out], "args": [part]}
                result.append(Step.of("pointwise", step.backend, copy))
                start += part.layout.shape[dim]
        else:
            result.append(step)
        fusable.update((ref.block, step.primitive == "pointwise") for ref in step.writes)
    return result
