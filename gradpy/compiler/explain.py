"""Describes plans as text."""

from __future__ import annotations

from typing import Any

from gradpy.compiler.plan import Plan
from gradpy.compiler.steps import Block, Step, gpu_bytes, refs_in
from gradpy.core import dtypes
from gradpy.core.layout import Layout


def text(name: str, plans: list[Plan]) -> str:
    if not plans:
        return f"{name} has no plan yet: call it first."
    shown = [each for each in plans if each is plans[0] or each.replays or each.reason]
    return "\n\n".join(f"{name}, plan {number}: {_described(plan)}" for number, plan in enumerate(shown, 1))


def _described(plan: Plan) -> str:
    if plan.reason:
        where = f" at {plan.caller.file}:{plan.caller.line}" if plan.caller else ""
        return f"runs eagerly, because it {plan.reason}{where}"
    program, labels = plan.program, Labels(plan)
    ops = len(plan.captured)
    done = sum(len(step.ops) * len(calls_of(step)) for step in program.steps)
    temporaries = {ref.block for step in plan.captured for ref in step.writes if ref.block.temporary}
    peak, unshared = _size(program.peak_bytes), _size(gpu_bytes(temporaries))
    lines = [
        f"{len(program.steps)} kernels for {ops} ops, {ops - done} of them dropped or inlined",
        f"not replayed, as this call {plan.unsettled}" if plan.unsettled else f"replays: {plan.replays}",
        f"GPU memory for results and temporaries: {peak} at the peak, {unshared} unfused and unshared",
    ]
    for number, step in enumerate(program.steps, 1):
        lines.append(f"{number:4}  {title(step)}")
        for writes, reads in calls_of(step):
            sources = ", ".join(map(labels.of, reads))
            lines.append(f"        {', '.join(map(labels.of, writes))}" + (f" <- {sources}" if sources else ""))
    return "\n".join(lines)


def calls_of(step: Step) -> list[tuple[list[Block], list[Block]]]:
    """For each tensor that a kernel serves, the memory that it writes, and the other memory that it reads."""
    calls = []
    rows: Any = [(step.writes, step.reads)]
    if step.primitive == "pointwise_each":
        rows = zip(zip(*step.args["outs"]), zip(*step.args["args"]))
    elif step.primitive == "side_by_side":
        each = len(step.reads) // len(step.writes)
        rows = [([ref], step.reads[call * each : (call + 1) * each]) for call, ref in enumerate(step.writes)]
    for outs, args in rows:
        writes = list(dict.fromkeys(ref.block for ref in outs))
        stored = (ref.block for ref in refs_in(args) if ref.layout.dtype is not dtypes.position)
        calls.append((writes, [block for block in dict.fromkeys(stored) if block not in writes]))
    return calls


def title(step: Step) -> str:
    count = len(calls_of(step))
    name = step.ops[0] if len(step.ops) == 1 else f"fused({', '.join(step.ops)})"
    device = "" if step.backend.device.type == "gpu" else f" on {step.backend.device}"
    return name + (f" for {count} tensors" if count > 1 else "") + device


class Labels:
    """Inputs go by the names that lead to them, and temporaries by number."""

    def __init__(self, plan: Plan) -> None:
        self._names, self._numbers = plan.names, dict[Block, int]()

    def name(self, block: Block) -> str:
        if block.input is not None:
            return self._names[block.input]
        return "constant" if block.held else f"t{self._numbers.setdefault(block, len(self._numbers))}"

    def of(self, block: Block) -> str:
        return f"{self.name(block)} {shape_of(block.layout)}"


def shape_of(layout: Layout) -> str:
    dtype, shape, _, _ = layout.fields
    return str(list(shape)) + ("" if dtype is dtypes.float32 else f" {dtype.name}")


def _size(nbytes: int) -> str:
    return f"{nbytes / 2**20:.1f} MiB" if nbytes >= 2**20 else f"{nbytes / 2**10:.1f} KiB"
