"""A plan: what one capture learned, and the replay of it."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import cached_property
from typing import Any

from gradpy.backends.array import WriteCounter
from gradpy.backends.gpu.runtime.runtime import GpuStorage
from gradpy.compiler.capture.effects import Before, Effects
from gradpy.compiler.capture.recipes import Replay, UnrepeatableError
from gradpy.compiler.capture.recorder import Recorder
from gradpy.compiler.guards.call import Call
from gradpy.compiler.passes.pipeline import optimized
from gradpy.compiler.replay.program import Program
from gradpy.compiler.steps import Block, Step
from gradpy.engine.anomaly import Caller
from gradpy.engine.graph import Node

_probe = [object()]
_ONLY_IN_A_LIST = sys.getrefcount(_probe[0])


class Plan:
    """With a `reason`, calls that have this key run eagerly. With `unsettled`, the next one is captured again."""

    def __init__(self, call: Call) -> None:
        self.key = call.key
        self.names = call.tensor_names()
        self.reason, self.unsettled = call.problem, ""
        self.caller: Caller | None = None
        self.captured: list[Step] = []
        self.replays = 0
        self._grads = [(call.inputs.first(a), call.inputs.first(b), b) for a, b in call.inputs.grads().items()]
        self._offsets = call.inputs.offsets

    def capture(self, call: Call, run: Callable[[], Any], strict: bool, folded: type[Node] | None = None) -> Any:
        """Replays make the sections of a returned gradient graph as `folded` nodes."""
        before, recorder = Before(call), Recorder(call, strict)
        with call.inputs.without_grads(), recorder.recording():
            result = run()
        try:
            if not recorder.reason:
                self.effects = Effects(before, call, recorder, result, folded)
        except UnrepeatableError as error:
            recorder.give_up(str(error))
        self.reason, self.caller = recorder.reason, recorder.caller
        self.unsettled = recorder.unsettled or call.objection_to(None)
        if not self.reason:
            self.captured, self._host_work = recorder.steps, recorder.host_work
        return result

    @cached_property
    def program(self) -> Program:
        """Built when it is first needed, since many a plan is never replayed."""
        return Program(optimized(self.captured, self.effects.blocks), self.effects.blocks, len(self.key[1]))

    @cached_property
    def _stale_grads(self) -> list[tuple[int, int, Block | None]]:
        """The numbers of each tensor and its gradient, where the call replaces that without looking at it, and the
        new gradient's block."""
        used, replaced = {block.input for block in self.program.inputs} | self.effects.inputs, self.effects.new_grads
        return [(x, grad, replaced[x]) for x, first, grad in self._grads if x in replaced and first not in used]

    def replay(self, call: Call) -> Any:
        program, tensors, offsets = self.program, call.tensors, call.inputs.offsets
        memory = [each._array.storage for each in tensors] + program.spaces
        shifts = {}
        if offsets != self._offsets:
            moves = ((block, offsets.get(block.place, 0) - block.layout.offset) for block in program.inputs)
            shifts = {block: shift for block, shift in moves if shift}
        recycles = program.is_one_tape and not shifts
        for number, grad, block in self._stale_grads:  # as `zero_grad` would, so that their memory serves again
            tensors[number]._grad = tensors[grad] = None  # type: ignore[call-overload]
            if recycles and block and sys.getrefcount(memory[grad]) == _ONLY_IN_A_LIST:
                old = memory[grad]  # nobody can tell it from new memory, and the tape's launches are bound to it
                if (
                    type(old) is GpuStorage
                    and old.backend is block.backend
                    and old.nbytes == block.nbytes
                    and not old.loan
                ):
                    memory[block.place], old.counter = old, WriteCounter()
                del old
            memory[grad] = None
        numbers: list[Any] = []
        for work in self._host_work:
            numbers += work() or ()
        self.replays += 1
        program.run(memory, shifts, numbers)
        return self.effects.apply(Replay(call, memory, shifts))
