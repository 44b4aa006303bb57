"""Launches a stable merge sort. In each pass, every element works out its own place, so none waits."""

from __future__ import annotations

from functools import lru_cache

from gradpy.backends.array import Array
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan, make_plan
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core.layout import Layout, contiguous

_FAN = 4  # sorted runs that one pass merges


def argsort(gpu: Runtime, x: Array, descending: bool, out: Array) -> None:
    length = x.layout.shape[1]
    inputs, run = [x], 1
    while True:
        last = run * _FAN >= length
        keys = gpu.empty(contiguous(x.layout.dtype, x.layout.shape))
        arrays = [keys, out if last else gpu.empty(out.layout), *inputs]
        gpu.launch(_plan(gpu.limits, descending, *(each.layout for each in arrays)), arrays, [run])
        if last:
            return
        inputs, run = arrays[:2], run * _FAN


@lru_cache(maxsize=CACHE_SIZE)
def _plan(
    limits: Limits, descending: bool, out: Layout, out_at: Layout, x: Layout, x_at: Layout | None = None
) -> LaunchPlan:
    operands = [Operand("out", out, writable=True), Operand("out_at", out_at, writable=True), Operand("x", x)]
    return make_plan(
        limits,
        "sort",
        operands + ([Operand("x_at", x_at)] if x_at else []),
        jobs=x.numel,
        constants={"descending": descending, "fan": _FAN},
        params={"length": x.shape[1]},
        scalars={"run": "u32"},
        work=2048 * x.numel,
    )
