"""Launches the three convolution passes as implicit matrix products, one for each group."""

from __future__ import annotations

import math
from functools import lru_cache

from gradpy.backends.array import Array
from gradpy.backends.base import ConvPass, Epilogue
from gradpy.backends.gpu.kernels import gemm
from gradpy.backends.gpu.kernels.tiles import Side, Size
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, ceil_div, run_width
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core.layout import Layout
from gradpy.core.window import Window


def conv(
    gpu: Runtime,
    which: ConvPass,
    x: Array,
    w: Array,
    y: Array,
    bias: Array | None,
    window: Window,
    groups: int,
    then: Epilogue | None = None,
) -> None:
    product = _plan(
        gpu.limits,
        which,
        x.layout,
        w.layout,
        y.layout,
        bias.layout if bias else None,
        window,
        groups,
        gemm.tail_of(then),
    )
    a, b, c = {"forward": (w, x, y), "input_grad": (w, y, x), "weight_grad": (y, x, w)}[which]
    gemm.launch(gpu, product, a, b, bias, c, then)


@lru_cache(maxsize=CACHE_SIZE)
def _plan(
    limits: Limits,
    which: ConvPass,
    x: Layout,
    w: Layout,
    y: Layout,
    bias: Layout | None,
    window: Window,
    groups: int,
    tail: gemm.Tail | None,
) -> gemm.Product:
    images, channels, height, width = x.shape
    _, filters, rows, columns = y.shape
    taps = window.size[0] * window.size[1]
    ins, outs = channels // groups, filters // groups
    weights = Side(w, run_width(limits, w, ins * taps))
    results = Side(y, run_width(limits, y, rows * columns))
    even = window.dilation == (1, 1) and height % window.stride[0] == width % window.stride[1] == 0
    phased = which == "input_grad" and window.stride != (1, 1) and even
    # A 1 x 1 convolution reads its pixels in order, and so with wide loads.
    plain = (window.size, window.stride, window.padding) == ((1, 1), (1, 1), (0, 0))
    x_run, y_run = (run_width(limits, each, rows * columns) if plain else 1 for each in (x, y))
    if which == "forward":
        size = (outs, images * rows * columns, ins * taps)
        sides = weights, Side(x, x_run, along_k=False), results
    elif phased:
        phases = window.stride[0] * window.stride[1]
        size = (ins, images * height * width // phases, outs * math.prod(map(ceil_div, window.size, window.stride)))
        sides, groups = (Side(w), Side(y, along_k=False), Side(x)), groups * phases
    elif which == "input_grad":
        size = (ins, images * height * width, outs * taps)
        transposed = Side(w, run_width(limits, w, ins), along_k=False) if plain else Side(w)
        sides = transposed, Side(y, y_run, along_k=False), Side(x, run_width(limits, x, height * width))
    else:
        size = (outs, ins * taps, images * rows * columns)
        sides = results, Side(x, x_run), weights
    params = {"ins": ins, "outs": outs, "height": height, "width": width, "rows": rows, "columns": columns}
    constants = {"which": which, "window": window, "phased": phased, "plain": plain}
    return gemm.plan(limits, "conv", f"conv_{which}", Size(groups, *size), *sides, bias, constants, params, tail=tail)
