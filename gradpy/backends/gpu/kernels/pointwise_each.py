"""Launches one formula over many small tensors at once, as a launch costs more than any one of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import compress
from operator import attrgetter
from typing import Any

from gradpy.backends.array import Array
from gradpy.backends.base import PointwiseCall
from gradpy.backends.gpu.kernels.pointwise import pointwise
from gradpy.backends.gpu.kernels.runs import Access, formula_constants, in_range
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan, make_plan, run_width
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core import dtypes
from gradpy.core.layout import Layout
from gradpy.core.shapes import ceil_div
from gradpy.formula.formula import Formula

_LAYOUT = attrgetter("layout")
_MOST_SETS = 8
_NARROW = 1024  # elements too few for wide loads to win back the time that they take to compile

Slots = tuple[int | None, ...]  # for each result and argument, which of a call's arrays it is; None for a scalar


def pointwise_each(gpu: Runtime, formula: Formula, calls: Sequence[PointwiseCall]) -> None:
    alike: dict[Any, list[list[Any]]] = defaultdict(list)
    for outs, args in calls:
        operands = (*outs, *args)
        is_array, is_scalar = _kinds(tuple(map(type, operands)))
        arrays = list(compress(operands, is_array))
        distinct = list(dict.fromkeys(arrays))
        if _is_simple(gpu.limits, tuple(map(_LAYOUT, distinct))):
            alike[is_array, tuple(map(distinct.index, arrays)), tuple(compress(operands, is_scalar))].append(distinct)
        else:
            pointwise(gpu, formula, outs[0].layout.dtype, outs, args)
    for (is_array, places, numbers), sets in alike.items():
        layouts, scalars = tuple([tuple(map(_LAYOUT, arrays)) for arrays in sets]), list(map(in_range, numbers))
        for chosen, plan in _plans(gpu.limits, formula, is_array, places, layouts):
            gpu.launch(plan, [each for number in chosen for each in sets[number]], scalars)


@lru_cache(maxsize=CACHE_SIZE)
def _kinds(types: tuple[type, ...]) -> tuple[tuple[bool, ...], tuple[bool, ...]]:
    return tuple(each is Array for each in types), tuple(each is not Array for each in types)


@lru_cache(maxsize=CACHE_SIZE)
def _is_simple(limits: Limits, layouts: tuple[Layout, ...]) -> bool:
    """Whether the arrays of a call are small, and each is either in step with the others or a single value."""
    count = layouts[0].numel
    return (
        0 < count <= (2**13 if limits.texture_bytes else 2**16 if limits.software else 2**20)
        and 2 * len(layouts) < limits.bindings
        and all(
            each.dtype._compute is dtypes.float32
            and each.end * each.dtype.itemsize <= limits.binding_bytes
            and (not any(each.strides) or (each.is_contiguous and each.numel == count))
            for each in layouts
        )
    )


@lru_cache(maxsize=CACHE_SIZE)
def _plans(
    limits: Limits,
    formula: Formula,
    is_array: tuple[bool, ...],
    places: tuple[int, ...],
    sets: tuple[tuple[Layout, ...], ...],
) -> list[tuple[list[int], LaunchPlan]]:
    """Each launch takes as many sets as its bindings and its parameters have room for."""
    left = iter(places)
    arrays, slots = len(sets[0]), tuple(next(left) if each else None for each in is_array)
    offsets = any(each.offset for layouts in sets for each in layouts)
    words = limits.immediate_bytes // 4 - slots.count(None) - 3
    step = min(_MOST_SETS, (limits.bindings - 1) // arrays, max(words // (1 + arrays * offsets), 2))
    order = sorted(range(len(sets)), key=lambda number: _width(limits, sets[number]))  # so that kernels recur
    parts = [order[first : first + step] for first in range(0, len(order), step)]
    return [(part, _plan(limits, formula, slots, [sets[number] for number in part], offsets)) for part in parts]


def _width(limits: Limits, layouts: tuple[Layout, ...]) -> int:
    count = layouts[0].numel
    return min(run_width(limits, each, count) for each in layouts if any(each.strides)) if count > _NARROW else 1


def _plan(limits: Limits, formula: Formula, slots: Slots, sets: list[tuple[Layout, ...]], offsets: bool) -> LaunchPlan:
    lanes, repeat = (limits.subgroup, 64) if limits.software else (1, 1)
    results = len(formula.outputs)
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
        constants=formula_constants(formula, "f32") | {"sets": tuple(described), "lanes": lanes, "repeat": repeat},
        params={f"runs{number}": count for number, count in enumerate(runs)},
        scalars={f"in{i}": "f32" for i, slot in enumerate(slots[results:]) if slot is None},
        offsets=offsets,
    )
