"""A plan's steps, ready to run on each call's memory."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from gradpy.backends.gpu.backend import GpuBackend
from gradpy.backends.gpu.runtime.tape import Blank
from gradpy.compiler.replay.instructions import Instruction, Memory, Shifts, assembled, execute, peak_bytes
from gradpy.compiler.replay.taped import Taped
from gradpy.compiler.steps import CREATES, Block, Step


class Program:
    """Steps on a GPU run from tapes. The exceptions are transfers, and steps on an input that starts somewhere else in
    its memory from call to call, since that can change the kernel."""

    def __init__(self, steps: list[Step], kept: set[Block], inputs: int) -> None:
        """The `kept` blocks are handed to the caller, so each run gives them new memory."""
        self.steps = steps
        written = {ref.block for step in steps for ref in step.writes}
        used = dict.fromkeys(ref.block for step in steps for ref in step.refs)
        self.inputs = [block for block in (*used, *kept) if block.input is not None]
        others = [block for block in dict.fromkeys((*used, *kept)) if block.input is None]
        for block in self.inputs:
            block.place = block.input or 0
        for place, block in enumerate(others, inputs):
            block.place = place
        self.spaces: Memory = [block.held for block in others]  # what follows the inputs' storages in the memory
        self._instructions = assembled(steps, kept)
        self.peak_bytes = peak_bytes(self._instructions)
        self._written = [block.place for block in written if block.input is not None]
        self._unwritten = [block for block in kept if block.temporary and block not in used]
        self._moving: set[Block] = set()
        self._twins: list[int] = []  # for each number, the first that has been equal to it at every run
        self._parts: list[Taped | list[Instruction]] = []
        self.is_one_tape = False

    def run(self, memory: Memory, shifts: Shifts, numbers: list[Any]) -> None:
        """Fills in the kept blocks' storages."""
        alike = [numbers[twin] for twin in self._twins] == numbers
        if not (alike and self._parts and self._moving.issuperset(shifts)):
            self._cut(shifts, numbers)
        for place in self._written:
            if loan := memory[place].loan:
                loan.settle(memory[place])
        for part in self._parts:
            if isinstance(part, Taped):
                part.run(memory, numbers)
            else:
                execute(part, memory, shifts, numbers)
        for block in self._unwritten:
            memory[block.place] = block.backend.empty(block.layout).storage

    def _cut(self, shifts: Shifts, numbers: Sequence[Any]) -> None:
        """Equal numbers are one blank, so that updates with equal rates share a launch."""
        self._moving.update(shifts)
        kinds = zip(self._twins or itertools.repeat(0), map(type, numbers), numbers)
        twins = list(map(dict[Any, int]().setdefault, kinds, itertools.count()))
        blanks = {twin: Blank(twin) for twin in twins}
        self._parts = [
            Taped(gpu, list(run), [blanks[twin] for twin in twins]) if gpu else list(run)
            for gpu, run in itertools.groupby(self._instructions, self._taping_gpu)
        ]
        self._twins, self.is_one_tape = twins, [type(each) for each in self._parts] == [Taped]

    def _taping_gpu(self, instruction: Instruction) -> GpuBackend | None:
        step = instruction.step
        steady = step.primitive not in CREATES and self._moving.isdisjoint(ref.block for ref in step.refs)
        return step.backend if steady and isinstance(step.backend, GpuBackend) else None
