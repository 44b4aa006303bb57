"""Runs consecutive steps on one GPU as a tape, which calls no launcher and allocates only what outlives it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gradpy.backends.gpu.backend import GpuBackend
from gradpy.backends.gpu.runtime.tape import Blank, Tape
from gradpy.backends.gpu.tape_writer import TapeWriter
from gradpy.compiler.replay.instructions import Instruction, Memory, execute
from gradpy.compiler.steps import Block
from gradpy.core.layout import Layout


class Taped:
    def __init__(self, gpu: GpuBackend, instructions: list[Instruction], blanks: list[Blank]) -> None:
        self._gpu, self._instructions, self._blanks = gpu, instructions, blanks
        born = dict.fromkeys(block for each in instructions for block, _ in each.born)
        dead = {block for each in instructions for block in each.dead}
        used = dict.fromkeys(ref.block for each in instructions for ref in each.step.refs)
        given = [x for x in used if x not in born and not (x.held and x.held.data is None)]
        self._given = [block.place for block in given]
        self._dying = [block.place for block in given if block in dead]
        self._results = [block for block in born if block not in dead]
        self._fresh: dict[int, Layout] = {}  # results that need memory, by their places
        self._heirs: list[tuple[Block, int]] = []  # results that end up in the memory of a block that dies

    def run(self, memory: Memory, numbers: Sequence[Any]) -> None:
        """A result that already has memory keeps it."""
        gpu = self._gpu
        tape = gpu.stream.tapes.get(self)
        if tape is None or tape.limits is not gpu.limits:
            tape = gpu.stream.tapes[self] = self._written(memory)
        buffers = [memory[place].data for place in self._given]
        new = []
        for place in self._fresh:
            if (storage := memory[place]) is None:
                storage = memory[place] = gpu.empty(self._fresh[place]).storage
                new.append(place)
            buffers.append(storage.data)
        if not tape.play(buffers, numbers):
            for place in new:  # without a tape, the pool can give up sizes as it goes
                memory[place] = None
            return execute(self._instructions, memory, {}, numbers)
        for block, place in self._heirs:
            memory[block.place] = memory[place]
            memory[place].nbytes = block.nbytes
        for place in self._dying:
            memory[place] = None

    def _written(self, memory: Memory) -> Tape:
        writer, slots = TapeWriter(self._gpu), list(memory)
        for block in self._results:
            slots[block.place] = None
        for place in self._given:
            slots[place] = writer.given(memory[place])
        inputs = {slots[place].data: place for place in self._given}
        execute(self._instructions, slots, {}, self._blanks, writer)
        homes = {block: slots[block.place].data for block in self._results}
        fresh = [block for block, slot in homes.items() if slot not in inputs]
        self._fresh = {block.place: block.layout for block in fresh}
        self._heirs = [(block, inputs[slot]) for block, slot in homes.items() if slot in inputs]
        return writer.tape(list(inputs), [homes[block] for block in fresh])
