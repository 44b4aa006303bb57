"""Launch plans: everything about a launch that follows from its layouts, worked out once and cached."""

from __future__ import annotations

import struct
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from gradpy.backends.gpu.runtime import faults, shaders
from gradpy.backends.gpu.runtime.limits import MEMORY_WORK, Limits
from gradpy.backends.gpu.runtime.records import Kernel, Staging, Windows
from gradpy.core.layout import Layout, collapse
from gradpy.core.shapes import Shape

CACHE_SIZE = 1024  # plans kept by each launcher

# A scalar's WGSL type, its format in `struct`, and the type of the field that carries it.
_SCALARS = {"f32": ("f", "f32"), "i32": ("i", "i32"), "u32": ("I", "u32"), "i64": ("q", "vec2<u32>")}


class Operand(NamedTuple):
    """An array that a kernel uses. The kernel counts its addresses from the layout's offset."""

    name: str
    layout: Layout
    width: int = 1  # neighbouring elements moved by one load or store
    writable: bool = False
    shared: bool = False  # only read, but perhaps in a buffer that is written, and wgpu will not bind one both ways


class LaunchPlan(NamedTuple):
    kernel: Kernel
    windows: Windows
    scalars: struct.Struct  # packs the values that change from call to call
    dispatches: tuple[tuple[bytes, int, int], ...]  # the other parameters, workgroups and work of each
    checks_indices: bool
    staged: tuple[Staging, ...]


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


def pages(limits: Limits, layout: Layout) -> tuple[int, int]:
    """The byte at which an array's bindings start, and how many it needs."""
    end = layout.end * layout.dtype.itemsize
    if end <= limits.binding_bytes or not layout.numel:
        return 0, 1  # from the start of the buffer, so that every view shares a bind group
    start = layout.offset * layout.dtype.itemsize // limits.alignment * limits.alignment
    return start, ceil_div(end - start, limits.binding_bytes)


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
) -> LaunchPlan:
    """Plan `jobs` invocations of a template, in workgroups of `threads`.

    `constants` specialise the kernel. `params` are integers that it reads from `p`, as are the `scalars`,
    whose values come with each launch. `indices_of` names the op to blame for a bad index. If every operand
    starts its buffer, leaving out the `offsets` saves room among the parameters. The kernel loads each
    element of its inputs about `passes` times.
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
    bindings, windows, staged = [], [], []
    for slot, operand in enumerate(operands):
        label, layout, width, writable, shared = operand
        type = shaders.element_type(limits, layout.dtype)
        if offsets and (staging := _staging(limits, slot, operand, work, passes)):
            start = staging.start
            bindings.append(shaders.Binding(label, layout.dtype, type, width, False, 1, True, staging.words))
            windows.append((slot, 0, 0))
            staged.append(staging)
        else:
            start, count = pages(limits, layout)
            bindings.append(shaders.Binding(label, layout.dtype, type, width, writable or shared, count, offsets))
            windows += [(slot, start + page * limits.binding_bytes, limits.binding_bytes) for page in range(count)]
        if offsets:
            values[f"{label}_offset"] = layout.offset - start // layout.dtype.itemsize

    packer = struct.Struct("<" + "".join(_SCALARS[type][0] for type in scalars.values()))
    if (packer.size // 4 + len(values)) % 2 == 0:
        values["padding"] = 0  # a struct with 64-bit fields is a multiple of 8 bytes long
    fields = [(field, _SCALARS[type][1]) for field, type in scalars.items()]
    fields += [(field, "u32") for field in ("first_group", *values)]
    size = packer.size + 4 * (1 + len(values))
    immediate_bytes = size if size <= limits.immediate_bytes else 0
    for extra in range((not immediate_bytes) + bool(indices_of)):
        windows.append((len(operands) + extra, 0, limits.buffer_bytes))
    if len(windows) > limits.bindings:
        raise RuntimeError(
            f"{name}: its tensors need {len(windows)} bindings of {limits.binding_bytes:,} bytes, and this "
            f"adapter gives a kernel {limits.bindings}. Use a smaller batch."
        )

    ranks = tuple((space.name, (len(space.shape), tuple(space.strides))) for space in spaces)
    specialised = (*constants.items(), ("threads", threads), ("spaces", ranks))
    kernel = shaders.kernel(
        limits, name, template, specialised, tuple(bindings), tuple(fields), immediate_bytes, bool(indices_of)
    )
    dispatches = _dispatches(limits, values, ceil_div(jobs, threads), work)
    return LaunchPlan(kernel, tuple(windows), packer, dispatches, bool(indices_of), tuple(staged))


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


def _dispatches(limits: Limits, values: dict[str, int], groups: int, work: int) -> tuple[tuple[bytes, int, int], ...]:
    """Split workgroups into dispatches that the adapter accepts and finishes quickly."""
    if not groups:
        return ()
    step = max(1, min(limits.groups, groups * limits.submit_work // max(work, 1)))
    words = [value % 2**32 for value in values.values()]
    counts = ((first, min(step, groups - first)) for first in range(0, groups, step))
    return tuple(
        (struct.pack(f"<{1 + len(words)}I", first, *words), count, work * count // groups) for first, count in counts
    )
