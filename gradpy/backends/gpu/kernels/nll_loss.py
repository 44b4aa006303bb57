"""Launches the negative log likelihood loss, with its reduction, as one kernel."""

from __future__ import annotations

from functools import lru_cache

from gradpy.backends.array import Array
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan, lanes_for, make_plan
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core.layout import Layout


def nll_loss(
    gpu: Runtime,
    op: str,
    x: Array,
    target: Array,
    weight: Array | None,
    ignore: int,
    reduction: str,
    out: Array,
    total: Array,
) -> None:
    arrays = [out, total, x, target] + ([weight] if weight else [])
    gpu.launch(_plan(gpu.limits, op, reduction, *[each.layout for each in arrays]), arrays, [ignore])


@lru_cache(maxsize=CACHE_SIZE)
def _plan(
    limits: Limits,
    op: str,
    reduction: str,
    out: Layout,
    total: Layout,
    x: Layout,
    target: Layout,
    weight: Layout | None = None,
) -> LaunchPlan:
    _, classes, pixels = x.shape
    lanes = lanes_for(limits, target.numel)
    operands = [
        Operand("out", out, writable=True),
        Operand("total", total, writable=True),
        Operand("x", x),
        Operand("labels", target),
    ]
    return make_plan(
        limits,
        "nll_loss",
        operands + ([Operand("weight", weight)] if weight else []),
        jobs=target.numel if reduction == "none" else lanes,
        constants={"reduction": reduction, "lanes": lanes},
        params={"count": target.numel, "classes": classes, "pixels": pixels},
        scalars={"ignore": "i64"},
        indices_of=op,
        steps=1 if reduction == "none" else target.numel // lanes,
    )
