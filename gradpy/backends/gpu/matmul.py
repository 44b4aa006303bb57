"""Launches batched matmul. Transposed, sliced and broadcast operands are read in place."""

from __future__ import annotations

import math
from functools import lru_cache

from gradpy.backends.array import Array
from gradpy.backends.base import Epilogue
from gradpy.backends.gpu import gemm
from gradpy.backends.gpu.limits import Limits
from gradpy.backends.gpu.plan import CACHE_SIZE, Space, run_width
from gradpy.backends.gpu.runtime import Runtime
from gradpy.core.layout import Layout


def matmul(gpu: Runtime, a: Array, b: Array, bias: Array | None, out: Array, then: Epilogue | None = None) -> None:
    product = _plan(gpu.limits, a.layout, b.layout, bias.layout if bias else None, out.layout, gemm.tail_of(then))
    gemm.launch(gpu, product, a, b, bias, out, then)


@lru_cache(maxsize=CACHE_SIZE)
def _plan(
    limits: Limits, a: Layout, b: Layout, bias: Layout | None, out: Layout, tail: gemm.Tail | None
) -> gemm.Product:
    *batch, m, n = out.shape
    k = a.shape[-1]
    space = Space.of("batch", tuple(batch), a=a.strides[:-2], b=b.strides[:-2])
    (a_line, a_step), (b_step, b_line) = a.strides[-2:], b.strides[-2:]

    def side(layout: Layout, lines: int, line: int, step: int, batch_strides: tuple[int, ...]) -> gemm.Side:
        if step == 1:
            return gemm.Side(layout, run_width(limits, layout, k, line, *batch_strides))
        width = run_width(limits, layout, lines, step, *batch_strides) if line == 1 else 1
        return gemm.Side(layout, width, along_k=False)

    return gemm.plan(
        limits,
        "matmul",
        "matmul",
        (math.prod(batch), m, n, k),
        side(a, m, a_line, a_step, space.strides["a"]),
        side(b, n, b_line, b_step, space.strides["b"]),
        gemm.Side(out, run_width(limits, out, n)),
        bias,
        constants={},
        params={"a_line": a_line, "a_step": a_step, "b_line": b_line, "b_step": b_step},
        spaces=[space],
        tail=tail,
    )
