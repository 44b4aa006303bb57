"""Joins steps, so that values stay in registers and fewer kernels are launched."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace

from gradpy.compiler.passes.groups import FUSABLE, Group, IsRead, Kernel, compute_type
from gradpy.compiler.passes.prune import prune
from gradpy.compiler.steps import Block, Ref, Step
from gradpy.core import dtypes

# The most scalar operations, arrays and numbers in a kernel. More would be slow to compile, or overflow the
# launch's parameters. A product's epilogue is unrolled for each of a thread's results, so it gets fewer.
_POINTWISE_LIMITS = (160, 12, 16)
_EPILOGUE_LIMITS = (24, 5, 4)
_INLINED = 4  # the most steps behind a constant


def optimized(steps: list[Step], kept: set[Block]) -> list[Step]:
    """Steps with the same effect on the inputs and on the `kept` blocks."""
    schedule = _Schedule(prune(_constants_inlined(prune(steps, kept)), kept), kept)
    schedule.join(products=False)
    schedule.join(products=True)  # afterward, so that a product takes a whole chain or none of it
    return _batched(schedule.steps())


def _constants_inlined(steps: list[Step]) -> list[Step]:
    """A block that is filled with one value, such as a loss's own gradient, need not be read."""
    constants: dict[Block, tuple[Step, int]] = {}
    result = []
    for step in steps:
        found = []
        if step.primitive == "pointwise" and (dtype := compute_type(step)) in FUSABLE:
            found = [ref for ref in step.reads if ref.block in constants and ref.layout.dtype is dtype]
            args = [
                constants[each.block][0] if isinstance(each, Ref) and each in found else each
                for each in step.args["args"]
            ]
            step = replace(step, args=step.args | {"args": args}, reads=[ref for ref in step.reads if ref not in found])
        count = 1 + sum(constants[ref.block][1] for ref in found)
        for ref in step.writes:
            constants.pop(ref.block, None)
        if step.primitive == "pointwise" and not step.reads and len(step.writes) == 1 and count <= _INLINED:
            (ref,) = step.writes
            if ref.whole and ref.layout.dtype is step.args["dtype"]:
                constants[ref.block] = step, count
        result.append(step)
    return result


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

    def join(self, products: bool) -> None:
        for position in sorted(self._slots):
            slot = self._slots.get(position)
            if slot and products and _takes_epilogue(slot.step):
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
        if not rises and (early.group.product or not self._can_cross(early, early.position, late.position)):
            return None
        group = early.group.followed_by(late.group)
        if not group or not _fits(group, kernel := group.kernel(self._is_read(group))):
            return None
        apart = sum(len(each.kernel(self._is_read(each)).outs) for each in (early.group, late.group))
        if not rises and len(kernel.outs) >= apart:  # waiting would keep its inputs alive, and save no store
            return None
        staying, leaving = (early, late) if rises else (late, early)
        del self._slots[leaving.position]
        for block in leaving.reads | leaving.writes:
            self._users[block].remove(leaving)
            self._users[block].add(staying)
        staying.group = group
        staying.reads |= leaving.reads
        staying.writes |= leaving.writes
        return staying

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
    if step.primitive not in ("matmul", "conv") or not step.backend.fused:
        return False
    return step.writes[0].layout.dtype._compute is dtypes.float32 and all(ref.layout.numel for ref in step.refs)


def _fits(group: Group, kernel: Kernel) -> bool:
    size, arrays, numbers = _EPILOGUE_LIMITS if group.product else _POINTWISE_LIMITS
    if fused := group.statements[0].step.backend.fused:
        arrays = min(arrays, fused.max_arrays)
    if group.product and not all(ref.layout.is_contiguous or ref.layout.is_broadcast for ref in kernel.arrays):
        return False  # scattered accesses would slow the product down
    given = len(kernel.outs) + len(kernel.args) - len(kernel.arrays)
    return kernel.size <= size and len(kernel.arrays) <= arrays and given <= numbers


def _batched(steps: list[Step]) -> list[Step]:
    """Lets the neighbouring updates of different parameters share launches again."""
    result: list[Step] = []
    used: dict[Block, list[tuple[Ref, bool]]] = defaultdict(list)  # by the last step, and whether it writes them
    for step in steps:
        if not (step.batched and step.backend.fused and step.args["dtype"] is step.writes[0].layout.dtype):
            result.append(step)
            continue
        last = result[-1] if result else step
        uses = [(ref, ref in step.writes) for ref in step.refs]
        alike = (
            last.primitive == "pointwise_each"
            and last.backend is step.backend
            and last.ops[: len(step.ops)] == step.ops
        )
        clashes = (
            ref.overlaps(other) and (writes or written) for ref, writes in uses for other, written in used[ref.block]
        )
        if not alike or last.args["formula"] is not step.args["formula"] or any(clashes):
            last = Step("pointwise_each", step.backend, {"formula": step.args["formula"], "calls": []}, step.ops)
            result.append(last)
            used.clear()
        last.args["calls"].append((step.args["outs"], step.args["args"]))
        last.reads += step.reads
        last.writes += step.writes
        for ref, writes in uses:
            used[ref.block].append((ref, writes))
    return result
