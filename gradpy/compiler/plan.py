"""A plan: what one capture learned, and the replay of it."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

from gradpy.compiler.capture.effects import Before, Effects
from gradpy.compiler.capture.recipes import UnrepeatableError
from gradpy.compiler.capture.recorder import Recorder
from gradpy.compiler.guards.call import Call
from gradpy.compiler.passes.fuse import optimized
from gradpy.compiler.replay.program import Program
from gradpy.compiler.steps import Step
from gradpy.engine.anomaly import Caller


class Plan:
    """With a `reason`, calls that have this key run eagerly. With `unsettled`, the next one is captured again."""

    def __init__(self, call: Call) -> None:
        self.key = call.key
        self.names = call.tensor_names()
        self.reason, self.unsettled = call.problem, ""
        self.caller: Caller | None = None
        self.captured: list[Step] = []
        self.replays = 0
        self._grads = call.grads

    def capture(self, call: Call, run: Callable[[], Any], strict: bool) -> Any:
        before, recorder = Before(call), Recorder(call, strict)
        with call.without_grads(), recorder.recording():
            result = run()
        try:
            if not recorder.reason:
                self.effects = Effects(before, call, recorder, result)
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
        return Program(optimized(self.captured, self.effects.blocks), self.effects.blocks)

    @cached_property
    def _stale_grads(self) -> list[tuple[int, int]]:
        """The numbers of each tensor and its gradient, where the call replaces that without looking at it."""
        used = {block.input for block in self.program.inputs} | self.effects.inputs
        replaced = set(self.effects.replaced_grads)
        return [(number, grad) for number, grad in self._grads.items() if number in replaced and grad not in used]

    def replay(self, call: Call) -> Any:
        program, tensors = self.program, call.tensors
        for number, grad in self._stale_grads:  # as `zero_grad` would, so that their memory serves again
            tensors[number]._grad = tensors[grad] = None  # type: ignore[call-overload]
        numbers = [number for work in self._host_work for number in work() or ()]
        self.replays += 1
        return self.effects.apply(call, *program.run(tensors, numbers))
