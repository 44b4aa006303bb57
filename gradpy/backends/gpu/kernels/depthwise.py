"""Launches the passes of a depthwise convolution, which would fill one row of a matrix product's tile."""

from __future__ import annotations

import itertools
import math
from functools import lru_cache

from gradpy.backends.array import Array
from gradpy.backends.base import ConvPass
from gradpy.backends.gpu.kernels.reduce import reduce
from gradpy.backends.gpu.runtime.limits import MEMORY_WORK, Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan, make_plan
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core import dtypes
from gradpy.core.layout import Layout, contiguous
from gradpy.core.shapes import ceil_div
from gradpy.core.window import Window

_MOST_TAPS = 81  # whose sums fit in registers
_MOST_STRIPS = 256  # that one thread adds up


def suits(x: Layout, w: Layout, window: Window) -> bool:
    channels, (filters, ins, *size) = x.shape[1], w.shape
    small = math.prod(size) <= _MOST_TAPS and window.stride[0] <= 8
    return ins == 1 and 1 < channels <= filters <= 4 * channels and small and x.dtype.is_floating_point and x.numel > 0


def depthwise(gpu: Runtime, which: ConvPass, a: Array, b: Array, bias: Array | None, c: Array, window: Window) -> None:
    """The operands are those of the pass as a product: see `wgsl/conv.wgsl`."""
    plan, partial = _plan(gpu.limits, which, a.layout, b.layout, bias.layout if bias else None, c.layout, window)
    out = gpu.empty(partial) if partial else c
    gpu.launch(plan, [out, a, b, bias] if bias else [out, a, b])
    if partial:
        reduce(gpu, "sum", out, (1,), c)


@lru_cache(maxsize=CACHE_SIZE)
def _plan(
    limits: Limits, which: ConvPass, a: Layout, b: Layout, bias: Layout | None, c: Layout, window: Window
) -> tuple[LaunchPlan, Layout | None]:
    x, y = {"forward": (b, c), "input_grad": (c, b), "weight_grad": (b, a)}[which]
    (images, channels, height, width), (_, filters, rows, columns) = x.shape, y.shape
    stride, taps = window.stride[0], window.size[0] * window.size[1]
    *_, down, across = (x if which == "input_grad" else y).shape
    run = 4 if down > 1 else 1
    if which == "input_grad":  # every strip then meets the same taps
        run = ceil_div(run, stride) * stride
    strips = ceil_div(down, run)
    params = {"channels": channels, "outs": filters // channels, "strips": strips}
    params |= {"height": height, "width": width, "rows": rows, "columns": columns}

    partial, jobs, steps = None, c.shape[0] * c.shape[1] * strips * across, window.size[1]
    if which == "weight_grad":
        count, team, busy = images * strips * across, *((8, 512) if limits.software else (32, 32768))
        parts = ceil_div(min(max(busy // filters, ceil_div(count, min(_MOST_STRIPS, limits.loop))), count), team) * team
        partial, jobs, steps = contiguous(dtypes.float32, (c.numel, parts)), filters * parts, ceil_div(count, parts)
        params |= {"images": images, "parts": parts}
    operands = [Operand("out", partial or c, writable=True), Operand("grad" if partial else "weights", a)]
    plan = make_plan(
        limits,
        "depthwise",
        [*operands, Operand("source", b), *([Operand("bias", bias)] if bias else [])],
        name=f"conv_{which}",
        jobs=jobs,
        constants={"which": which, "window": window, "run": run, "links": _links(which, window, run)},
        params=params,
        work=MEMORY_WORK * (x.numel + y.numel * taps // 2),
        passes=taps,
        steps=steps,
        trusted=True,
    )
    return plan, partial


def _links(which: ConvPass, window: Window, run: int) -> tuple[tuple[int, int, int], ...]:
    stride, padding, dilation = window.stride[0], window.padding[0], window.dilation[0]
    pairs = itertools.product(range(run), range(window.size[0]))
    if which != "input_grad":
        return tuple((r, i, r * stride + i * dilation - padding) for r, i in pairs)
    spread = ((r, i, r + padding - i * dilation) for r, i in pairs)
    return tuple((r, i, at // stride) for r, i, at in spread if at % stride == 0)
