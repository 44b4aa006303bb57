"""The old gradients that a replay replaces without looking at them, as a step that starts with `zero_grad` does."""

from __future__ import annotations

import collections
import sys
import weakref
from typing import Any

from gradpy._tensor import Tensor
from gradpy.compiler.capture.recipes import Replay
from gradpy.compiler.guards.inputs import Description
from gradpy.compiler.steps import Ref


def _counts(objects: list[Any]) -> list[int]:
    return list(map(sys.getrefcount, objects))


(_ONLY_LISTED,) = _counts([object()])


class StaleGradients:
    """If nothing but its tensor knows of an old gradient, nobody can tell it from a new one. So it stays, and is
    written again. That spares a tape its new bind groups, and the call a few objects for each parameter."""

    def __init__(
        self, numbers: list[tuple[int, int]], old: list[Description], new: list[tuple[int, Ref] | None]
    ) -> None:
        """For each: its tensor's number and its own, and if the new one is a plain tensor, the number and the array
        of its recipe."""
        self._numbers, self._own = numbers, {grad for _, grad in numbers}
        self._recipes = [each for each, was in zip(new, old) if each and was == _plain(each[1]) and each[1].whole]
        if len(self._recipes) < len(new):
            self._recipes = []
        entries = collections.Counter(tensor for tensor, _ in numbers)  # a tensor may be reached in several ways
        # Each has one owner. Each entry lists it once more to count it, and the call lists gradients and storages.
        self._expected_arrays = [_ONLY_LISTED + entries[tensor] for tensor, _ in numbers]
        self._expected = [_ONLY_LISTED + 2 * entries[tensor] for tensor, _ in numbers]

    def keep_or_drop(self, replay: Replay, may_keep: bool) -> None:
        tensors, memory = replay.call.tensors, replay.memory
        starts_its_memory = replay.call.inputs.offsets.keys().isdisjoint
        if may_keep and self._recipes and starts_its_memory(self._own) and self._are_unknown(tensors, memory):
            for (_, grad), (number, (block, _)) in zip(self._numbers, self._recipes):
                replay.made[number], memory[block.place] = tensors[grad], memory[grad]
            return
        for tensor, grad in self._numbers:  # so that their memory serves again
            tensors[tensor]._grad = tensors[grad] = memory[grad] = None  # type: ignore[call-overload]

    def _are_unknown(self, tensors: list[Tensor], memory: list[Any]) -> bool:
        grads = [tensors[grad] for _, grad in self._numbers]
        storages = [memory[grad] for _, grad in self._numbers]
        return (
            _counts(grads) == _counts(storages) == self._expected
            and _counts([each._array for each in grads]) == self._expected_arrays
            and not any(map(weakref.getweakrefcount, grads))
            and not any(map(vars, grads))
            and not any([each.loan for each in storages])
        )


def _plain(ref: Ref) -> Description:
    return Description(ref.layout, ref.block.backend, None, Tensor, None, (False,) * 4)
