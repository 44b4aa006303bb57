"""What the factorisations share: blocks of a batch of matrices, and the teams of `wgsl/lib/team.wgsl`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gradpy.backends.array import Array, Storage
from gradpy.backends.base import COPY, Epilogue
from gradpy.backends.factoring import column_major, transposed
from gradpy.backends.gpu.kernels.matmul import matmul
from gradpy.backends.gpu.kernels.pointwise import pointwise
from gradpy.backends.gpu.runtime.limits import MEMORY_WORK, Limits
from gradpy.backends.gpu.runtime.plan import LaunchPlan, make_plan
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core import dtypes
from gradpy.core.layout import Layout, contiguous
from gradpy.core.shapes import Shape, ceil_div
from gradpy.formula import complex as c
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula

WIDEST_PANEL = 32
STEPS = {"first": "u32", "last": "u32"}  # as scalars, so that one plan serves every panel of a matrix

_CONJUGATE = Formula("conj", c.conj, 1)
_SUBTRACT = Formula("sub", lambda taken, x: s.sub(x, taken), 2)


def floats(gpu: Runtime, *shape: int) -> Array:
    return gpu.empty(contiguous(dtypes.float32, shape))


def block(x: Array, rows: slice, columns: slice) -> Array:
    layout = x.layout
    for dim, part in (1, rows), (2, columns):
        start, stop, step = part.indices(layout.shape[dim])
        layout = layout.slice(dim, start, len(range(start, stop, step)), step)
    return Array(x.storage, layout)


def flipped(x: Array) -> Array:
    return Array(x.storage, transposed(x.layout))


def _nowhere(gpu: Runtime, layout: Layout) -> Array:
    return Array(Storage(gpu, None), layout)  # type: ignore[arg-type]


def grid(gpu: Runtime, shape: Shape) -> list[Array]:
    """The row and the column of each element, as operands for formulas."""
    return [_nowhere(gpu, Layout(dtypes.position, shape, strides)) for strides in ((0, 1, 0), (0, 0, 1))]


def copy(gpu: Runtime, out: Array, source: Array | dtypes.Scalar) -> None:
    pointwise(gpu, COPY, out.layout.dtype, [out], [source])


def conjugated(gpu: Runtime, x: Array) -> Array:
    if not x.layout.dtype.is_complex:
        return x
    out = gpu.empty(x.layout.fresh(x.layout.dtype))
    pointwise(gpu, _CONJUGATE, x.layout.dtype, [out], [x])
    return out


def product(gpu: Runtime, a: Array, b: Array) -> Array:
    """`a @ b`, column-major."""
    out = gpu.empty(column_major(a.layout.dtype, (*a.layout.shape[:2], b.layout.shape[2])))
    matmul(gpu, flipped(b), flipped(a), None, flipped(out))
    return out


def subtract_product(gpu: Runtime, x: Array, a: Array, b: Array) -> None:
    dtype, shape, (_, down, across), _ = x.layout.fields
    if down < across:
        return subtract_product(gpu, flipped(x), flipped(b), flipped(a))
    if dtype.is_complex:  # whose product takes no epilogue
        return pointwise(gpu, _SUBTRACT, dtype, [x], [flipped(product(gpu, flipped(b), flipped(a))), x])
    matmul(gpu, a, b, None, _nowhere(gpu, contiguous(dtype, shape)), Epilogue(_SUBTRACT, [x], [None, x]))


def by_halves(
    first: int, last: int, width: int, panel: Callable[[int, int], None], update: Callable[[int, int, int], None]
) -> None:
    """Do the steps from `first` to `last` in panels of `width`, which leaves most of the work to large products.

    `update(first, middle, last)` applies the steps before `middle` to the columns from there on.
    """
    if last - first <= width:
        return panel(first, last)
    middle = first + ceil_div(last - first, 2 * width) * width
    by_halves(first, middle, width, panel, update)
    update(first, middle, last)
    by_halves(middle, last, width, panel, update)


def most_turns(limits: Limits) -> int:
    """Of all a thread's loops together. Mesa ends them at 65,535."""
    return 6 * limits.loop


def team_size(limits: Limits, batch: int, length: int) -> int:
    """How many threads share a matrix whose columns have this length."""
    if limits.software:  # where a team costs barriers, and gains only if too few matrices fill the lanes
        return 1 if length <= (16 if batch < 4 else 64) else 8 if length <= limits.loop // 2 else 256
    return 1 if length <= 4 else 32 if length <= 64 else 256


def panel_turns(width: int, length: int, lanes: int) -> int:
    return width * (ceil_div(length, lanes) * (width + 4) + 4 * width + 32)


def panel_width(limits: Limits, batch: int, length: int) -> int:
    """Long columns get narrow panels: a panel has only one team, and a product has the whole GPU."""
    width, lanes = WIDEST_PANEL, team_size(limits, batch, length)
    while width > 1 and panel_turns(width, length, lanes) > most_turns(limits):
        width //= 2
    return width


def check_length(name: str, length: int, most: int) -> None:
    if length > most:
        raise RuntimeError(f"{name}: on a GPU a matrix can have {most:,} rows or columns, and this has {length:,}")


def team_plan(
    limits: Limits,
    template: str,
    operands: Sequence[Operand],
    *,
    teams: int,
    lanes: int,
    turns: int,
    params: Mapping[str, int],
    constants: Mapping[str, Any] | None = None,
    scalars: Mapping[str, str] = STEPS,
    name: str | None = None,
    passes: int = 8,
) -> LaunchPlan:
    """Plan `teams` of `lanes` threads, whose loops take up to `turns` turns."""
    return make_plan(
        limits,
        template,
        operands,
        name=name,
        jobs=teams * lanes,
        threads=lanes if lanes > 1 else 8 if limits.software else 64,
        constants={"lanes": lanes, **(constants or {})} | ({"by_group": True} if lanes > 1 else {}),
        params=params,
        scalars=scalars,
        work=MEMORY_WORK * teams * lanes * turns,
        passes=passes,
        steps=turns // 8 + 1,
    )
