"""Launches softmax, log_softmax and their gradients: one kernel each, unless the rows are long or few."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from gradpy.backends.array import Array
from gradpy.backends.base import Epilogue, Prologue
from gradpy.backends.gpu.kernels import fusion
from gradpy.backends.gpu.kernels.statistics import SMALL, keeps_busy, statistics
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan, lanes_for, make_plan, run_width
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core import dtypes
from gradpy.core.layout import Layout, contiguous
from gradpy.core.shapes import ceil_div


def softmax(gpu: Runtime, log: bool, x: Array, out: Array, then: Epilogue | None = None) -> None:
    plan, by_row = _plan(gpu.limits, log, out.layout, x.layout, None, None, fusion.tail_of(then))
    if then and plan is None:
        softmax(gpu, log, x, out := fusion.room_for(gpu, out.layout, then, [x]))
        return fusion.finish(gpu, out, then)
    if not by_row:
        return fusion.launch(gpu, plan, [x] if then else [out, x], [], then)
    known = [gpu.empty(by_row), gpu.empty(by_row)]
    statistics(gpu, "log_powers" if log else "powers", x, None, None, (1,), known)
    gpu.launch(plan, [out, x, *known])


def softmax_grad(
    gpu: Runtime,
    log: bool,
    grad: Array,
    result: Array,
    out: Array,
    first: Prologue | None = None,
    then: Epilogue | None = None,
) -> None:
    formulas = fusion.head_of(first), fusion.tail_of(then)
    plan, by_row = _plan(gpu.limits, log, out.layout, result.layout, grad.layout, *formulas)
    if first and plan is None:
        return softmax_grad(gpu, log, fusion.begin(gpu, grad.layout, first), result, out, None, then)
    if then and plan is None:
        softmax_grad(gpu, log, grad, result, out := fusion.room_for(gpu, out.layout, then, [grad, result]))
        return fusion.finish(gpu, out, then)
    if not by_row:
        return fusion.launch(gpu, plan, [out] * (not then) + [result] + [grad] * (not first), [], then, first)
    products, sums = gpu.empty(by_row), gpu.empty(by_row)
    statistics(gpu, "slopes", grad if log else result, None if log else grad, None, (1,), [products, sums])
    gpu.launch(plan, [out, result, grad, sums if log else products])


@lru_cache(maxsize=CACHE_SIZE)
def _plan(
    limits: Limits,
    log: bool,
    out: Layout,
    x: Layout,
    grad: Layout | None,
    head: fusion.Tail | None,
    tail: fusion.Tail | None,
) -> tuple[Any, Layout | None]:
    """Also returns the layout of the statistics that the kernel needs, if it does not work them out itself. There is
    no plan if it cannot take the formulas in."""
    outer, length, inner = x.shape
    name = ("log_softmax" if log else "softmax") + ("_backward" if grad else "")
    arrays = {"out": out, "x": x} | ({"grad": grad} if grad else {})
    across = inner != 1
    width = min(run_width(limits, each, inner if across else length) for each in arrays.values())
    if across and (x.numel <= SMALL or not limits.software):  # a thread for each column is coalesced as it is
        width = 1
    lanes = 1 if across else lanes_for(limits, length // width)
    jobs = outer * (inner // width if across else lanes)
    turns = length if across else ceil_div(length, width * lanes)
    # Only the split form loads rows of odd length wide, which in software is worth more than a launch.
    ragged = limits.software and not across and width == 1 and length >= 64 and x.numel > 4 * SMALL
    if x.numel and (ragged or turns > limits.loop or not keeps_busy(limits, x.numel, jobs, turns)):
        by_row = contiguous(dtypes.float32, (outer, 1, inner))
        return None if head or tail else _finish_plan(limits, name, log, arrays, by_row), by_row
    plan = fusion.fused_plan(
        limits,
        "softmax",
        [Operand(label, each, width, writable=label == "out") for label, each in arrays.items()],
        {"out": tail, "grad": head},
        name=name,
        jobs=jobs if length else 0,
        constants={"log": log, "lanes": lanes, "across": across and width > 1},
        params={"length": length, "inner": inner},
        passes=2 if grad else 3,
        steps=3 * turns,
    )
    return plan, None


def _finish_plan(limits: Limits, name: str, log: bool, arrays: dict[str, Layout], by_row: Layout) -> LaunchPlan:
    outer, length, inner = arrays["x"].shape
    across = inner != 1
    width = min(run_width(limits, each, inner * across) for each in arrays.values())
    operands = [Operand(label, each, width, writable=label == "out") for label, each in arrays.items()]
    known = ["total"] if "grad" in arrays else ["peak", "total"]
    runs = ceil_div(outer * length * inner, width)
    lanes, repeat = (limits.subgroup, 16) if limits.software else (1, 1)
    return make_plan(
        limits,
        "softmax_finish",
        operands + [Operand(label, by_row, width if across else 1) for label in known],
        name=name,
        jobs=ceil_div(runs, lanes * repeat) * lanes,
        threads=64 if limits.software else 256,
        constants={"log": log, "across": across, "lanes": lanes, "repeat": repeat},
        params={"outer": outer, "length": length, "inner": inner, "runs": runs},
    )
