"""Launch plans: everything about a launch that follows from its layouts, worked out once and cached."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from gradpy.backends.gpu.runtime import faults
from gradpy.backends.gpu.runtime.binding import BoundPlan, Costs, Owners, Source, bound
from gradpy.backends.gpu.runtime.limits import MEMORY_WORK, STEP_WORK, Limits
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.core.layout import Layout, collapse
from gradpy.core.shapes import Shape, ceil_div

CACHE_SIZE = 1024  # plans kept by each launcher


class LaunchPlan(dict[Owners, BoundPlan]):
    """Looked up by the operands' owners, which only a launch knows."""

    # It keys launches, by its identity.
    __hash__, __eq__, __ne__ = object.__hash__, object.__eq__, object.__ne__  # type: ignore[assignment]

    def __init__(self, limits: Limits, source: Source, operands: list[Operand], costs: Costs, offsets: bool) -> None:
        self.limits, self.source, self.operands, self.costs, self.offsets = limits, source, operands, costs, offsets

    def __missing__(self, owners: Owners) -> BoundPlan:
        return self.setdefault(owners, bound(self.limits, self.source, self.operands, self.costs, self.offsets, owners))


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
    source = Source(name, template, specialised, values, scalars, bool(indices_of), trusted and limits.trusts)
    costs = Costs(ceil_div(jobs, threads), work, 0 if limits.software else steps * STEP_WORK, passes)
    return LaunchPlan(limits, source, list(operands), costs, offsets)
