"""Launches resizing, average pooling and folding, along one axis or two."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache

from gradpy.backends.array import Array
from gradpy.backends.base import Blend
from gradpy.backends.gpu.runtime.limits import MEMORY_WORK, Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan, make_plan, run_width
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core.layout import Layout
from gradpy.core.shapes import Shape, ceil_div

_LARGE = 2**16  # results enough to fill the chip with several a thread, and to pay for compiling that
_FEW_TAPS = 64


def can_resample(gpu: Runtime, x: Layout, taps: Shape, out: Layout) -> bool:
    limits, turns = gpu.limits, math.prod(taps)
    if not x.numel or not out.numel or turns > limits.loop:
        return False
    if len(taps) == 1:  # a thread takes its taps in turn, so few results with many are left to a parallel sum
        return turns <= _FEW_TAPS or out.numel >= 2**14
    # One pass multiplies the taps, where two would add them. In software, it also rules out wide loads.
    return turns <= (_FEW_TAPS if max(x.numel, out.numel) < _LARGE else 1 if limits.software else 16)


def resample(gpu: Runtime, x: Array, rows: Sequence[Array], columns: Sequence[Array], blend: Blend, out: Array) -> None:
    tables = (tuple([each.layout for each in axis]) for axis in (rows, columns))
    gpu.launch(_plan(gpu.limits, out.layout, x.layout, blend, *tables), [out, x, *rows, *columns])


@lru_cache(maxsize=CACHE_SIZE)
def _plan(
    limits: Limits, out: Layout, x: Layout, blend: Blend, rows: tuple[Layout, ...], columns: tuple[Layout, ...]
) -> LaunchPlan:
    (planes, height, width), (_, row_count, column_count) = x.shape, out.shape
    row_taps, column_taps = (axis[0].shape[0] if axis else 1 for axis in (rows, columns))
    run = run_width(limits, out if columns else x, column_count) if out.numel >= _LARGE else 1
    if columns and not limits.software:  # neighbouring threads read neighbouring elements, and store whole words
        run = min(run, 4 // out.dtype.itemsize)
    depth = min(4, 16 // run) if planes >= 8 and out.numel >= run * _LARGE else 1
    operands = [Operand("out", out, run, writable=True), Operand("x", x, 1 if columns else run)]
    operands += [Operand(name, each) for name, each in zip(("row_places", "row_weights"), rows)]
    operands += [Operand(name, each, run) for name, each in zip(("column_places", "column_weights"), columns)]
    sizes = {"planes": planes, "height": height, "width": width, "rows": row_count, "columns": column_count}
    loads = out.numel * row_taps * column_taps
    return make_plan(
        limits,
        "resample",
        operands,
        jobs=ceil_div(planes, depth) * row_count * column_count // run,
        constants={"depth": depth, "blend": blend},
        params=sizes | {"row_taps": row_taps, "column_taps": column_taps},
        work=MEMORY_WORK * (loads + out.numel),
        passes=ceil_div(loads, x.numel),
        steps=row_taps * column_taps,
    )
