"""Tiles and launches matrix products. Matmul and the three convolution passes all run on these kernels.

A problem's template says where the elements of A, B and C are. See `wgsl/lib/gemm.wgsl`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from gradpy.backends.array import Array
from gradpy.backends.base import Epilogue
from gradpy.backends.gpu.kernels import tiles
from gradpy.backends.gpu.kernels.fusion import Tail, finish, room_for
from gradpy.backends.gpu.kernels.reduce import reduce
from gradpy.backends.gpu.kernels.runs import Runs, collapsed, describe, unpacked
from gradpy.backends.gpu.kernels.tiles import Side, Size
from gradpy.backends.gpu.runtime.limits import MEMORY_WORK, Limits
from gradpy.backends.gpu.runtime.plan import LaunchPlan, Space, make_plan, run_width
from gradpy.backends.gpu.runtime.regions import Operand, pages
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core import dtypes
from gradpy.core.layout import Layout, contiguous
from gradpy.core.shapes import ceil_div


class Product(NamedTuple):
    plan: LaunchPlan
    splits: int
    finishes: bool = False  # whether the kernel has the epilogue in it


def launch(
    gpu: Runtime, product: Product, a: Array, b: Array, bias: Array | None, c: Array, then: Epilogue | None = None
) -> None:
    inputs = [a, b, bias] if bias else [a, b]
    if then and product.finishes:
        _, arrays, scalars = unpacked(then.outs, list(then.args[1:]))  # type: ignore[arg-type]
        gpu.launch(product.plan, arrays + inputs, scalars)
    elif then:
        c = room_for(gpu, c.layout, then, inputs)
        launch(gpu, product, a, b, bias, c)
        finish(gpu, c, then)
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
    size: Size,
    a: Side,
    b: Side,
    c: Side,
    bias: Layout | None,
    constants: Mapping[str, Any],
    params: Mapping[str, int],
    spaces: Sequence[Space] = (),
    tail: Tail | None = None,
    whole: bool = False,
) -> Product:
    batch, m, n, k = size
    tile, chunk = tiles.choose(limits, size, b, whole)
    (tiles_m, tiles_n), splits = tile.counts(size), max(1, ceil_div(k, chunk))
    a_block, b_block = tile.blocks()
    result = c.layout if splits == 1 else contiguous(dtypes.accumulator(c.layout.dtype), (splits, c.layout.numel))
    b_width = run_width(limits, b.layout, b.width, b_block[b.along_k])
    spread = tile.kernel == "slabs" and not b.along_k and b_width == 1  # a thread's columns are then not neighbours
    width = 1 if spread else run_width(limits, result, c.width, tile.columns)
    operands = [
        Operand("a", a.layout, run_width(limits, a.layout, a.width, a_block[a.along_k])),
        Operand("b", b.layout, b_width),
        *([Operand("bias", bias)] if bias else []),
    ]
    runs = _epilogue(limits, tail, width, operands) if tail and splits == 1 else None
    if runs:
        operands = runs.operands + operands
        constants, params, spaces = {**constants, **runs.constants}, {**params, **runs.params}, [*spaces, runs.space]
    else:
        operands.insert(0, Operand("c", result, width, writable=True))
        constants = {**constants, "width": width}
    shared = {
        "by_group": True,
        "multiplies": True,
        "b_stretch": 1,
        "b_slides": b.slides,
        "tile": tile,
        "a_along_k": a.along_k,
        "b_along_k": b.along_k,
    }
    sizes = {"m": m, "n": n, "k": k, "chunk": chunk, "tiles_m": tiles_m, "tiles_n": tiles_n, "batches": batch}
    product = make_plan(
        limits,
        template,
        operands,
        name=f"{name}+{tail[0].name}" if tail and runs else name,
        jobs=tile.total(size) * splits * tile.threads,
        threads=tile.threads,
        constants=shared | dict(constants),
        params=sizes | dict(params),
        spaces=spaces,
        scalars=runs and runs.scalars,
        work=batch * max(m, MEMORY_WORK // 4) * n * k,
        passes=min(m, 8),
        steps=min(k, chunk) // (tile.depth * tile.deep),
        trusted=k > 0,
    )
    return Product(product, splits, bool(runs))


def _epilogue(limits: Limits, tail: Tail, width: int, inputs: list[Operand]) -> Runs | None:
    """None if the kernel has too few bindings for it."""
    formula, layouts = tail
    assert layouts[0]
    shape = layouts[0].shape
    runs = describe(limits, formula, "f32", collapsed(formula, layouts, shape, range(len(shape))), width)
    return runs if sum(pages(limits, each.layout) for each in runs.operands + inputs) < limits.bindings else None
