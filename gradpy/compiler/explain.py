"""Describes plans as text."""

from __future__ import annotations

from collections.abc import Iterable

from gradpy.compiler.plan import Plan
from gradpy.compiler.steps import Block, Ref, Step
from gradpy.core import dtypes


def text(name: str, plans: list[Plan]) -> str:
    if not plans:
        return f"{name} has no plan yet: call it first."
    replayable = [each for each in plans if each.replays or each.reason] or plans[:1]
    shown = [each for each in plans if each is plans[0] or each in replayable]
    return "\n\n".join(f"{name}, plan {number}: {_described(plan)}" for number, plan in enumerate(shown, 1))


def _described(plan: Plan) -> str:
    if plan.reason:
        where = f" at {plan.caller.file}:{plan.caller.line}" if plan.caller else ""
        return f"runs eagerly, because it {plan.reason}{where}"
    program, labels = plan.program, Labels(plan)
    counts = [len(step.args.get("calls", [step])) for step in program.steps]
    done = sum(len(step.ops) * count for step, count in zip(program.steps, counts))
    temporaries = {ref.block for step in plan.captured for ref in step.writes if ref.block.temporary}
    unshared = sum(block.nbytes for block in temporaries if block.backend.device.type == "gpu")
    use = f"not replayed, as this call {plan.unsettled}" if plan.unsettled else f"replays so far: {plan.replays}"
    lines = [
        f"{len(program.steps)} kernels for {len(plan.captured)} ops, of which {len(plan.captured) - done} were dropped; {use}",
        f"GPU memory for results and temporaries: {_size(program.peak_bytes)} at the peak, {_size(unshared)} if none were shared",
    ]
    for number, (step, count) in enumerate(zip(program.steps, counts), 1):
        writes, reads = (", ".join(map(labels.of, distinct(refs))) for refs in (step.writes, step.reads))
        lines += [f"{number:4}  {title(step, count)}", f"        {writes}" + (f" <- {reads}" if reads else "")]
    return "\n".join(lines)


def title(step: Step, count: int) -> str:
    name = step.ops[0] if len(step.ops) == 1 else f"fused({', '.join(step.ops)})"
    device = "" if step.backend.device.type == "gpu" else f" on {step.backend.device}"
    return name + (f" for {count} tensors" if count > 1 else "") + device


def distinct(refs: Iterable[Ref]) -> list[Ref]:
    """One array for each block that has memory."""
    return list({ref.block: ref for ref in refs if ref.layout.dtype is not dtypes.position}.values())


class Labels:
    """Inputs go by the names that lead to them, and temporaries by number."""

    def __init__(self, plan: Plan) -> None:
        self._names, self._numbers = plan.names, dict[Block, int]()

    def name(self, block: Block) -> str:
        if block.input is not None:
            return self._names[block.input]
        return "constant" if block.held else f"t{self._numbers.setdefault(block, len(self._numbers))}"

    def of(self, ref: Ref) -> str:
        return f"{self.name(ref.block)} {shape_of(ref.block)}"


def shape_of(block: Block) -> str:
    dtype, shape, _, _ = block.layout
    return str(list(shape)) + ("" if dtype is dtypes.float32 else f" {dtype.name}")


def _size(nbytes: int) -> str:
    return f"{nbytes / 2**20:.1f} MiB" if nbytes >= 2**20 else f"{nbytes / 2**10:.1f} KiB"
