"""What the counting kernels share: teams that each take a tile of a row, and keys. See `wgsl/lib/bins.wgsl`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from gradpy.backends.array import Array
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import LaunchPlan, make_plan
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core import dtypes
from gradpy.core.layout import contiguous
from gradpy.core.shapes import ceil_div

_LANES = 256
_COUNT_WORK = 256  # of an element that is loaded and counted


def tile_length(limits: Limits) -> int:
    """Long enough that a tile's 256 counters cost little beside its elements.

    A processor's lanes each walk a tile, and would evict each other from its cache if they were a power of two apart.
    """
    return min(2064 if limits.software else 2048, limits.loop)


def key_bits(dtype: dtypes.dtype) -> int:
    """The bits in a key of `wgsl/lib/keys.wgsl`. A narrow float's are those that it can set in a float32."""
    if dtype is dtypes.float16:
        return 24
    return max(8 * dtype.itemsize, 16 if dtype.is_floating_point else 8)


def words(gpu: Runtime, *shape: int) -> Array:
    return gpu.empty(contiguous(dtypes.int32, shape))


def team_plan(
    limits: Limits,
    template: str,
    operands: Sequence[Operand],
    *,
    teams: int,
    visits: int,
    bins: int,
    claimable: int = 0,
    constants: Mapping[str, Any],
    params: Mapping[str, int],
    scalars: Mapping[str, str] | None = None,
) -> LaunchPlan:
    """Plan `teams` that have `bins` counters each, and load `visits` elements each."""
    lanes = 1 if limits.software else _LANES
    return make_plan(
        limits,
        template,
        operands,
        jobs=teams * lanes,
        threads=max(min(limits.workgroup_bytes // (4 * bins), 8), 1) if limits.software else _LANES,
        constants={"bins": bins, "claimable": claimable, **constants} | ({} if limits.software else {"by_group": True}),
        params=params,
        scalars=scalars,
        work=_COUNT_WORK * teams * (visits + bins),
        steps=ceil_div(visits, lanes),
    )
