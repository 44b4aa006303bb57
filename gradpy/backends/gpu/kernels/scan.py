"""Launches running totals. A long row scans the totals of its chunks first, then each chunk."""

from __future__ import annotations

from functools import lru_cache
from typing import Literal

from gradpy.backends.array import Array
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan, make_plan, run_width
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core import dtypes
from gradpy.core.layout import Layout, contiguous
from gradpy.core.shapes import ceil_div

_CHUNK = 128  # of one thread
_RUN = 4  # elements for each thread of those that share a chunk
_LARGE = 2**15  # elements, from which wide loads repay the time that they take to compile


def scan(gpu: Runtime, op: Literal["sum", "prod"], x: Array, out: Array) -> None:
    outer, length, inner = x.layout.shape
    lanes, chunk = _chunking(gpu.limits, outer, length, inner)
    if length <= chunk:
        gpu.launch(_plan(gpu.limits, op, lanes, chunk, x.layout, out.layout), [x, out])
        return
    layout = contiguous(dtypes.accumulator(out.layout.dtype), (outer, ceil_div(length, chunk), inner))
    totals, carry = gpu.empty(layout), gpu.empty(layout)
    gpu.launch(_plan(gpu.limits, op, lanes, chunk, x.layout, layout, totals_only=True), [x, totals])
    scan(gpu, op, totals, carry)
    gpu.launch(_plan(gpu.limits, op, lanes, chunk, x.layout, out.layout, layout), [x, out, carry])


def _chunking(limits: Limits, outer: int, length: int, inner: int) -> tuple[int, int]:
    """How many threads share a chunk, and its length."""
    if limits.software:  # with rows for every core, one pass is enough
        return 1, min(8 * _CHUNK if outer * inner >= 512 else _CHUNK, limits.loop)
    if inner >= 8 or length <= 16:  # neighbouring threads load neighbours as it is
        return 1, min(_CHUNK, limits.loop)
    lanes = 32 if length <= 32 * _RUN else 256
    return lanes, lanes * _RUN


@lru_cache(maxsize=CACHE_SIZE)
def _plan(
    limits: Limits,
    op: str,
    lanes: int,
    chunk: int,
    x: Layout,
    out: Layout,
    carry: Layout | None = None,
    totals_only: bool = False,
) -> LaunchPlan:
    outer, length, inner = x.shape
    chunks, width = ceil_div(length, chunk), 1
    if limits.software and x.numel >= _LARGE:
        multiples = (inner,) if inner > 1 else (length, chunk)
        width = min(run_width(limits, each, *multiples) for each in (x, out))
    columns = width if inner > 1 else 1
    operands = [Operand("x", x, width), Operand("out", out, columns if totals_only else width, writable=True)]
    shape = {"columns": columns} if lanes == 1 else {"lanes": lanes, "run": _RUN}
    return make_plan(
        limits,
        "scan" if lanes == 1 else "scan_tiles",
        operands + ([Operand("carry", carry, columns)] if carry else []),
        name="scan",
        jobs=outer * chunks * inner // columns * lanes,
        constants={"op": op, "totals_only": totals_only, **shape},
        params={"length": length, "inner": inner, "chunk": chunk, "chunks": chunks},
        steps=min(length, chunk // lanes),
    )
