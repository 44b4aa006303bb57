"""Launches independent calls that differ only in their arrays as one, as a launch costs more than a small kernel.

The kernel is the one that each call would have had, so the results are the same to the bit. See `wgsl/lib/main.wgsl`.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from gradpy.backends.array import Array
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan
from gradpy.backends.gpu.runtime.regions import pages
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core.layout import Layout


class _Collector:
    """Stands in for a GPU, and keeps one call's launches back."""

    def __init__(self, gpu: Runtime) -> None:
        self.limits, self._gpu = gpu.limits, gpu
        self.launches: list[tuple[LaunchPlan, Sequence[Array], Sequence[Any]]] = []
        self.has_scratch = False

    def empty(self, layout: Layout) -> Array:
        self.has_scratch = True
        return self._gpu.empty(layout)

    def launch(self, plan: LaunchPlan, arrays: Sequence[Array], scalars: Sequence[Any] = ()) -> None:
        self.launches.append((plan, arrays, scalars))


def side_by_side(gpu: Runtime, primitive: str, **arguments: list[Any]) -> None:
    """Each argument lists its value for each call."""
    alike: dict[tuple[Any, ...], list[Sequence[Array]]] = defaultdict(list)  # by plan and scalars
    for values in zip(*arguments.values()):
        getattr(type(gpu), primitive)(call := _Collector(gpu), **dict(zip(arguments, values)))
        if len(call.launches) == 1 and not call.has_scratch:
            plan, arrays, scalars = call.launches[0]
            alike[plan, *scalars].append(arrays)
        else:  # together, each would need scratch memory of its own
            while call.launches:
                gpu.launch(*call.launches.pop(0))
    for (plan, *scalars), sets in alike.items():
        step = _most_sets(plan)
        for part in (sets[first : first + step] for first in range(0, len(sets), step)):
            gpu.launch(_repeated(plan, len(part)) if len(part) > 1 else plan, [*itertools.chain(*part)], scalars)


def _most_sets(plan: LaunchPlan) -> int:
    """Offsets would not fit among the immediates."""
    limits, layouts = plan.limits, [each.layout for each in plan.operands]
    if any(each.offset or pages(limits, each) > 1 for each in layouts):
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
