"""A plan: what one capture learned, and the replay of it."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

from gradpy.compiler.capture.effects import Before, Effects
from gradpy.compiler.capture.recipes import Replay, UnrepeatableError
from gradpy.compiler.capture.recorder import Recorder
from gradpy.compiler.guards.call import Call
from gradpy.compiler.guards.inputs import descriptions
from gradpy.compiler.passes.pipeline import optimized
from gradpy.compiler.replay.gradients import StaleGradients
from gradpy.compiler.replay.program import Program
from gradpy.compiler.steps import Step
from gradpy.engine.anomaly import Caller
from gradpy.engine.graph import Node


class Plan:
    """With a `reason`, calls that have this key run eagerly. With `unsettled`, the next one is captured again."""

    def __init__(self, call: Call) -> None:
        self.key = call.key
        self.names = call.tensor_names()
        self.reason, self.unsettled = call.problem, ""
        self.caller: Caller | None = None
        self.captured: list[Step] = []
        self.replays, self.has_read = 0, False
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
        self.reason, self.caller, self.has_read = recorder.reason, recorder.caller, recorder.has_read
        self.unsettled = recorder.unsettled or call.objection_to(None)
        if self.unsettled:
            recorder.let_go()
        if not self.reason:
            self.captured, self._host_work = recorder.steps, recorder.host_work
        return result

    @cached_property
    def program(self) -> Program:
        """Built when it is first needed, since many a plan is never replayed."""
        return Program(optimized(self.captured, self.effects.blocks), self.effects.blocks, len(self.names))

    @cached_property
    def _stale_grads(self) -> StaleGradients:
        used, new = {block.input for block in self.program.inputs} | self.effects.inputs, self.effects.new_grads
        stale = [(tensor, grad) for tensor, first, grad in self._grads if tensor in new and first not in used]
        old = descriptions(self.key[1])
        return StaleGradients(stale, [old[grad][0] for _, grad in stale], [new[tensor] for tensor, _ in stale])

    def replay(self, call: Call) -> Any:
        program, offsets = self.program, call.inputs.offsets
        memory, shifts = [each._array.storage for each in call.tensors] + program.spaces, {}
        if offsets != self._offsets:
            moves = ((block, offsets.get(block.place, 0) - block.layout.offset) for block in program.inputs)
            shifts = {block: shift for block, shift in moves if shift}
        replay = Replay(call, memory, shifts)
        # Elsewhere than on one tape, their memory would lie idle until they are written.
        self._stale_grads.keep_or_drop(replay, may_keep=program.is_one_tape and not shifts)
        numbers: list[Any] = []
        for work in self._host_work:
            numbers += work() or ()
        self.replays += 1
        program.run(memory, shifts, numbers)
        return self.effects.apply(replay)
