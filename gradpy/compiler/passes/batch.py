"""Lets independent steps of one kind share launches: an optimizer's updates, and small updates, sums and products,
such as running statistics and the gradients of weights and biases."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from gradpy.compiler.passes.memory import bytes_alive, last_uses, most_bytes
from gradpy.compiler.steps import Block, Ref, Step
from gradpy.core import dtypes

_SMALL = 2**14  # elements of a step that may wait for others, although its inputs then live longer
_SIDE_BY_SIDE = ("reduce", "matmul", "conv")


class _Batch:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.inputs: set[Block] = set()  # the temporaries that it reads
        self.patient = True
        self._used: dict[Block, list[tuple[Ref, bool]]] = defaultdict(list)  # and whether it is written

    def add(self, step: Step) -> None:
        self.steps.append(step)
        self.patient &= _can_wait(step)
        self.inputs.update(ref.block for ref in step.reads if ref.block.temporary)
        for ref in step.refs:
            self._used[ref.block].append((ref, ref in step.writes))

    def clashes_with(self, step: Step) -> bool:
        uses = ((ref, other, written) for ref in step.refs for other, written in self._used.get(ref.block, ()))
        return any((written or ref in step.writes) and ref.overlaps(other) for ref, other, written in uses)

    def step(self) -> Step:
        first, steps = self.steps[0], self.steps
        if len(steps) == 1 and not first.batched:
            return first
        reads, writes = [ref for x in steps for ref in x.reads], [ref for x in steps for ref in x.writes]
        args: dict[str, Any]
        if first.primitive in _SIDE_BY_SIDE:
            args = {name: [each.args[name] for each in steps] for name in first.args} | {"primitive": first.primitive}
            return Step("side_by_side", first.backend, args, first.ops, False, reads, writes)
        args = {name: [list(each) for each in zip(*(x.args[name] for x in steps))] for name in ("outs", "args")}
        args["formula"] = first.args["formula"]
        return Step("pointwise_each", first.backend, args, first.ops, False, reads, writes)


def batched(steps: list[Step], kept: set[Block], eager_peak: float) -> list[Step]:
    """Steps wait for others only while that takes no more memory than eager did."""
    result: list[Step] = []
    waiting: dict[Any, _Batch] = {}  # they are independent of each other
    alive, last = bytes_alive(steps, kept), last_uses(steps)
    limit = most_bytes(alive, eager_peak)

    def held(batches: Iterable[_Batch], at: int) -> int:
        """The bytes that would have been freed before a step."""
        return sum(block.nbytes for block in set().union(*(each.inputs for each in batches)) if last[block] < at)

    for at, step in enumerate(steps):
        kind = _kind(step)
        for key, batch in list(waiting.items()):
            if not (batch.patient or key == kind) or batch.clashes_with(step):
                result.append(waiting.pop(key).step())
        while not step.batched and waiting and alive[at] + held(waiting.values(), at) > limit:
            result.append(waiting.pop(max(waiting, key=lambda key: held([waiting[key]], at))).step())
        if kind is None:
            result.append(step)
        else:
            waiting.setdefault(kind, _Batch()).add(step)
    return result + [each.step() for each in waiting.values()]


def _kind(step: Step) -> Any:
    """Equal for steps that can share a launch."""
    if not step.backend.fused or not (step.batched or _can_wait(step)):
        return None
    if step.primitive in _SIDE_BY_SIDE:
        alike = ((name, each.layout if isinstance(each, Ref) else each) for name, each in step.args.items())
        return step.backend, step.primitive, *alike
    if step.args["dtype"] is not step.writes[0].layout.dtype:
        return None
    return step.backend, step.args["formula"], tuple(isinstance(each, Ref) for each in step.args["args"])


def _can_wait(step: Step) -> bool:
    if step.primitive in _SIDE_BY_SIDE:
        small = (x.layout.dtype is dtypes.float32 and x.layout.numel and x.layout.end <= _SMALL for x in step.refs)
        shares = step.backend.fused is not None and step.backend.fused.shares_launches
        return shares and len(step.ops) == len(step.writes) == 1 and all(small)
    return step.primitive == "pointwise" and all(
        not x.block.temporary and x.layout.numel <= _SMALL for x in step.writes
    )
