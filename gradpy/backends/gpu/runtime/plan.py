"""Launch plans: everything about a launch that follows from its layouts, worked out once and cached."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from gradpy.backends.gpu.runtime import faults, shaders
from gradpy.backends.gpu.runtime.limits import MEMORY_WORK, STEP_WORK, Limits
from gradpy.backends.gpu.runtime.records import Kernel, Staging, Windows
from gradpy.backends.gpu.runtime.regions import Move, Operand, Region, arrange, needed
from gradpy.core.layout import Layout, collapse
from gradpy.core.shapes import Shape

CACHE_SIZE = 1024  # plans kept by each launcher

# For each operand, the first that has the same buffer; or nothing, if each has its own.
Owners = tuple[int, ...]

# A scalar's WGSL type, its format in `struct`, and the type of the field that carries it.
_SCALARS = {"f32": ("f", "f32"), "i32": ("i", "i32"), "u32": ("I", "u32"), "i64": ("q", "vec2<u32>")}


class BoundPlan(NamedTuple):
    """A plan for one way in which its operands share buffers."""

    kernel: Kernel
    windows: Windows
    scalars: struct.Struct  # packs the values that change from call to call
    dispatches: tuple[tuple[bytes, int, int], ...]  # the other parameters, workgroups and work of each
    checks_indices: bool
    staged: tuple[Staging, ...]
    moves: tuple[Move, ...]


class LaunchPlan(dict[Owners, BoundPlan]):
    """Looked up by the operands' owners, which only a launch knows."""

    def __init__(self, bind: Callable[[Owners], BoundPlan]) -> None:
        self._bind = bind

    def __missing__(self, owners: Owners) -> BoundPlan:
        return self.setdefault(owners, self._bind(owners))


class Space(NamedTuple):
    """A shape to walk in row-major order, and each operand's strides in it. See `wgsl/lib/walk.wgsl`."""

    name: str
    shape: Shape
    strides: dict[str, Shape]

    @classmethod
    def of(cls, name: str, shape: Shape, **strides: Shape) -> Space:
        """Collapsed, so that most spaces have rank 1 or 2."""
        sizes, merged = collapse(shape, list(strides.values()))
        return cls(name, sizes, dict(zip(strides, merged)))

    def params(self) -> dict[str, int]:
        params = {f"{self.name}_size{dim}": size for dim, size in enumerate(self.shape) if dim}
        for operand, strides in self.strides.items():
            params |= {f"{self.name}_{operand}{dim}": stride for dim, stride in enumerate(strides)}
        return params

    def width(self, limits: Limits, operand: str, layout: Layout, *other_strides: int) -> int:
        """How many elements of an operand can be moved at once along the last dimension."""
        *outer, inner = self.strides[operand]
        return run_width(limits, layout, self.shape[-1], *outer, *other_strides) if inner == 1 else 1


def run_width(limits: Limits, layout: Layout, *multiples: int) -> int:
    """The widest load that stays aligned when addresses move from the layout's offset by `multiples`."""
    for width in (8, 4, 2) if layout.dtype.itemsize > 1 else (8, 4):
        if width <= limits.widest and not any(n % width for n in (layout.offset, *multiples)):
            return width
    return 1


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def lanes_for(limits: Limits, length: int) -> int:
    """How many threads share a row of `length` loads. Barriers are too slow on a software adapter."""
    if limits.software or length < 16:
        return 1
    return 32 if length < 1024 else 256


def threads_for(limits: Limits, jobs: int) -> int:
    """The workgroup size. A software adapter gives each core whole workgroups, so few jobs need small ones."""
    return 256 if jobs >= 4096 or not limits.software else 16


def make_plan(
    limits: Limits,
    template: str,
    operands: Sequence[Operand],
    *,
    jobs: int,
    threads: int | None = None,
    constants: Mapping[str, Any],
    params: Mapping[str, int],
    spaces: Sequence[Space] = (),
    scalars: Mapping[str, str] | None = None,
    work: int | None = None,
    name: str | None = None,
    indices_of: str | None = None,
    offsets: bool = True,
    passes: int = 1,
    steps: int = 1,
    trusted: bool = False,
) -> LaunchPlan:
    """Plan `jobs` invocations of a template, in workgroups of `threads`.

    `constants` specialise the kernel. `params` are integers that it reads from `p`, as are the `scalars`,
    whose values come with each launch. `indices_of` names the op to blame for a bad index. If every operand
    starts its buffer, leaving out the `offsets` saves room among the parameters. The kernel loads each
    element of its inputs about `passes` times, and a thread's loops have up to `steps` turns. It may be `trusted`
    if no address in it depends on a tensor's values.
    """
    name, scalars = name or template, scalars or {}
    threads = threads or threads_for(limits, jobs)
    largest = max(jobs, *(max(each.layout.numel, each.layout.end) for each in operands))
    if largest >= 2**31:
        raise RuntimeError(f"{name}: {largest:,} elements are too many for one op; the limit is {2**31 - 1:,}")

    values = {"jobs": jobs, **params}
    for space in spaces:
        values |= space.params()
    if indices_of:
        values["op"] = faults.code(indices_of)
    if work is None:
        work = MEMORY_WORK * sum(each.layout.numel for each in operands)
    ranks = tuple((space.name, (len(space.shape), tuple(space.strides))) for space in spaces)
    specialised = (*constants.items(), ("threads", threads), ("spaces", ranks))
    source = _Source(name, template, specialised, values, scalars, bool(indices_of), trusted and limits.trusts)
    costs = _Costs(ceil_div(jobs, threads), work, 0 if limits.software else steps * STEP_WORK, passes)
    return LaunchPlan(partial(_bound, limits, source, operands, costs, offsets))


class _Source(NamedTuple):
    name: str
    template: str
    constants: tuple[tuple[str, Any], ...]
    values: dict[str, int]
    scalars: Mapping[str, str]
    checks_indices: bool
    trusted: bool


class _Costs(NamedTuple):
    groups: int
    work: int
    least_work: int  # of any dispatch, however few its workgroups
    passes: int


def _bound(
    limits: Limits, source: _Source, operands: Sequence[Operand], costs: _Costs, offsets: bool, owners: Owners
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
        return _bound(limits, source, operands, costs, True, owners)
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
    return BoundPlan(kernel, tuple(windows), packer, dispatches, checks_indices, tuple(staged.values()), tuple(moves))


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


def _dispatches(limits: Limits, values: dict[str, int], costs: _Costs) -> tuple[tuple[bytes, int, int], ...]:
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
