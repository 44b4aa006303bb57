"""Launches softmax, log_softmax and their gradients, each as one kernel."""

from __future__ import annotations

from functools import lru_cache

from gradpy.backends.array import Array
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan, lanes_for, make_plan, run_width
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core.layout import Layout


def softmax(gpu: Runtime, log: bool, x: Array, out: Array) -> None:
    gpu.launch(_plan(gpu.limits, log, out.layout, x.layout), [out, x])


def softmax_grad(gpu: Runtime, log: bool, grad: Array, result: Array, out: Array) -> None:
    gpu.launch(_plan(gpu.limits, log, out.layout, result.layout, grad.layout), [out, result, grad])


@lru_cache(maxsize=CACHE_SIZE)
def _plan(limits: Limits, log: bool, out: Layout, x: Layout, grad: Layout | None = None) -> LaunchPlan:
    outer, length, inner = x.shape
    inputs = {"x": x, "grad": grad} if grad else {"x": x}
    width = min(run_width(limits, each, length) for each in inputs.values()) if inner == 1 else 1
    lanes = lanes_for(limits, length // width) if inner == 1 else 1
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
