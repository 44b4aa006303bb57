"""Launches max pooling, and `max_unpool`, its gradient."""

from __future__ import annotations

from functools import lru_cache

from gradpy.backends.array import Array
from gradpy.backends.gpu.runtime.limits import MEMORY_WORK, Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan, make_plan, run_width
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core.layout import Layout
from gradpy.core.shapes import ceil_div
from gradpy.core.window import Window


def max_pool(gpu: Runtime, x: Array, window: Window, out: Array, where: Array) -> None:
    gpu.launch(_plan(gpu.limits, False, window, x.layout, out.layout, where.layout), [x, out, where])


def max_unpool(gpu: Runtime, grad: Array, where: Array, window: Window, out: Array) -> None:
    gpu.launch(_plan(gpu.limits, True, window, out.layout, grad.layout, where.layout), [out, grad, where])


@lru_cache(maxsize=CACHE_SIZE)
def _plan(limits: Limits, backward: bool, window: Window, image: Layout, pooled: Layout, where: Layout) -> LaunchPlan:
    planes, height, width = image.shape
    _, rows, columns = pooled.shape
    params = {"height": height, "width": width, "rows": rows, "columns": columns}
    across = (width, window.size[1], window.stride[1], window.padding[1])
    run = run_width(limits, image, *across) if window.dilation[1] == 1 else 1
    jobs = pooled.numel
    if backward:  # a thread owns the pixels between the start of one window and the start of the next
        cells = [ceil_div(n + pad, stride) for n, pad, stride in zip((height, width), window.padding, window.stride)]
        params |= {"cell_rows": cells[0], "cell_columns": cells[1]}
        jobs = planes * cells[0] * cells[1]
    operands = [
        Operand("image", image, run, writable=backward),
        Operand("pooled", pooled, writable=not backward),
        Operand("winner", where, writable=not backward),
    ]
    template = "max_unpool" if backward else "max_pool"
    taps = window.size[0] * window.size[1]
    work = MEMORY_WORK * (image.numel + pooled.numel * taps)
    return make_plan(
        limits, template, operands, jobs=jobs, constants={"window": window}, params=params, work=work, steps=taps
    )
