"""Launches independent calls that differ only in their arrays as one, as a launch costs more than a small kernel.

The kernel is the one that each call would have had, so the results are the same to the bit. See `wgsl/lib/main.wgsl`.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from gradpy.backends.array import Array
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan
from gradpy.backends.gpu.runtime.regions import pages
from gradpy.backends.gpu.runtime.runtime import Runtime


class _Collector:
    """Stands in for a GPU, and keeps one call's launches back."""

    def __init__(self, gpu: Runtime) -> None:
        self.limits, self.empty = gpu.limits, gpu.empty
        self.launches: list[tuple[LaunchPlan, Sequence[Array], Sequence[Any]]] = []

    def launch(self, plan: LaunchPlan, arrays: Sequence[Array], scalars: Sequence[Any] = ()) -> None:
        self.launches.append((plan, arrays, scalars))


def side_by_side(gpu: Runtime, primitive: str, **arguments: list[Any]) -> None:
    """Each argument lists its value for each call. The calls have equal layouts, and equal numbers."""
    calls = []
    for values in zip(*arguments.values()):
        getattr(type(gpu), primitive)(collector := _Collector(gpu), **dict(zip(arguments, values)))
        calls.append(collector.launches)
    for stage in itertools.zip_longest(*calls):  # an input that has moved in its memory may change a call's launches
        launches = list(filter(None, stage))
        plan, _, scalars = launches[0]
        step = _most_sets(plan) if all(each[0] is plan for each in launches) else 1
        for part in (launches[first : first + step] for first in range(0, len(launches), step)):
            if len(part) == 1:
                gpu.launch(*part[0])
            else:
                gpu.launch(_repeated(plan, len(part)), [x for _, arrays, _ in part for x in arrays], scalars)


def _most_sets(plan: LaunchPlan) -> int:
    """A software adapter would run every set's loads for each of them. Offsets would not fit among the immediates."""
    limits, layouts = plan.limits, [each.layout for each in plan.operands]
    if limits.software or any(each.offset or pages(limits, each) > 1 for each in layouts):
        return 1
    return max((limits.bindings - 1) // len(layouts), 1)


@lru_cache(maxsize=CACHE_SIZE // 4)
def _repeated(plan: LaunchPlan, sets: int) -> LaunchPlan:
    source, costs = plan.source, plan.costs
    source = source._replace(
        constants=(*source.constants, ("sets_of_arrays", sets)), values=source.values | {"set_groups": costs.groups}
    )
    operands = [each._replace(name=f"{each.name}_set{number}") for number in range(sets) for each in plan.operands]
    costs = costs._replace(groups=sets * costs.groups, work=sets * costs.work)
    return LaunchPlan(plan.limits, source, operands, costs, offsets=False)
