"""Launches `cat` and `stack`, with as many parts a launch as there are bindings for."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from functools import lru_cache

from gradpy.backends.array import Array
from gradpy.backends.base import COPY
from gradpy.backends.gpu.kernels.pointwise import pointwise
from gradpy.backends.gpu.runtime.limits import MEMORY_WORK, Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan, make_plan, run_width
from gradpy.backends.gpu.runtime.regions import Operand, pages
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core.layout import Layout
from gradpy.core.shapes import ceil_div

_LARGE = 2**16  # elements whose wide loads win back the time that they take to compile
_SOFTWARE_PARTS = 8  # lavapipe runs every branch of a kernel, and takes seconds to compile one with 27

Launches = list[tuple[LaunchPlan, list[int]]]  # each with the numbers of its parts
Copies = list[tuple[Layout, int]]  # the place of each part that is copied alone, and its number


def concat(gpu: Runtime, parts: Sequence[Array], dim: int, out: Array) -> None:
    launches, copies = _plans(gpu.limits, tuple([each.layout for each in parts]), dim, out.layout)
    for plan, numbers in launches:
        gpu.launch(plan, [out, *[parts[number] for number in numbers]])
    for place, number in copies:
        pointwise(gpu, COPY, parts[number].layout.dtype, [Array(out.storage, place)], [parts[number]])


@lru_cache(maxsize=CACHE_SIZE)
def _plans(limits: Limits, parts: tuple[Layout, ...], dim: int, out: Layout) -> tuple[Launches, Copies]:
    starts = list(itertools.accumulate((each.shape[dim] for each in parts), initial=0))
    rows = {number: _as_rows(limits, each, dim, out) for number, each in enumerate(parts) if each.numel}
    room = max(limits.bindings - 1 - pages(limits, out), 1)  # the parameters may need a binding
    if limits.software:
        room = min(room, _SOFTWARE_PARTS)
    launches: Launches = []
    copies: Copies = []
    for suits, neighbours in itertools.groupby(rows, lambda number: rows[number] is not None):
        left, step = list(neighbours), room if suits else 1
        for numbers in (left[first : first + step] for first in range(0, len(left), step)):
            start = starts[numbers[0]]
            if len(numbers) == 1:
                copies.append((out.slice(dim, start, parts[numbers[0]].shape[dim]), numbers[0]))
                continue
            # Rounded up, or a DenseNet would compile a kernel for each of its layers.
            spare = min(1 << (len(numbers) - 1).bit_length(), room) - len(numbers)
            chosen = [each for number in numbers if (each := rows[number])]
            chosen += [chosen[0].slice(1, 0, 0)] * spare
            plan = _plan(limits, chosen, out.as_bits(), start * math.prod(out.shape[dim + 1 :]))
            launches.append((plan, numbers + numbers[:1] * spare))
    return launches, copies


def _as_rows(limits: Limits, part: Layout, dim: int, out: Layout) -> Layout | None:
    """The part as a matrix whose rows are contiguous, if the kernel can take it."""
    count = math.prod(part.shape[:dim])
    rows = part.as_bits().reshape((count, part.numel // count))
    if not rows or part.dtype is not out.dtype or pages(limits, part) > 1:
        return None
    return rows if rows.strides[1] == 1 or rows.shape[1] == 1 else None


def _plan(limits: Limits, parts: list[Layout], out: Layout, first: int) -> LaunchPlan:
    """The parts go into each row of `out` from its element `first` on."""
    rows, count = parts[0].shape[0], sum(each.numel for each in parts)
    stride = out.numel // rows
    strides = [each.strides[0] if rows > 1 and each.numel else each.shape[1] for each in parts]
    strided = strides != [each.shape[1] for each in parts]
    widths = (run_width(limits, each, each.shape[1], first, stride, *strides) for each in parts)
    width = min(widths) if count >= _LARGE else 1
    lengths = [each.shape[1] // width for each in parts]
    repeat, lanes = (128, limits.subgroup) if limits.software and count >= _LARGE else (1, 1)
    params = {f"end{i}": end for i, end in enumerate(itertools.accumulate(lengths))}
    params |= {f"stride{i}": each for i, each in enumerate(strides) if strided}
    return make_plan(
        limits,
        "concat",
        [Operand("out", out, width, writable=True), *(Operand(f"part{i}", x, width) for i, x in enumerate(parts))],
        jobs=sum(ceil_div(rows * length, lanes * repeat) * lanes for length in lengths),
        threads=16 if repeat > 1 else None,
        constants={"parts": len(parts), "strided": strided, "repeat": repeat},
        params=params | {"rows": rows, "first": first, "stride": stride},
        work=2 * MEMORY_WORK * count,
        offsets=any(each.end * each.dtype.itemsize > limits.binding_bytes or each.offset for each in (out, *parts))
        or bool(limits.texture_bytes and count >= _LARGE),
        steps=repeat,
    )
