"""Lets updates with one formula share launches: an optimizer's, and small ones such as running statistics."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from gradpy.compiler.steps import Block, Ref, Step

_SMALL = 4096  # elements of an update that may wait for others, although its inputs then live longer


class _Batch:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.patient = True
        self._used: dict[Block, list[tuple[Ref, bool]]] = defaultdict(list)  # and whether it is written

    def add(self, step: Step) -> None:
        self.steps.append(step)
        self.patient &= _is_small_update(step)
        for ref in step.refs:
            self._used[ref.block].append((ref, ref in step.writes))

    def clashes_with(self, step: Step) -> bool:
        uses = ((ref, other, written) for ref in step.refs for other, written in self._used.get(ref.block, ()))
        return any((written or ref in step.writes) and ref.overlaps(other) for ref, other, written in uses)

    def step(self) -> Step:
        first, steps = self.steps[0], self.steps
        if len(steps) == 1 and not first.batched:
            return first
        args = {name: [list(column) for column in zip(*(x.args[name] for x in steps))] for name in ("outs", "args")}
        reads, writes = [ref for x in steps for ref in x.reads], [ref for x in steps for ref in x.writes]
        return Step(
            "pointwise_each", first.backend, {"formula": first.args["formula"], **args}, first.ops, False, reads, writes
        )


def batched(steps: list[Step]) -> list[Step]:
    result: list[Step] = []
    waiting: dict[Any, _Batch] = {}  # they are independent of each other
    for step in steps:
        kind = _kind(step)
        for key, batch in list(waiting.items()):
            if not (batch.patient or key == kind) or batch.clashes_with(step):
                result.append(waiting.pop(key).step())
        if kind is None:
            result.append(step)
        else:
            waiting.setdefault(kind, _Batch()).add(step)
    return result + [each.step() for each in waiting.values()]


def _kind(step: Step) -> Any:
    """Equal for steps that can share a launch."""
    if step.primitive != "pointwise" or not step.backend.fused or not (step.batched or _is_small_update(step)):
        return None
    if step.args["dtype"] is not step.writes[0].layout.dtype:
        return None
    return step.backend, step.args["formula"], tuple(isinstance(each, Ref) for each in step.args["args"])


def _is_small_update(step: Step) -> bool:
    return all(not ref.block.temporary and ref.layout.numel <= _SMALL for ref in step.writes)
