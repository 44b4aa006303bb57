"""Joins steps, so that values stay in registers and fewer kernels are launched."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from gradpy.compiler.passes.groups import FUSABLE, Group, IsRead, Kernel, compute_type
from gradpy.compiler.passes.memory import Room
from gradpy.compiler.steps import Block, Ref, Step
from gradpy.core import dtypes

# The most scalar operations, arrays and numbers in a kernel. More would be slow to compile, or overflow the
# launch's parameters. A product's epilogue is unrolled for each of a thread's results, so it gets fewer.
_POINTWISE_LIMITS = (160, 12, 16)
_EPILOGUE_LIMITS = (24, 5, 4)
_ANCHORS = ("matmul", "conv", "reduce", "normalize", "normalize_grad", "softmax", "softmax_grad")


def fused(steps: list[Step], kept: set[Block]) -> list[Step]:
    schedule = _Schedule(steps, kept)
    schedule.join(anchors=False)
    schedule.join(anchors=True)  # afterward, so that a product or a reduction takes a whole chain or none of it
    return schedule.steps()


@dataclass(eq=False)
class _Slot:
    """A place in the order of launches."""

    position: int
    step: Step
    group: Group | None
    reads: set[Block]
    writes: set[Block]


class _Schedule:
    def __init__(self, steps: list[Step], kept: set[Block]) -> None:
        self._kept = kept
        self._rooms = {kind: Room(steps, kept, kind) for kind in {step.backend.device.type for step in steps}}
        self._positions = {step: position for position, step in enumerate(steps)}
        self._readers: dict[Block, list[Step]] = defaultdict(list)
        self._users: dict[Block, set[_Slot]] = defaultdict(set)
        self._slots: dict[int, _Slot] = {}
        for position, step in enumerate(steps):
            reads, writes = ({ref.block for ref in refs} for refs in (step.reads, step.writes))
            slot = self._slots[position] = _Slot(position, step, None, reads, writes)
            if step.primitive == "pointwise" and compute_type(step) in FUSABLE:
                slot.group = Group.of(step)
            for block in reads:
                self._readers[block].append(step)
            for block in reads | writes:
                self._users[block].add(slot)

    def steps(self) -> list[Step]:
        slots = [self._slots[position] for position in sorted(self._slots)]
        return [each.group.step(self._is_read(each.group)) if each.group else each.step for each in slots]

    def join(self, anchors: bool) -> None:
        for position in sorted(self._slots):
            slot = self._slots.get(position)
            if slot and anchors and _takes_epilogue(slot.step):
                slot.group = Group.of(slot.step)
            while slot and slot.group:
                slot = next(filter(None, (self._joined(each, slot) for each in self._producers(slot))), None)

    def _producers(self, slot: _Slot) -> list[_Slot]:
        """The last writer of each of its blocks, latest first."""
        found = set()
        for block in slot.reads | slot.writes:
            writers = (each for each in self._users[block] if each.position < slot.position and block in each.writes)
            found.add(max(writers, key=lambda each: each.position, default=None))
        return sorted((each for each in found if each and each.group), key=lambda each: -each.position)

    def _joined(self, early: _Slot, late: _Slot) -> _Slot | None:
        assert early.group and late.group
        rises = self._can_cross(late, early.position, late.position)
        if not rises and (early.group.anchor or not self._can_cross(early, early.position, late.position)):
            return None
        group = early.group.followed_by(late.group)
        if not group or not _fits(group, kernel := group.kernel(self._is_read(group))):
            return None
        apart = sum(len(each.kernel(self._is_read(each)).outs) for each in (early.group, late.group))
        if not rises and len(kernel.outs) >= apart:  # waiting would keep its inputs alive, and save no store
            return None
        staying, leaving = (early, late) if rises else (late, early)
        if not self._make_room(leaving, staying):
            return None
        del self._slots[leaving.position]
        for block in leaving.reads | leaving.writes:
            self._users[block].remove(leaving)
            self._users[block].add(staying)
        staying.group = group
        staying.reads |= leaving.reads
        staying.writes |= leaving.writes
        return staying

    def _make_room(self, leaving: _Slot, staying: _Slot) -> bool:
        """Without a limit, a running sum of many products would wait for all of them."""
        temporaries = (block for block in leaving.reads | leaving.writes if block.temporary)
        uses = {block: {each.position for each in self._users[block]} for block in temporaries}
        return self._rooms[leaving.step.backend.device.type].merge(leaving.position, staying.position, uses)

    def _can_cross(self, slot: _Slot, start: int, end: int) -> bool:
        """Whether it is independent of everything between two positions."""
        return not any(
            start < other.position < end and (block in slot.writes or block in other.writes)
            for block in slot.reads | slot.writes
            for other in self._users[block]
        )

    def _is_read(self, group: Group) -> IsRead:
        inside = {each.step for each in group.statements}

        def is_read(step: Step, ref: Ref) -> bool:
            later = (each for each in self._readers[ref.block] if self._positions[each] > self._positions[step])
            return not ref.block.temporary or ref.block in self._kept or not inside.issuperset(later)

        return is_read


def _takes_epilogue(step: Step) -> bool:
    if step.primitive not in _ANCHORS or not step.backend.fused or step.args.get("where") is not None:
        return False
    return step.writes[0].layout.dtype._compute is dtypes.float32 and all(ref.layout.numel for ref in step.refs)


def _fits(group: Group, kernel: Kernel) -> bool:
    size, arrays, numbers = _EPILOGUE_LIMITS if group.anchor else _POINTWISE_LIMITS
    if fused := group.statements[0].step.backend.fused:
        arrays = min(arrays, fused.max_arrays)
    if group.anchor and not all(ref.layout.is_contiguous or ref.layout.is_broadcast for ref in kernel.arrays):
        return False  # scattered accesses would slow the anchor down
    given = len(kernel.outs) + len(kernel.args) - len(kernel.arrays)
    return kernel.size <= size and len(kernel.arrays) <= arrays and given <= numbers
