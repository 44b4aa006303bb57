"""Launches batched matmul. Transposed, sliced and broadcast operands are read in place."""

from __future__ import annotations

import math
from functools import lru_cache, partial

from gradpy.backends.array import Array
from gradpy.backends.base import COPY, Epilogue
from gradpy.backends.gpu.kernels import gemm
from gradpy.backends.gpu.kernels.fusion import Tail, tail_of
from gradpy.backends.gpu.kernels.pointwise import pointwise
from gradpy.backends.gpu.kernels.tiles import Side, Size, few_rows
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan, Space, run_width
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core.layout import Layout, contiguous
from gradpy.core.shapes import ceil_div
from gradpy.formula import complex as c
from gradpy.formula.formula import Formula

_REUSE = 128  # how often a product must load each element for a copy to pay
_LARGE_MATRIX = 2**16


def matmul(
    gpu: Runtime, a: Array, b: Array, bias: Array | None, out: Array, then: Epilogue | None = None, whole: bool = False
) -> None:
    row = bias and bias.layout
    if not then and (plan := _plain_plan(gpu.limits, a.layout, b.layout, row, out.layout, whole)) is not None:
        return gpu.launch(plan, [out, a, b, bias] if bias else [out, a, b])
    if out.layout.dtype.is_complex:
        return _complex_matmul(gpu, a, b, bias, out)
    if _is_reused(a.layout, out.layout) and not whole:
        a, b = _aligned(gpu, a), _aligned(gpu, b)
    n = out.layout.shape[-1]
    if out.layout.numel == n and not then and (step := _texture_columns(gpu.limits, b.layout)):
        for start in range(0, n, step):
            part = partial(_columns, start=start, count=min(step, n - start))
            matmul(gpu, a, part(b), bias and part(bias), part(out))
        return
    if swapped := _is_swapped(gpu.limits, a.layout, out.layout):
        a, b = (Array(x.storage, _transposed(x.layout)) for x in (b, a))
    product = _plan(gpu.limits, a.layout, b.layout, row, out.layout, swapped, tail_of(then), whole)
    gemm.launch(gpu, product, a, b, bias, out, then)


@lru_cache(maxsize=CACHE_SIZE)
def _plain_plan(limits: Limits, a: Layout, b: Layout, bias: Layout | None, c: Layout, whole: bool) -> LaunchPlan | None:
    """For a product that is one launch on its operands as they are, as most small ones are."""
    if c.dtype.is_complex or _is_reused(a, c) or _texture_columns(limits, b) or _is_swapped(limits, a, c):
        return None
    product = _plan(limits, a, b, bias, c, False, None, whole)
    return product.plan if product.splits == 1 else None


def _is_reused(a: Layout, c: Layout) -> bool:
    return min(*c.shape[-2:], a.shape[-1]) >= _REUSE


def _is_swapped(limits: Limits, a: Layout, c: Layout) -> bool:
    """Few columns are the few rows of the transposed product."""
    *_, m, n = c.shape
    return n <= few_rows(limits) < m and m * a.shape[-1] >= _LARGE_MATRIX


_AND_TIMES_I = Formula("matmul", lambda b: (b, c.cartesian(-c.imag(b), b)), 1)


def _complex_matmul(gpu: Runtime, a: Array, b: Array, bias: Array | None, out: Array) -> None:
    """One real product. The two parts of an element of `a` meet a row of `b`, and the same row times i."""
    if a.layout.strides[-1] != 1 or a.layout.dtype is not out.layout.dtype:
        source = _unrepeated(a)
        copy = gpu.empty(contiguous(out.layout.dtype, source.layout.shape))
        pointwise(gpu, COPY, out.layout.dtype, [copy], [source])
        a = Array(copy.storage, copy.layout.expand(a.layout.shape))
    source = _unrepeated(b)
    *batch, k, n = source.layout.shape
    rows = gpu.empty(contiguous(out.layout.dtype, (*batch, 2 * k, n)))
    halves = [Array(rows.storage, rows.layout.slice(len(batch), first, k, 2)) for first in (0, 1)]
    pointwise(gpu, _AND_TIMES_I, out.layout.dtype, halves, [source])
    b = Array(rows.storage, rows.layout.expand((*b.layout.shape[:-2], 2 * k, n)))
    matmul(gpu, _interleaved(a), _interleaved(b), bias and _interleaved(bias), _interleaved(out))


def _unrepeated(x: Array) -> Array:
    """With only one of the matrices along each batch dimension that is broadcast."""
    _, shape, strides, _ = x.layout.fields
    batch = [size if stride else min(size, 1) for size, stride in zip(shape[:-2], strides)]
    return Array(x.storage, x.layout.replace(shape=(*batch, *shape[-2:])))


def _interleaved(x: Array) -> Array:
    """Contiguous rows of complex numbers as real rows of twice the length."""
    dtype, (*outer, length, _), strides, offset = x.layout.as_real().fields
    return Array(x.storage, Layout(dtype, (*outer, 2 * length), (*strides[:-2], 1), offset))


def _texture_columns(limits: Limits, b: Layout) -> int:
    """For a matrix too large for a texture, such as a vocabulary's, how many of its columns to take at a time."""
    column = b.strides[-1] * b.dtype.itemsize
    if b.strides[-2] != 1 or not 0 < limits.texture_bytes < column * b.shape[-1]:
        return 0
    return limits.texture_bytes // 8 // column // 64 * 64  # few enough to stay in the cache


def _columns(x: Array, start: int, count: int) -> Array:
    return Array(x.storage, x.layout.slice(len(x.layout.shape) - 1, start, count))


def _transposed(x: Layout) -> Layout:
    return x.permute([*range(len(x.shape) - 2), -1, -2])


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
    return contiguous(x.dtype, (*others, ceil_div(length, 8) * 8)).replace(shape=(*others, length)).permute(order)


@lru_cache(maxsize=CACHE_SIZE)
def _plan(
    limits: Limits,
    a: Layout,
    b: Layout,
    bias: Layout | None,
    out: Layout,
    swapped: bool,
    tail: Tail | None,
    whole: bool,
) -> gemm.Product:
    (*batch, m, k), n = a.shape, b.shape[-1]
    space = Space.of("batch", tuple(batch), a=a.strides[:-2], b=b.strides[:-2])
    (a_line, a_step), (b_step, b_line) = a.strides[-2:], b.strides[-2:]

    def side(layout: Layout, line: int, step: int, batch_strides: tuple[int, ...]) -> Side:
        if step == 1:
            return Side(layout, run_width(limits, layout, line, *batch_strides))
        width = run_width(limits, layout, step, *batch_strides) if line == 1 else 1
        return Side(layout, width, along_k=False)

    return gemm.plan(
        limits,
        "matmul",
        "matmul",
        Size(math.prod(batch), m, n, k),
        side(a, a_line, a_step, space.strides["a"]),
        side(b, b_line, b_step, space.strides["b"]),
        Side(out, 1 if swapped and m > 1 else run_width(limits, out, n)),
        bias,
        constants={"swapped": swapped},
        params={"a_line": a_line, "a_step": a_step, "b_line": b_line, "b_step": b_step},
        spaces=[space],
        tail=tail,
        whole=whole,
    )
