"""The old gradients that a replay replaces without looking at them, as a step that starts with `zero_grad` does."""

from __future__ import annotations

import collections
import operator
import sys
import weakref
from typing import Any

from gradpy._tensor import Tensor
from gradpy.compiler.capture.recipes import Replay
from gradpy.compiler.guards.inputs import Description
from gradpy.compiler.steps import Ref


def _counts(objects: list[Any]) -> list[int]:
    return list(map(sys.getrefcount, objects))


_ARRAY, _LOAN = operator.attrgetter("_array"), operator.attrgetter("loan")
(_ONLY_LISTED,) = _counts([object()])


class StaleGradients:
    """If nothing but its tensor knows of an old gradient, nobody can tell it from a new one. So it stays, and is
    written again. That spares a tape its new bind groups, and the call a few objects for each parameter."""

    def __init__(
        self, numbers: list[tuple[int, int]], old: list[Description], new: list[tuple[int, Ref] | None]
    ) -> None:
        """For each: its tensor's number and its own, and if the new one is a plain tensor, the number and the array
        of its recipe."""
        self._numbers, self._places = numbers, [grad for _, grad in numbers]
        self._own = set(self._places)
        recipes = [each for each, was in zip(new, old) if each and was == _plain(each[1]) and each[1].whole]
        self._can_keep = 0 < len(recipes) == len(new)
        self._made, self._homes = [number for number, _ in recipes], [ref.block.place for _, ref in recipes]
        entries = collections.Counter(tensor for tensor, _ in numbers)  # a tensor may be reached in several ways
        # Each has one owner. For each entry, it is listed once to be counted. A gradient and its storage are also
        # listed by the call, and by `keep_or_drop`.
        listings = [times * entries[tensor] for times in (3, 3, 1) for tensor, _ in numbers]
        self._expected = [_ONLY_LISTED + each for each in listings]

    def keep_or_drop(self, replay: Replay, may_keep: bool) -> None:
        tensors, memory = replay.call.tensors, replay.memory
        if may_keep and self._can_keep and self._own.isdisjoint(replay.call.inputs.offsets):
            grads, storages = [tensors[place] for place in self._places], [memory[place] for place in self._places]
            if self._are_unknown(grads, storages):
                replay.made.update(zip(self._made, grads))
                for home, storage in zip(self._homes, storages):
                    memory[home] = storage
                return
        for owner, place in self._numbers:  # so that their memory serves again
            tensors[owner]._grad = tensors[place] = memory[place] = None  # type: ignore[call-overload]

    def _are_unknown(self, grads: list[Tensor], storages: list[Any]) -> bool:
        return (
            _counts(grads + storages + list(map(_ARRAY, grads))) == self._expected
            and not any(map(weakref.getweakrefcount, grads))
            and not any(map(vars, grads))
            and not any(map(_LOAN, storages))
        )


def _plain(ref: Ref) -> Description:
    return Description(ref.layout, ref.block.backend, None, Tensor, None, (False,) * 4)
