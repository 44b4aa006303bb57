"""Launches the three convolution passes as implicit matrix products, one for each group."""

from __future__ import annotations

import math
from functools import lru_cache

from gradpy.backends.array import Array
from gradpy.backends.base import COPY, ConvPass, Epilogue
from gradpy.backends.gpu.kernels import depthwise, gemm
from gradpy.backends.gpu.kernels.fusion import Tail, finish, room_for, tail_of
from gradpy.backends.gpu.kernels.pointwise import pointwise
from gradpy.backends.gpu.kernels.tiles import Side, Size
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, run_width
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core.layout import Layout, contiguous
from gradpy.core.shapes import ceil_div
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
    a, b, c = {"forward": (w, x, y), "input_grad": (w, y, x), "weight_grad": (y, x, w)}[which]
    if depthwise.suits(x.layout, w.layout, window):
        c = room_for(gpu, c.layout, then, [a, b, bias]) if then else c
        depthwise.depthwise(gpu, which, a, b, bias, c, window)
        if then:
            finish(gpu, c, then)
        return
    if reordered := which == "input_grad" and _worth_reordering(w.layout, y.layout, window):
        a = w = _by_input(gpu, w, groups)
    row, tail = bias.layout if bias else None, tail_of(then)
    product = _plan(gpu.limits, which, x.layout, w.layout, y.layout, row, window, groups, reordered, tail)
    gemm.launch(gpu, product, a, b, bias, c, then)


def _worth_reordering(w: Layout, y: Layout, window: Window) -> bool:
    pixels = y.shape[0] * y.shape[2] * y.shape[3]
    return window.size != (1, 1) and window.stride == (1, 1) and pixels >= 256 and pixels * w.numel >= 6 * 2**20


def _by_input(gpu: Runtime, w: Array, groups: int) -> Array:
    """The weights with their two kinds of channel swapped, so that the input's gradient reads them in order."""
    filters, ins, height, width = w.layout.shape
    source = w.reshaped((groups, filters // groups, ins, height * width)).layout.permute((0, 2, 1, 3))
    copy = gpu.empty(contiguous(source.dtype, source.shape))
    pointwise(gpu, COPY, source.dtype, [copy], [Array(w.storage, source)])
    return copy


def _sliding_run(limits: Limits, size: tuple[int, ...], images: Layout, window: Window) -> int:
    """How many pixels a software adapter can load at once for all three taps of a kernel's row, or else 0."""
    suits = window.stride == (1, 1) and (window.size[1], window.padding[1], window.dilation[1]) == (3, 1, 1)
    large = size[0] >= 16 and math.prod(size) >= 2**23 and images.dtype.is_floating_point
    run = run_width(limits, images, images.shape[3])
    return run if limits.software and limits.subgroup > 1 and suits and large and run > 1 else 0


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
    reordered: bool,
    tail: Tail | None,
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
        transposed = (
            Side(w, run_width(limits, w, ins), along_k=False)
            if plain
            else Side(w, run_width(limits, w, outs * taps) if reordered else 1)
        )
        sides = transposed, Side(y, y_run, along_k=False), Side(x, run_width(limits, x, height * width))
    else:
        size = (outs, ins * taps, images * rows * columns)
        sides = results, Side(x, x_run), weights
    sides = sides[0], sides[1]._replace(gathered=not plain), sides[2]
    if run := _sliding_run(limits, size, sides[1].layout, window):
        sides = sides[0], sides[1]._replace(width=run, slides=True), sides[2]
    params = {"ins": ins, "outs": outs, "height": height, "width": width, "rows": rows, "columns": columns}
    constants: dict[str, object] = {
        "which": which,
        "window": window,
        "phased": phased,
        "plain": plain,
        "reordered": reordered,
    }
    # Where neighbouring steps are neighbours in a row of y, the place of one gives those of the next.
    constants["b_stretch"] = math.gcd(columns, 4) if which == "weight_grad" and not plain else 1
    return gemm.plan(limits, "conv", f"conv_{which}", Size(groups, *size), *sides, bias, constants, params, tail=tail)
