"""Tapes: launches that are prepared once, and queued again and again.

A tape's launches use numbered slots. The caller fills the first ones, with the inputs' and the results' buffers. The
rest are scratch: buffers that the tape uses while they lie free in the pool. That is safe, since launches run in order,
and it leaves them to eager ops and other tapes between two plays. A play prepares again only the launches whose buffers
or numbers have changed, which in a steady loop is next to none.
"""

from __future__ import annotations

import itertools
import operator
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gradpy.backends.gpu.runtime.binding import BoundPlan, packed
from gradpy.backends.gpu.runtime.records import Buffer, Launch
from gradpy.backends.gpu.runtime.runtime import Runtime

_ATTEMPTS = 3  # to find scratch buffers that no other thread takes first
_IS_FREE, _BUFFER = operator.attrgetter("free"), operator.attrgetter("data")


class Blank:
    """Stands for one of the numbers that come with each play. It is no number, so nothing can be derived from it."""

    __slots__ = ("index",)

    def __init__(self, index: int) -> None:
        self.index = index


class Entry(NamedTuple):
    """A launch without its buffers."""

    bound: BoundPlan
    slots: list[int]
    scalars: Sequence[Any]
    fixed: bytes
    groups: int
    work: int


class Tape:
    def __init__(self, gpu: Runtime, entries: list[Entry], given: int, scratch_sizes: list[int], lent: int) -> None:
        """At the peak, `lent` more bytes are in use than the `given` slots hold."""
        self.limits = gpu.limits
        self.launches: list[Launch] = [None] * len(entries)  # type: ignore[list-item]
        self.work = sum(each.work for each in entries)
        self.checks_indices = any(each.bound.checks_indices for each in entries)
        self.scratch = [Buffer(None, size, -1) for size in scratch_sizes]
        self._gpu, self._entries, self._lent = gpu, entries, lent
        self._buffers: list[Any] = []  # as the launches have them
        self._users: dict[int, list[int]] = defaultdict(list)
        for number, entry in enumerate(entries):
            for slot in entry.slots:
                self._users[slot].append(number)
        # Parameters that do not fit among the immediates are uploaded for each play.
        self._spilled = [number for number, each in enumerate(entries) if not each.bound.kernel.immediate_bytes]
        for place, number in enumerate(self._spilled, given + len(scratch_sizes)):
            entries[number] = entries[number]._replace(slots=[*entries[number].slots, place])
            self._users[place].append(number)
        # The launches whose numbers change, by those numbers: all of an optimizer's are packed once.
        changing: dict[tuple[Any, ...], list[int]] = defaultdict(list)
        for number, each in enumerate(entries):
            if each.bound.kernel.immediate_bytes and Blank in map(type, each.scalars):
                changing[each.bound.scalars.format, *map(id, each.scalars)].append(number)
        self._changing = list(changing.values())

    def play(self, given: list[Buffer], numbers: Sequence[Any]) -> bool:
        """Returns False, with nothing queued, if there is no room for the scratch buffers."""
        gpu, launches, uploads = self._gpu, self.launches, []
        for number in self._spilled:
            uploads.append(gpu.upload(np.frombuffer(self._params(number, numbers), np.uint8)).storage)
        gpu.allocator.count_lent(self._lent)
        for _ in range(_ATTEMPTS):
            if not (all(map(_IS_FREE, self.scratch)) or self._find_scratch()):
                break
            buffers = [*given, *self.scratch, *map(_BUFFER, uploads)]
            if buffers != self._buffers:
                self._rebind(buffers, numbers)
            for alike in self._changing:
                scalars = self._scalars(alike[0], numbers)
                for number in alike:
                    launches[number] = launches[number].with_params(scalars + self._entries[number].fixed)
            if gpu.stream.play(self):
                return True
        return False

    def _params(self, number: int, numbers: Sequence[Any]) -> bytes:
        return self._scalars(number, numbers) + self._entries[number].fixed

    def _scalars(self, number: int, numbers: Sequence[Any]) -> bytes:
        entry = self._entries[number]
        return packed(entry.bound.scalars, [numbers[x.index] if type(x) is Blank else x for x in entry.scalars])

    def _find_scratch(self) -> bool:
        """Replace the buffers that tensors have taken."""
        busy = set(self.scratch)
        for place, old in enumerate(self.scratch):
            if not old.free:
                if not (new := self._gpu.allocator.lend(old.size, busy)):
                    return False
                self.scratch[place] = new
                busy.add(new)
        return True

    def _rebind(self, buffers: list[Buffer], numbers: Sequence[Any]) -> None:
        before, self._buffers = self._buffers, []  # if this is interrupted, the next play prepares them all
        changed = itertools.compress(itertools.count(), map(operator.is_not, buffers, before))
        for number in {n for slot in changed for n in self._users[slot]} if before else range(len(self._entries)):
            bound, slots, _, _, groups, work = self._entries[number]
            if old := self.launches[number]:
                params = old.params
            else:
                params = self._params(number, numbers) if bound.kernel.immediate_bytes else b""
            self.launches[number] = self._gpu.prepared(bound, [buffers[slot] for slot in slots], params, groups, work)
        self._buffers = buffers
