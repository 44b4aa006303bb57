"""Launches softmax, log_softmax and their gradients, each as one kernel."""

from __future__ import annotations

from functools import lru_cache

from gradpy.backends.array import Array
from gradpy.backends.gpu.kernels.statistics import keeps_busy
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan, lanes_for, make_plan, run_width
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core.layout import Layout


def can_softmax(gpu: Runtime, x: Layout) -> bool:
    return _suits(gpu.limits, x)


@lru_cache(maxsize=CACHE_SIZE)
def _suits(limits: Limits, x: Layout) -> bool:
    outer, length, inner = x.shape
    width, lanes = _shared(limits, x)
    turns = length // (width * lanes)
    return length // lanes <= limits.loop and keeps_busy(limits, x.numel, outer * inner * lanes, turns)


def _shared(limits: Limits, *inputs: Layout) -> tuple[int, int]:
    """The width of a load, and how many threads share a row."""
    _, length, inner = inputs[0].shape
    if inner != 1:
        return 1, 1
    width = min(run_width(limits, each, length) for each in inputs)
    return width, lanes_for(limits, length // width)


def softmax(gpu: Runtime, log: bool, x: Array, out: Array) -> None:
    gpu.launch(_plan(gpu.limits, log, out.layout, x.layout), [out, x])


def softmax_grad(gpu: Runtime, log: bool, grad: Array, result: Array, out: Array) -> None:
    gpu.launch(_plan(gpu.limits, log, out.layout, result.layout, grad.layout), [out, result, grad])


@lru_cache(maxsize=CACHE_SIZE)
def _plan(limits: Limits, log: bool, out: Layout, x: Layout, grad: Layout | None = None) -> LaunchPlan:
    outer, length, inner = x.shape
    inputs = {"x": x, "grad": grad} if grad else {"x": x}
    width, lanes = _shared(limits, *inputs.values())
    return make_plan(
        limits,
        "softmax",
        [Operand("out", out, width, writable=True), *(Operand(name, each, width) for name, each in inputs.items())],
        name=("log_softmax" if log else "softmax") + ("_backward" if grad else ""),
        jobs=outer * inner * lanes if length else 0,
        constants={"log": log, "lanes": lanes},
        params={"length": length, "inner": inner},
        passes=2 if grad else 3,
        steps=3 * length // (width * lanes),
    )
