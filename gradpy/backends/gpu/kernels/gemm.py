"""Tiles and launches matrix products. Matmul and the three convolution passes all run on these kernels.

A problem's template says where the elements of A, B and C are. See `wgsl/lib/gemm.wgsl`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from gradpy.backends.array import Array
from gradpy.backends.base import Epilogue
from gradpy.backends.gpu.kernels.pointwise import pointwise
from gradpy.backends.gpu.kernels.reduce import reduce
from gradpy.backends.gpu.kernels.runs import Runs, collapsed, describe, unpacked
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import LaunchPlan, Space, ceil_div, make_plan, run_width
from gradpy.backends.gpu.runtime.regions import Operand, pages
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core import dtypes
from gradpy.core.layout import Layout, contiguous
from gradpy.formula.formula import Formula

_TINY = 2**16  # multiply-adds, for which a large tile would take longer to compile than it could ever save


class Side(NamedTuple):
    """An operand, and which way its memory runs: along the summed dimension or across it."""

    layout: Layout
    width: int = 1
    along_k: bool = True


class Tile(NamedTuple):
    rows: int  # of the outputs that one thread computes
    columns: int
    depth: int  # steps of the sum in one turn of the loop
    down: int  # threads in a workgroup
    across: int


class Product(NamedTuple):
    plan: LaunchPlan
    splits: int
    finishes: bool = False  # whether the kernel has the epilogue in it


Tail = tuple[Formula, tuple[Layout | None, ...]]  # an epilogue's layouts, with None for the product and for scalars


def tail_of(then: Epilogue | None) -> Tail | None:
    return then and (
        then.formula,
        tuple([x.layout if isinstance(x, Array) else None for x in (*then.outs, *then.args)]),
    )


def launch(
    gpu: Runtime, product: Product, a: Array, b: Array, bias: Array | None, c: Array, then: Epilogue | None = None
) -> None:
    inputs = [a, b, bias] if bias else [a, b]
    if then:
        args: list[Any] = list(then.args[1:])
        if product.finishes:
            _, arrays, scalars = unpacked(then.outs, args)
            gpu.launch(product.plan, arrays + inputs, scalars)
        else:
            c = gpu.empty(c.layout)
            launch(gpu, product, a, b, bias, c)
            pointwise(gpu, then.formula, c.layout.dtype, then.outs, [c.reshaped(then.outs[0].layout.shape), *args])
    elif product.splits == 1:
        gpu.launch(product.plan, [c, *inputs])
    else:
        partial = gpu.empty(contiguous(dtypes.accumulator(c.layout.dtype), (product.splits, c.layout.numel)))
        gpu.launch(product.plan, [partial, *inputs])
        reduce(gpu, "sum", partial, (0,), c)


def plan(
    limits: Limits,
    template: str,
    name: str,
    size: tuple[int, int, int, int],
    a: Side,
    b: Side,
    c: Side,
    bias: Layout | None,
    constants: Mapping[str, Any],
    params: Mapping[str, int],
    spaces: Sequence[Space] = (),
    tail: Tail | None = None,
) -> Product:
    """Plan `batch` products of an (m, k) and a (k, n) matrix, where `size` is (batch, m, n, k)."""
    batch, m, n, k = size
    few_rows = m <= 4 and m * n * k >= _TINY  # too few for the lanes to share
    lanes = limits.subgroup if limits.software and c.layout.dtype.is_floating_point and not few_rows else 1
    tile = _software_tile(limits, lanes, m, n, k, b) if limits.software else _hardware_tile(limits, batch, m, n)
    tiles_m, tiles_n = ceil_div(m, tile.rows * tile.down), ceil_div(n, tile.columns * tile.across)
    tiles = batch * tiles_m * tiles_n

    # Splitting the sum bounds the loop, and gives idle cores something to do.
    wanted = ceil_div(8 if limits.software else 256, max(tiles, 1))
    chunk = max(ceil_div(k, wanted), 1024 if limits.software else 256)
    chunk = ceil_div(min(chunk, limits.loop), 16) * 16
    splits = max(1, ceil_div(k, chunk))

    if limits.software:  # what one thread loads of each side: lines by steps
        a_block, b_block = (tile.rows // lanes, tile.depth), (tile.columns, tile.depth)
    else:
        a_block, b_block = ((1, 4) if side.along_k else (4, 1) for side in (a, b))
    result = c.layout if splits == 1 else contiguous(dtypes.accumulator(c.layout.dtype), (splits, c.layout.numel))
    width = run_width(limits, result, c.width, tile.columns)
    operands = [
        Operand("a", a.layout, run_width(limits, a.layout, a.width, a_block[a.along_k])),
        Operand("b", b.layout, run_width(limits, b.layout, b.width, b_block[b.along_k])),
        *([Operand("bias", bias)] if bias else []),
    ]
    runs = _epilogue(limits, tail, width, operands) if tail and splits == 1 else None
    if runs:
        operands = runs.operands + operands
        constants, params, spaces = {**constants, **runs.constants}, {**params, **runs.params}, [*spaces, runs.space]
    else:
        operands.insert(0, Operand("c", result, width, writable=True))
        constants = {**constants, "width": width}
    threads = tile.down * tile.across
    shared = {"by_group": True, "tile": tile, "lanes": lanes, "a_along_k": a.along_k, "b_along_k": b.along_k}
    sizes = {"m": m, "n": n, "k": k, "chunk": chunk, "tiles_m": tiles_m, "tiles_n": tiles_n, "batches": batch}
    product = make_plan(
        limits,
        template,
        operands,
        name=f"{name}+{tail[0].name}" if tail and runs else name,
        jobs=tiles * splits * threads,
        threads=threads,
        constants=shared | dict(constants),
        params=sizes | dict(params),
        spaces=spaces,
        scalars=runs and runs.scalars,
        work=batch * m * n * k,
        passes=8,
        steps=min(k, chunk) // tile.depth,
    )
    return Product(product, splits, bool(runs))


def _epilogue(limits: Limits, tail: Tail, width: int, inputs: list[Operand]) -> Runs | None:
    """None if the kernel has too few bindings for it."""
    formula, layouts = tail
    assert layouts[0]
    shape = layouts[0].shape
    runs = describe(limits, formula, "f32", collapsed(formula, layouts, shape, range(len(shape))), width)
    return runs if sum(pages(limits, each.layout) for each in runs.operands + inputs) < limits.bindings else None


def _software_tile(limits: Limits, lanes: int, m: int, n: int, k: int, b: Side) -> Tile:
    """Loads are what a software adapter pays for, so take the largest tile that the problem fills."""
    across = lanes if lanes > 1 else 8
    if m * n * k < _TINY:
        return Tile(max(lanes, 4), 1, 4, 1, across)
    if m <= 4:
        return Tile(1 if m == 1 else 4, 8 if n >= 128 and b.width > 1 else 2, 4 if b.width == 1 else 8, 1, across)
    most_rows, most_columns, depth = limits.tile or limits.default_tile
    rows = min((each for each in (32, 16, 8) if each <= most_rows), key=lambda r: ceil_div(m, r) * (r + 12))
    columns = min(min((8, 4, 2, 1), key=lambda c: ceil_div(n, c * across) * (c + 1)), most_columns)
    if b.width == 1:
        columns = min(columns, 4)
    if b.width == 1 or m * n * k < 2**24:  # a deeper turn is faster, but slower to compile
        depth = 4
    if m * n * k < (2**23 if b.width == 1 else 2**21):  # a narrow tile is as fast here, and compiles in half the time
        columns = min(columns, 2)
    return Tile(max(lanes, rows) if lanes > 1 else 8, columns, depth, 1, across)


def _hardware_tile(limits: Limits, batch: int, m: int, n: int) -> Tile:
    """None of these needs more than the 256 threads and 16 KiB that the smallest GPUs allow."""
    if m <= 32 < n:
        return Tile(4, 4, 16, 8, 16)
    if min(m, n) >= 128 and batch * m * n >= 128 * 128 * 256:
        return Tile(*(limits.tile or limits.default_tile), 16, 16)
    return Tile(4, 4, 16, 16, 16)
