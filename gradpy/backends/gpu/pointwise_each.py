"""Launches one formula over many small tensors at once, as a launch costs more than any one of them."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from gradpy.backends.array import Array
from gradpy.backends.base import PointwiseCall
from gradpy.backends.gpu.limits import Limits
from gradpy.backends.gpu.plan import CACHE_SIZE, Operand, Plan, make_plan
from gradpy.backends.gpu.pointwise import formula_constants, in_range, pointwise
from gradpy.backends.gpu.runtime import Runtime
from gradpy.core import dtypes
from gradpy.core.layout import Layout, contiguous
from gradpy.formula.formula import Formula

_MOST_SETS = 8


def pointwise_each(gpu: Runtime, formula: Formula, calls: Sequence[PointwiseCall]) -> None:
    # A software adapter runs every set's branch for every element, so there only tiny tensors gain.
    largest = min(1024 if gpu.limits.software else 2**18, gpu.limits.binding_bytes // 4)
    alike: dict[Any, list[list[Array]]] = defaultdict(list)
    for outs, args in calls:
        layout = outs[0].layout
        arrays = list(dict.fromkeys(each for each in (*outs, *args) if isinstance(each, Array)))
        plain = contiguous(dtypes.float32, layout.shape)
        if layout.numel > largest or 2 * len(arrays) >= gpu.limits.bindings or any(a.layout != plain for a in arrays):
            pointwise(gpu, formula, layout.dtype, outs, args)
            continue
        slots = tuple([arrays.index(each) if isinstance(each, Array) else None for each in (*outs, *args)])
        alike[slots, tuple([in_range(each) for each in args if not isinstance(each, Array)])].append(arrays)
    for (slots, scalars), sets in alike.items():
        step = min(_MOST_SETS, (gpu.limits.bindings - 1) // len(sets[0]))
        for first in range(0, len(sets), step):
            chosen = sets[first : first + step]
            plan = _plan(gpu.limits, formula, slots, tuple([each[0].layout for each in chosen]))
            gpu.launch(plan, list(itertools.chain(*chosen)), scalars)


@lru_cache(maxsize=CACHE_SIZE)
def _plan(limits: Limits, formula: Formula, slots: tuple[int | None, ...], layouts: tuple[Layout, ...]) -> Plan:
    ends = list(itertools.accumulate(each.numel for each in layouts))
    count = len(set(slots) - {None})
    return make_plan(
        limits,
        "pointwise_each",
        [Operand(f"set{s}_{k}", each, writable=True) for s, each in enumerate(layouts) for k in range(count)],
        name=formula.name,
        jobs=ends[-1],
        constants=formula_constants(formula, "f32") | {"slots": slots, "sets": len(layouts)},
        params={f"end{s}": end for s, end in enumerate(ends)},
        scalars={f"in{i}": "f32" for i, slot in enumerate(slots[len(formula.outputs) :]) if slot is None},
        offsets=False,
    )
