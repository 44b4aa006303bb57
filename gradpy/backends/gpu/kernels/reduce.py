"""Launches reductions. A long one is cut into chunks, and another pass reduces their results."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any

from gradpy.backends.array import Array
from gradpy.backends.base import Epilogue, Prologue, Reduction
from gradpy.backends.gpu.kernels import fusion
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, Space, lanes_for, run_width
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.backends.gpu.runtime.shaders import element_type
from gradpy.core import dtypes
from gradpy.core.layout import Layout, contiguous
from gradpy.core.shapes import Shape, ceil_div

_STEPS = 256  # the most loads that one thread adds up in a row; more would lose precision
_WORTH_WIDE_LOADS = 24  # elements in a row of odd length
_SMALL = 2**16  # elements, which are not worth a kernel of their own for that
_SHORT = 4096  # loads that take a software adapter less time than a second pass would


def reduce(
    gpu: Runtime,
    op: Reduction,
    x: Array,
    dims: Shape,
    out: Array,
    where: Array | None = None,
    first: Prologue | None = None,
    then: Epilogue | None = None,
) -> None:
    count = _count(x.layout, dims)
    if not (where or first or then):
        plan, chunks = _plan(gpu.limits, op, x.layout, dims, out.layout, 1, 1, None, None)
        if chunks == 1:
            return gpu.launch(plan, [x, out], [count])
    inputs, results = [x], [out] if where is None else [out, where]
    while True:
        given = inputs[0].layout, dims, out.layout, len(inputs), len(results)
        plan, chunks = _plan(gpu.limits, op, *given, fusion.head_of(first), fusion.tail_of(then))
        if plan is None and first:
            inputs, first = [fusion.begin(gpu, x.layout, first)], None
        elif plan is None and then:
            out = gpu.empty(out.layout.replace(offset=0))
            plan, _ = _plan(gpu.limits, op, inputs[0].layout, dims, out.layout, 1, 1, None, None)
            fusion.launch(gpu, plan, [*inputs, out], [count])
            return fusion.finish(gpu, out, then)
        elif chunks == 1:
            return fusion.launch(gpu, plan, ([] if first else inputs) + ([] if then else results), [count], first, then)
        else:
            shape = (chunks, out.layout.numel)
            partial = [gpu.empty(contiguous(dtypes.accumulator(each.layout.dtype), shape)) for each in results]
            fusion.launch(gpu, plan, ([] if first else inputs) + partial, [count], first)
            inputs, dims, first = partial, (0,), None


@lru_cache(maxsize=CACHE_SIZE)
def _count(x: Layout, dims: Shape) -> int:
    return math.prod([x.shape[dim] for dim in dims])


@lru_cache(maxsize=CACHE_SIZE)
def _plan(
    limits: Limits,
    op: Reduction,
    x: Layout,
    dims: Shape,
    out: Layout,
    inputs: int,
    results: int,
    head: fusion.Tail | None,
    tail: fusion.Tail | None,
) -> tuple[Any, int]:
    """Also returns the number of chunks. A second input or result holds the positions of the winners. There is no
    plan if the kernel cannot take the formulas in."""
    ordered = dims if results == 2 else [dim for dim in x.memory_order() if dim in dims]
    reduced, remaining = x.permute(ordered), x.permute([d for d in range(len(x.shape)) if d not in dims])
    over = Space.of("over", reduced.shape, x=reduced.strides)
    kept = Space.of("kept", remaining.shape, x=remaining.strides)
    length, outputs = reduced.numel, remaining.numel

    # One load brings either neighbours in the row, or the same position of neighbouring rows.
    along = over.width(limits, "x", x, *kept.strides["x"])
    across = kept.width(limits, "x", x, *over.strides["x"]) if along == 1 else 1
    # Rows of odd length start inside a wide load. What the loads hold of other rows is left out.
    ragged = along * across == 1 and over.strides["x"] == (1,) and length >= _WORTH_WIDE_LOADS and x.numel > _SMALL
    if ragged := ragged and inputs == 1 and run_width(limits, x) > 1:
        along = run_width(limits, x)
        length += along - 1
    lanes = lanes_for(limits, length // along) if over.strides["x"][-1] == 1 else 1

    rows, steps = outputs // across, min(_STEPS, limits.loop)
    wanted_threads = 64 if limits.software else 32768
    if length * outputs > 65536 and rows * lanes < wanted_threads:  # trade a second pass for busier cores
        steps = max(min(steps, ceil_div(length * rows, along * wanted_threads)), min(steps, 16))
    elif limits.software and length <= along * min(_SHORT, limits.loop // 2):
        steps = _SHORT
    chunk = steps * lanes * along
    chunks = max(1, ceil_div(length, chunk))

    result = out if chunks == 1 else contiguous(dtypes.accumulator(out.dtype), (chunks, outputs))
    operands = [Operand("x", x, along * across)]
    if inputs == 2:
        operands.append(Operand("x_at", x.replace(dtype=dtypes.int64), along * across))
    operands.append(Operand("out", result, min(across, run_width(limits, result, across)), writable=True))
    if results == 2:
        operands.append(Operand("out_at", contiguous(dtypes.int64, result.shape), writable=True))
    constants = {
        "op": "sum" if op == "mean" else op,
        "divide": op == "mean" and chunks == 1,
        "type": element_type(out.dtype),
        "along": along,
        "across": across,
        "ragged": ragged,
        "lanes": lanes,
        "steps": _STEPS,
    }
    if head and ragged:  # its loads reach outside the rows
        return None, chunks
    plan = fusion.fused_plan(
        limits,
        "reduce",
        operands,
        {"x": head, "out": tail if chunks == 1 else None},
        name=op,
        jobs=rows * chunks * lanes,
        constants=constants,
        params={"rows": rows, "length": reduced.numel, "chunk": chunk},
        spaces=[kept, over],
        scalars={"count": "f32"},
        steps=min(length, chunk) // (lanes * along),
    )
    return plan, chunks
