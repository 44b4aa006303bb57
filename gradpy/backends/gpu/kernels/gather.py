"""Launches gathers. A scatter walks its lookup in the same way."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from gradpy.backends.array import Array
from gradpy.backends.base import Lookup
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan, Space, make_plan
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core.layout import Layout


def gather(gpu: Runtime, source: Array, lookup: Lookup, indices: Sequence[Array], out: Array) -> None:
    plan = _gather_plan(gpu.limits, source.layout, lookup, tuple(each.layout for each in indices), out.layout)
    gpu.launch(plan, [source, out, *indices])


def lookup_space(name: str, dims: Sequence[int], lookup: Lookup, indices: Sequence[Layout], values: Layout) -> Space:
    layouts = {"table": lookup.base, "values": values} | {f"index{i}": each for i, each in enumerate(indices)}
    strides = {operand: each.permute(dims).strides for operand, each in layouts.items()}
    return Space.of(name, values.permute(dims).shape, **strides)


def lookup_width(limits: Limits, spaces: Sequence[Space], table: Layout, lookup: Lookup, values: Layout) -> int:
    """Whole runs can move at once if the indices stay the same along the last dimension of `spaces[0]`."""
    space, *others = spaces
    if any(space.strides[f"index{i}"][-1] for i in range(len(lookup.axes))):
        return 1
    jumps = [stride for _, stride in lookup.axes]
    return min(
        space.width(limits, "table", table, *jumps, *(s for each in others for s in each.strides["table"])),
        space.width(limits, "values", values, *(s for each in others for s in each.strides["values"])),
    )


def lookup_axes(lookup: Lookup) -> dict[str, int]:
    params: dict[str, int] = {}
    for i, (size, stride) in enumerate(lookup.axes):
        params |= {f"axis{i}_size": size, f"axis{i}_stride": stride}
    return params


@lru_cache(maxsize=CACHE_SIZE)
def _gather_plan(
    limits: Limits, source: Layout, lookup: Lookup, indices: tuple[Layout, ...], out: Layout
) -> LaunchPlan:
    source, out = source.as_bits(), out.as_bits()
    space = lookup_space("space", range(len(out.shape)), lookup, indices, out)
    width = lookup_width(limits, [space], source, lookup, out)
    operands = [Operand("table", source, width), Operand("values", out, width, writable=True)]
    return make_plan(
        limits,
        "gather",
        operands + [Operand(f"index{i}", each) for i, each in enumerate(indices)],
        jobs=out.numel // width,
        constants={"indices": len(indices), "wrap": lookup.wrap},
        params=lookup_axes(lookup),
        spaces=[space],
        work=128 * out.numel,
        indices_of=lookup.op,
    )
