"""Finishes a launch plan once it is known which operands share a buffer: its bindings, parameters and dispatches."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from gradpy.backends.gpu.runtime import shaders
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.records import Bindings, Kernel, Staging, bindings_of
from gradpy.backends.gpu.runtime.regions import Move, Operand, Region, arrange, needed
from gradpy.core import dtypes
from gradpy.core.shapes import ceil_div

# For each operand, the first that has the same buffer; or nothing, if each has its own.
Owners = tuple[int, ...]

# A scalar's WGSL type, its format in `struct`, and the type of the field that carries it.
_SCALARS = {
    "f32": ("f", "f32"),
    "i32": ("i", "i32"),
    "u32": ("I", "u32"),
    "i64": ("q", "vec2<u32>"),
    "u64": ("Q", "vec2<u32>"),
    "c64": ("ff", "vec2<f32>"),  # the launch gives both parts
}


class BoundPlan(NamedTuple):
    """A plan for one way in which its operands share buffers."""

    kernel: Kernel
    bindings: Bindings
    scalars: struct.Struct  # packs the values that change from call to call
    dispatches: tuple[tuple[bytes, int, int], ...]  # the other parameters, workgroups and work of each
    checks_indices: bool
    staged: tuple[Staging, ...]
    moves: tuple[Move, ...]


def packed(packer: struct.Struct, scalars: Sequence[Any]) -> bytes:
    try:
        return packer.pack(*scalars)
    except OverflowError:  # past the range of float32 lies infinity
        return packer.pack(*(math.inf * x if abs(x) >= dtypes.FLOAT32_OVERFLOW else x for x in scalars))


class Source(NamedTuple):
    name: str
    template: str
    constants: tuple[tuple[str, Any], ...]
    values: dict[str, int]
    scalars: Mapping[str, str]
    checks_indices: bool
    trusted: bool


class Costs(NamedTuple):
    groups: int
    work: int
    least_work: int  # of any dispatch, however few its workgroups
    passes: int


def bound(
    limits: Limits, source: Source, operands: Sequence[Operand], costs: Costs, offsets: bool, owners: Owners
) -> BoundPlan:
    name, template, constants, values, scalars, checks_indices, trusted = source
    packer = struct.Struct("<" + "".join(_SCALARS[type][0] for type in scalars.values()))
    words = packer.size // 4 + 1 + len(values) + len(operands) * offsets
    size = 8 * ceil_div(words, 2)  # a struct with 64-bit fields is a multiple of 8 bytes long
    immediate_bytes = size if size <= limits.immediate_bytes else 0
    extras = (not immediate_bytes) + checks_indices
    room = limits.bindings - extras

    stagings = (_staging(limits, slot, each, costs.work, costs.passes) for slot, each in enumerate(operands))
    staged = {each.slot: each for each in stagings if each and offsets and len(operands) <= room}
    in_buffers = {slot: each for slot, each in enumerate(operands) if slot not in staged}
    regions, moves = arrange(limits, in_buffers, _among(in_buffers, owners), room, scratch=len(operands))
    if moves and not offsets:
        return bound(limits, source, operands, costs, True, owners)
    if needed(limits, regions) > room:
        raise RuntimeError(
            f"{name}: its tensors are larger than this adapter lets one kernel reach, which is {limits.bindings} "
            f"bindings of {limits.binding_bytes:,} bytes. Use a smaller batch."
        )

    blocks: list[shaders.Block] = []
    places: dict[int, tuple[int, int]] = {}  # by slot: the block, and the byte of it from which the layout counts
    windows = []
    for region in regions:
        places |= {slot: (len(blocks), origin - region.start) for slot, origin in region.origins.items()}
        blocks.append(_block(limits, region, [operands[slot] for slot in region.origins]))
        starts = range(region.start, region.end, limits.binding_bytes)
        windows += [(region.slot, start, min(limits.binding_bytes, region.end - start)) for start in starts]
    for slot, staging in staged.items():
        places[slot] = len(blocks), -staging.start
        blocks.append(shaders.Block(operands[slot].name, staging.words, texture=True))
        windows.append((slot, 0, 0))
    windows += [(len(operands) + bool(moves) + extra, 0, limits.buffer_bytes) for extra in range(extras)]

    arrays, values = [], dict(values)
    for slot, (label, layout, width, writable) in enumerate(operands):
        block, origin = places[slot]
        type = shaders.element_type(layout.dtype)
        arrays.append(shaders.Binding(label, layout.dtype, type, width, writable, offsets, blocks[block]))
        if offsets:
            values[f"{label}_offset"] = layout.offset + origin // layout.dtype.itemsize
    if words % 2:
        values["padding"] = 0
    fields = [(field, _SCALARS[type][1]) for field, type in scalars.items()]
    fields += [(field, "u32") for field in ("first_group", *values)]
    kernel = shaders.kernel(
        limits,
        name,
        template,
        constants,
        tuple(blocks),
        tuple(arrays),
        tuple(fields),
        immediate_bytes,
        checks_indices,
        trusted,
    )
    dispatches = _dispatches(limits, values, costs)
    bindings = bindings_of(kernel.bindings, tuple(windows))
    return BoundPlan(kernel, bindings, packer, dispatches, checks_indices, tuple(staged.values()), tuple(moves))


def _among(slots: Iterable[int], owners: Owners) -> dict[int, int]:
    """For each of the slots, the first of them with the same buffer."""
    firsts: dict[int, int] = {}
    return {slot: firsts.setdefault(owners[slot] if owners else slot, slot) for slot in slots}


def _block(limits: Limits, region: Region, members: list[Operand]) -> shaders.Block:
    """One access moves as many words as every operand in the region can."""
    sizes = [each.width * each.layout.dtype.itemsize for each in members]
    atomic = any(each.writable and size < 4 for each, size in zip(members, sizes))
    words = min(ceil_div(min(sizes), 4), limits.widest)
    paired = limits.widest == 8 and words > 1
    return shaders.Block(members[0].name, words, region.pages(limits), region.writable, paired, atomic)


def _staging(limits: Limits, slot: int, operand: Operand, work: int, passes: int) -> Staging | None:
    """How an operand gets into a texture, if that pays: it must not be a few elements of a large array."""
    layout = operand.layout
    start = layout.offset * layout.dtype.itemsize // 64 * 64
    size = layout.end * layout.dtype.itemsize - start
    if operand.writable or not layout.numel or work < limits.texture_work or size > min(limits.texture_bytes, work):
        return None
    # One core copies while all would load, so with many cores only an input that is loaded often gains.
    cost = passes * layout.numel * layout.dtype.itemsize * (1 if operand.width == 8 else 2)
    if 2 * cost < limits.cores * (size - 64):
        return None
    return Staging(slot, start, size, min(ceil_div(operand.width * layout.dtype.itemsize, 4), 4))


def _dispatches(limits: Limits, values: dict[str, int], costs: Costs) -> tuple[tuple[bytes, int, int], ...]:
    """Split workgroups into dispatches that the adapter accepts and finishes quickly."""
    groups, work, least_work, _ = costs
    if not groups:
        return ()
    step = max(1, min(limits.groups, groups * limits.submit_work // max(work, 1)))
    words = [value % 2**32 for value in values.values()]
    counts = ((first, min(step, groups - first)) for first in range(0, groups, step))
    return tuple(
        (struct.pack(f"<{1 + len(words)}I", first, *words), count, max(work * count // groups, least_work))
        for first, count in counts
    )
