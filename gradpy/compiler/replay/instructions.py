"""Runs steps by calling their backends. Each temporary has memory only from its first use to its last."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from gradpy.backends.array import Array
from gradpy.backends.base import Backend
from gradpy.compiler.steps import CREATES, Block, Live, Ref, Step, gpu_bytes, mapped

Memory = list[Any]  # at each block's place, its storage while it has one
Shifts = dict[Block, int]  # how far an input's elements lie from where the captured one's did


class Instruction(NamedTuple):
    step: Step
    born: list[tuple[Block, Block | None]]  # each with the dying block whose memory it takes over, if any
    dead: list[Block]


def assembled(steps: list[Step], kept: set[Block]) -> list[Instruction]:
    last_uses = {ref.block: step for step in steps for ref in step.refs if ref.block.temporary}
    dying: dict[Step, list[Block]] = defaultdict(list)
    for block, step in last_uses.items():
        if block not in kept:
            dying[step].append(block)
    instructions, seen = [], set[Block]()
    for step in steps:
        new = [x for x in dict.fromkeys(ref.block for ref in step.refs) if x.temporary and x not in seen]
        spare, born = [block for block in dying[step] if block not in new], []
        for block in new:
            born.append((block, donor := _donor(step, block, spare)))
            spare = [each for each in spare if each is not donor]
        instructions.append(Instruction(step, born, dying[step]))
        seen.update(new)
    return instructions


def _donor(step: Step, block: Block, dying: list[Block]) -> Block | None:
    """A block whose memory a pointwise result can take over, as each element is read just before it is replaced."""
    layouts = {ref.layout for ref in step.refs if ref.block is block}
    for donor in dying if step.primitive == "pointwise" and len(layouts) == 1 else ():
        alike = donor.nbytes == block.nbytes and donor not in (ref.block for ref in step.writes)
        if alike and {ref.layout for ref in step.reads if ref.block is donor} == layouts:
            return donor
    return None


def peak_bytes(instructions: list[Instruction]) -> int:
    """Of the temporaries on GPUs."""
    used = peak = 0
    for _, born, dead in instructions:
        peak = max(peak, used + gpu_bytes(block for block, donor in born if not donor))
        used += gpu_bytes(block for block, _ in born) - gpu_bytes(dead)
    return peak


def execute(
    instructions: list[Instruction], memory: Memory, shifts: Shifts, numbers: Sequence[Any], on: Backend | None = None
) -> None:
    """`on` replaces the steps' own backend."""

    arrays: dict[Ref, Array] = {}

    def resolved(value: Any) -> Any:
        if type(value) is not Ref:
            return numbers[value.index] if isinstance(value, Live) else value
        if value not in arrays:  # a launcher knows by identity that an argument is also a result
            arrays[value] = value.array(memory, shifts)
        return arrays[value]

    for step, born, dead in instructions:
        backend = on or step.backend
        method = getattr(type(backend), step.primitive)  # another thread's recorder may be shadowing the instance's
        if step.primitive in CREATES:
            memory[step.writes[0].block.place] = method(backend, resolved(next(iter(step.args.values())))).storage
        else:
            for block, donor in born:
                if memory[block.place] is None:  # unless it is a gradient that stays
                    memory[block.place] = memory[donor.place] if donor else backend.empty(block.layout).storage
            method(backend, **{name: mapped(value, resolved) for name, value in step.args.items()})
        arrays.clear()
        for block in dead:
            memory[block.place] = None
