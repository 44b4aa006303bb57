"""Launches batched matmul. Transposed, sliced and broadcast operands are read in place."""

from __future__ import annotations

import math
from functools import lru_cache

from gradpy.backends.array import Array
from gradpy.backends.base import COPY, Epilogue
from gradpy.backends.gpu.kernels import gemm
from gradpy.backends.gpu.kernels.pointwise import pointwise
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, Space, ceil_div, run_width
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core.layout import Layout, contiguous

_REUSE = 128  # how often a product must load each element for a copy to pay


def matmul(gpu: Runtime, a: Array, b: Array, bias: Array | None, out: Array, then: Epilogue | None = None) -> None:
    if min(*out.layout.shape[-2:], a.layout.shape[-1]) >= _REUSE:
        a, b = _aligned(gpu, a), _aligned(gpu, b)
    product = _plan(gpu.limits, a.layout, b.layout, bias.layout if bias else None, out.layout, gemm.tail_of(then))
    gemm.launch(gpu, product, a, b, bias, out, then)


def _aligned(gpu: Runtime, x: Array) -> Array:
    """A matrix whose rows allow no wide loads is copied into one with gaps between its rows."""
    padded = _padded(x.layout)
    if padded is None:
        return x
    copy = Array(gpu.empty(contiguous(padded.dtype, (padded.end,))).storage, padded)
    pointwise(gpu, COPY, padded.dtype, [copy], [x])
    return copy


@lru_cache(maxsize=CACHE_SIZE)
def _padded(x: Layout) -> Layout | None:
    *outer, line, step = x.strides
    if x.is_broadcast or (min(line, step) == 1 and not any(each % 4 for each in (*outer, max(line, step), x.offset))):
        return None
    order = [*range(len(outer)), *((-2, -1) if line > step else (-1, -2))]  # swapping twice changes nothing
    *others, length = x.permute(order).shape
    return contiguous(x.dtype, (*others, ceil_div(length, 8) * 8))._replace(shape=(*others, length)).permute(order)


@lru_cache(maxsize=CACHE_SIZE)
def _plan(
    limits: Limits, a: Layout, b: Layout, bias: Layout | None, out: Layout, tail: gemm.Tail | None
) -> gemm.Product:
    *batch, m, n = out.shape
    k = a.shape[-1]
    space = Space.of("batch", tuple(batch), a=a.strides[:-2], b=b.strides[:-2])
    (a_line, a_step), (b_step, b_line) = a.strides[-2:], b.strides[-2:]

    def side(layout: Layout, line: int, step: int, batch_strides: tuple[int, ...]) -> gemm.Side:
        if step == 1:
            return gemm.Side(layout, run_width(limits, layout, line, *batch_strides))
        width = run_width(limits, layout, step, *batch_strides) if line == 1 else 1
        return gemm.Side(layout, width, along_k=False)

    return gemm.plan(
        limits,
        "matmul",
        "matmul",
        (math.prod(batch), m, n, k),
        side(a, a_line, a_step, space.strides["a"]),
        side(b, b_line, b_step, space.strides["b"]),
        gemm.Side(out, run_width(limits, out, n)),
        bias,
        constants={},
        params={"a_line": a_line, "a_step": a_step, "b_line": b_line, "b_step": b_step},
        spaces=[space],
        tail=tail,
    )
