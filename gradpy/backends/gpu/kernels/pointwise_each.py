"""Launches one formula over many small tensors at once, as a launch costs more than any one of them."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from gradpy.backends.array import Array
from gradpy.backends.gpu.kernels.pointwise import pointwise
from gradpy.backends.gpu.kernels.runs import Access, formula_constants
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan, make_plan, run_width
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.backends.gpu.runtime.shaders import element_type
from gradpy.core import dtypes
from gradpy.core.layout import Layout
from gradpy.core.shapes import ceil_div
from gradpy.formula.formula import Formula

_MOST_SETS = 8
_NARROW = 1024  # elements too few for wide loads to win back the time that they take to compile

Slots = tuple[int | None, ...]  # for each result and argument, which of a call's arrays it is; None for a scalar


def pointwise_each(gpu: Runtime, formula: Formula, outs: Sequence[list[Array]], args: Sequence[list[Any]]) -> None:
    columns: list[list[Array]] = []
    slots: list[int | None] = []
    for each in (*outs, *args):
        if type(each[0]) is Array and each not in columns:
            columns.append(each)
        slots.append(columns.index(each) if type(each[0]) is Array else None)
    sets = list(zip(*columns))
    numbers = list(zip(*(each for each in args if type(each[0]) is not Array))) or [()] * len(sets)
    kinds = tuple(map(dict[Any, int]().setdefault, numbers, itertools.count()))  # the first call with equal numbers
    layouts = tuple([each.layout for arrays in sets for each in arrays])
    for calls, plan in _plans(gpu.limits, formula, tuple(slots), layouts, kinds):
        first = calls[0]
        if plan is None:
            results = [each[first] for each in outs]
            pointwise(gpu, formula, results[0].layout.dtype, results, [each[first] for each in args])
        else:
            gpu.launch(plan, [each for call in calls for each in sets[call]], numbers[first])


@lru_cache(maxsize=CACHE_SIZE // 4)
def _plans(
    limits: Limits, formula: Formula, slots: Slots, layouts: tuple[Layout, ...], kinds: tuple[int, ...]
) -> list[tuple[list[int], LaunchPlan | None]]:
    """Each launch takes as many calls as its bindings and its parameters have room for. Others get no plan."""
    arrays = len(layouts) // len(kinds)
    sets = [layouts[first : first + arrays] for first in range(0, len(layouts), arrays)]
    plans: list[tuple[list[int], LaunchPlan | None]] = []
    alike: dict[tuple[int, dtypes.dtype], list[int]] = defaultdict(list)
    for call, each in enumerate(sets):
        if _is_simple(limits, each):
            alike[kinds[call], each[0].dtype._compute].append(call)
        else:
            plans.append(([call], None))
    for (_, dtype), calls in alike.items():
        offsets = any(each.offset for call in calls for each in sets[call])
        words = limits.immediate_bytes // 4 - slots.count(None) * dtype.itemsize // 4 - 3
        step = min(_MOST_SETS, (limits.bindings - 1) // arrays, max(words // (1 + arrays * offsets), 2))
        calls.sort(key=lambda call: _width(limits, sets[call]))  # so that kernels recur
        for part in (calls[first : first + step] for first in range(0, len(calls), step)):
            plans.append((part, _plan(limits, formula, slots, [sets[call] for call in part], offsets)))
    return plans


def _is_simple(limits: Limits, layouts: tuple[Layout, ...]) -> bool:
    """Whether the arrays of a call are small, and each is either in step with the others or a single value."""
    count, dtype = layouts[0].numel, layouts[0].dtype._compute
    return (
        0 < count <= (2**13 if limits.texture_bytes else 2**16 if limits.software else 2**20)
        and not dtype.is_complex
        and 2 * len(layouts) < limits.bindings
        and all(
            (each.dtype._compute if dtype.is_floating_point else each.dtype) is dtype
            and each.end * each.dtype.itemsize <= limits.binding_bytes
            and (not any(each.strides) or (each.is_contiguous and each.numel == count))
            for each in layouts
        )
    )


def _width(limits: Limits, layouts: tuple[Layout, ...]) -> int:
    count = layouts[0].numel
    return min(run_width(limits, each, count) for each in layouts if any(each.strides)) if count > _NARROW else 1


def _plan(limits: Limits, formula: Formula, slots: Slots, sets: list[tuple[Layout, ...]], offsets: bool) -> LaunchPlan:
    lanes, repeat = (limits.subgroup, 64) if limits.software else (1, 1)
    results, type = len(formula.outputs), element_type(sets[0][0].dtype)
    operands, described, runs = [], [], []
    for number, layouts in enumerate(sets):
        width = _width(limits, layouts)
        accesses = []
        for slot, layout in enumerate(layouts):
            name, single = f"set{number}_{slot}", slot > 0 and not any(layout.strides) and slot not in slots[:results]
            operands.append(Operand(name, layout, 1 if single else width, writable=True))
            accesses.append(Access("repeated", name, "0u") if single else Access("array", name, "index", "1u"))
        used = tuple(Access("scalar", f"in{i - results}") if x is None else accesses[x] for i, x in enumerate(slots))
        described.append((width, used[results:], used[:results]))
        runs.append(layouts[0].numel // width)
    return make_plan(
        limits,
        "pointwise_each",
        operands,
        name=formula.name,
        jobs=sum(ceil_div(count, lanes * repeat) * lanes for count in runs),
        threads=16 if limits.software else 256,
        constants=formula_constants(formula, type) | {"sets": tuple(described), "lanes": lanes, "repeat": repeat},
        params={f"runs{number}": count for number, count in enumerate(runs)},
        scalars={f"in{i}": type for i, slot in enumerate(slots[results:]) if slot is None},
        offsets=offsets,
    )
