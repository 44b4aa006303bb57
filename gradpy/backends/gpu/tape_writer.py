"""A stand-in for a GPU, on which the usual launchers write a tape. Its memory is slots, and nothing runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

from gradpy.backends.array import Array, Storage
from gradpy.backends.gpu.backend import GpuBackend
from gradpy.backends.gpu.runtime.allocator import PooledBuffer, pooled_size
from gradpy.backends.gpu.runtime.binding import BoundPlan
from gradpy.backends.gpu.runtime.records import Buffer
from gradpy.backends.gpu.runtime.runtime import GpuStorage
from gradpy.backends.gpu.runtime.tape import Entry, Tape
from gradpy.core.layout import Layout


class TapeWriter(GpuBackend):
    """A slot is used again once its storage has died, as a buffer would be. So a tape needs the memory that the same
    calls need without one."""

    def __init__(self, gpu: GpuBackend) -> None:
        self.device, self.limits = gpu.device, gpu.limits
        self._gpu = gpu
        self._slots: list[Buffer] = []
        self._returned: list[PooledBuffer] = []
        self._free: dict[int, list[PooledBuffer]] = defaultdict(list)
        self._calls: list[tuple[BoundPlan, list[Buffer], Sequence[Any]]] = []
        self._taken = self._peak = 0

    def given(self, storage: Storage) -> Storage:
        """Stands for memory that each play is given. Once it has died, its slot serves others."""
        return GpuStorage(self, self._new(storage.data.size), storage.nbytes)

    def empty(self, layout: Layout) -> Array:
        nbytes = layout.numel * layout.dtype.itemsize
        size = pooled_size(nbytes, self._gpu.allocator.largest)
        while self._returned:
            slot = self._returned.pop()
            self._free[slot.size].append(slot)
            self._taken -= slot.size
        self._taken += size
        self._peak = max(self._peak, self._taken)
        slot = self._free[size].pop() if self._free[size] else self._new(size)
        return Array(GpuStorage(self, slot, nbytes), layout)

    def tape(self, inputs: list[Buffer], results: list[Buffer]) -> Tape:
        """A tape that is given buffers for these slots, in this order."""
        places = {slot: place for place, slot in enumerate(dict.fromkeys([*inputs, *results, *self._slots]))}
        entries = [
            Entry(bound, [places[each] for each in slots], scalars, *dispatch)
            for bound, slots, scalars in self._calls
            for dispatch in bound.dispatches
        ]
        given = len(inputs) + len(results)
        scratch = [slot.size for slot in places][given:]
        return Tape(self._gpu, entries, given, scratch, self._peak - sum(each.size for each in results))

    def _new(self, size: int) -> PooledBuffer:
        slot = PooledBuffer(None, size, len(self._slots))
        slot.give_back = partial(self._returned.append, slot)
        self._slots.append(slot)
        return slot

    launch = GpuBackend._launch_anew

    def _dispatch(self, bound: BoundPlan, buffers: list[Buffer], scalars: Sequence[Any], key: object = ()) -> None:
        self._calls.append((bound, buffers, scalars))
