"""The node that stands for a section of a replayed forward pass's graph. Its `backward` is replayed too."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import mode_is_open
from gradpy._tensor.tensor import wrap
from gradpy.backends.array import Array
from gradpy.backends.batched import levels_of, whole
from gradpy.compiler.capture import recorder
from gradpy.compiler.capture.sections import Section
from gradpy.compiler.guards.call import Call, Scope
from gradpy.compiler.plan import Plan
from gradpy.engine import repeat
from gradpy.engine.graph import Node
from gradpy.engine.transforms import live, under_way
from gradpy.engine.walk import walk
from gradpy.primitives.saved import Saved

_MOST_PLANS = 4  # of one section, whose gradients may come in several layouts


class Folded(Node):
    """It has the name of the section's last node. A second derivative, or a look at the graph, unfolds it."""

    folded = True
    section: Section
    saved: list[Saved] | None

    def backward(self, grads: list[Tensor | None], wanted: Sequence[bool]) -> Sequence[Tensor | None]:
        run, section = functools.partial(self._walked, grads), self.section
        if repeat.current.capture or mode_is_open() or under_way():
            return run()
        if self.saved is None or not all(map(_is_as_saved, self.saved)):
            return run()
        # Gradient rules read nothing but their arguments, so there is no Python state to guard.
        given = (*grads, *[wrap(each.array) for each in self.saved])
        call = Call(Scope(), None, _unbatched(given) if live else given, {})
        with section.lock:
            if plan := next((each for each in section.plans if each.key == call.key), None):
                return run() if plan.reason or plan.unsettled else plan.replay(call)
            if len(section.plans) < _MOST_PLANS and recorder.busy.acquire(blocking=False):
                try:
                    results = (plan := Plan(call)).capture(call, run, strict=False)
                finally:
                    recorder.busy.release()
                section.plans.append(plan)
                return results
        return run()

    def _walked(self, grads: list[Tensor | None]) -> tuple[Tensor | None, ...]:
        """An eager walk through a copy of the section."""
        ends: list[Any] = [(Node("end", (), [source.specs[index]]), 0) for source, index in filter(None, self.edges)]
        last = self.section.build(ends, self.saved)
        found = walk([((last, i), grad) for i, grad in enumerate(grads) if grad is not None], set(ends), False, False)
        return tuple(map(found.get, ends))

    def unfold(self) -> None:
        vars(self).pop("section").build(self.edges, vars(self).pop("saved"), self)

    def saved_arrays(self) -> list[Array]:
        return [each.array for each in self.saved or ()]

    def release(self) -> None:
        self.saved = None if self.saved else self.saved

    @property
    def spent(self) -> bool:
        return self.saved is None


def _unbatched(tensors: Sequence[Tensor | None]) -> tuple[Any, ...]:
    """A plan knows a tensor from inside a `vmap` by the memory of all its samples, and by the numbers of its levels."""
    found: list[Any] = []
    for x in tensors:
        levels = () if x is None else levels_of(x._array.storage.backend)
        found += [wrap(whole(x._array)), *[each.number for each in levels]] if x is not None and levels else [x]
    return tuple(found)


def _is_as_saved(saved: Saved) -> bool:
    """If not, the eager walk raises, or follows the tensor's new `.data`."""
    tensor = None if saved.source is None else saved.source()
    return saved.counter.version == saved.version and (tensor is None or tensor._array is saved.original)
