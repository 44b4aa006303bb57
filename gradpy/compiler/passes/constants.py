"""Computes constants where they are used, or uploads them once for all replays."""

from __future__ import annotations

from dataclasses import replace

from gradpy.compiler.passes.groups import FUSABLE, compute_type
from gradpy.compiler.passes.memory import bytes_alive, last_uses, most_bytes
from gradpy.compiler.steps import Block, Ref, Step, gpu_bytes

_INLINED = 4  # the most steps behind a constant
_FEW_BYTES = 1024  # of a constant that is held whatever the peak


def inlined(steps: list[Step]) -> list[Step]:
    """A block that is filled with one value, such as a loss's own gradient, need not be read."""
    constants: dict[Block, tuple[Step, int]] = {}
    result = []
    for step in steps:
        found = []
        if step.primitive == "pointwise" and (dtype := compute_type(step)) in FUSABLE:
            found = [ref for ref in step.reads if ref.block in constants and ref.layout.dtype is dtype]
            found = [ref for ref in found if ref.block.layout.dtype is dtype]  # not the parts of complex numbers
            args = [
                constants[each.block][0] if isinstance(each, Ref) and each in found else each
                for each in step.args["args"]
            ]
            step = replace(step, args=step.args | {"args": args}, reads=[ref for ref in step.reads if ref not in found])
        count = 1 + sum(constants[ref.block][1] for ref in found)
        for ref in step.writes:
            constants.pop(ref.block, None)
        if step.primitive == "pointwise" and not step.reads and len(step.writes) == 1 and count <= _INLINED:
            (ref,) = step.writes
            if ref.whole and ref.layout.dtype is step.args["dtype"]:
                constants[ref.block] = step, count
        result.append(step)
    return result


def uploaded_once(steps: list[Step], kept: set[Block], eager_peak: float) -> list[Step]:
    """Uploads that nothing writes are made now and held, as far as eager's peak of memory allows."""
    written = {ref.block for step in steps if step.primitive != "upload" for ref in step.writes}
    alive, last = bytes_alive(steps, kept), last_uses(steps)
    limit = most_bytes(alive, eager_peak)
    for at, step in enumerate(steps):
        block = step.writes[0].block
        if step.primitive == "upload" and block not in written and block not in kept:
            more = alive + (size := gpu_bytes([block]))
            more[at : last[block] + 1] -= size  # counted already
            if size <= _FEW_BYTES or more.max() <= limit:
                block.held, alive = step.backend.upload(step.args["values"]).storage, more
    return [step for step in steps if not (step.primitive == "upload" and step.writes[0].block.held)]
