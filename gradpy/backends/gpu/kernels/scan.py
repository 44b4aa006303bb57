"""Launches running totals. A long row scans the totals of its chunks first, then each chunk."""

from __future__ import annotations

from functools import lru_cache
from typing import Literal

from gradpy.backends.array import Array
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan, make_plan
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core import dtypes
from gradpy.core.layout import Layout, contiguous
from gradpy.core.shapes import ceil_div

_CHUNK = 128


def scan(gpu: Runtime, op: Literal["sum", "prod"], x: Array, out: Array) -> None:
    outer, length, inner = x.layout.shape
    chunk = min(_CHUNK, gpu.limits.loop)
    if length <= chunk:
        gpu.launch(_plan(gpu.limits, op, chunk, x.layout, out.layout), [x, out])
        return
    layout = contiguous(dtypes.accumulator(out.layout.dtype), (outer, ceil_div(length, chunk), inner))
    totals, carry = gpu.empty(layout), gpu.empty(layout)
    gpu.launch(_plan(gpu.limits, op, chunk, x.layout, layout, totals_only=True), [x, totals])
    scan(gpu, op, totals, carry)
    gpu.launch(_plan(gpu.limits, op, chunk, x.layout, out.layout, layout), [x, out, carry])


@lru_cache(maxsize=CACHE_SIZE)
def _plan(
    limits: Limits, op: str, chunk: int, x: Layout, out: Layout, carry: Layout | None = None, totals_only: bool = False
) -> LaunchPlan:
    outer, length, inner = x.shape
    chunks = ceil_div(length, chunk)
    operands = [Operand("x", x), Operand("out", out, writable=True)] + ([Operand("carry", carry)] if carry else [])
    return make_plan(
        limits,
        "scan",
        operands,
        jobs=outer * chunks * inner,
        constants={"op": op, "totals_only": totals_only},
        params={"length": length, "inner": inner, "chunk": chunk, "chunks": chunks},
        steps=min(length, chunk),
    )
