"""Launches LU, Cholesky and triangular solves: kernels for narrow panels, and products for the rest."""

from __future__ import annotations

from functools import lru_cache

from gradpy.backends.array import Array
from gradpy.backends.factoring import Factoring
from gradpy.backends.gpu.kernels import panels
from gradpy.backends.gpu.kernels.panels import block, by_halves, conjugated, copy, flipped, subtract_product, team_plan
from gradpy.backends.gpu.kernels.pointwise import pointwise
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core.layout import Layout
from gradpy.core.shapes import ceil_div
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula

_ALL = slice(None)
_LOWER = Formula("tril", lambda a, row, column: s.where(row < column, 0, a), 3)


def lu(gpu: Runtime, task: Factoring, source: Array, a: Array, pivots: Array, info: Array) -> None:
    batch, rows, columns = a.layout.shape
    panels.check_length("lu", max(rows, columns), 256 * gpu.limits.loop)
    steps, width = min(rows, columns), panels.panel_width(gpu.limits, batch, max(rows, columns))
    plan = _lu_plan(gpu.limits, a.layout, pivots.layout, info.layout, min(width, steps), task.pivot)

    def update(first: int, middle: int, last: int) -> None:
        done, later, below = slice(first, middle), slice(middle, last), slice(middle, None)
        solve_in_place(gpu, block(a, done, done), block(a, done, later), unit=True)
        if middle < rows:
            subtract_product(gpu, block(a, below, later), block(a, below, done), block(a, done, later))

    copy(gpu, a, source)
    by_halves(0, steps, width, lambda *span: gpu.launch(plan, [a, pivots, info], span), update)
    if steps < columns:
        update(0, steps, columns)


@lru_cache(maxsize=CACHE_SIZE)
def _lu_plan(limits: Limits, a: Layout, pivots: Layout, info: Layout, width: int, pivot: bool) -> LaunchPlan:
    batch, rows, columns = a.shape
    lanes = panels.team_size(limits, batch, max(rows, columns))
    kept = next((each for each in (16, 256, 1024) if lanes == 1 and rows * columns <= each), 0)
    return team_plan(
        limits,
        "lu",
        [Operand(name, each, writable=True) for name, each in (("a", a), ("pivots", pivots), ("info", info))],
        teams=batch,
        lanes=lanes,
        turns=panels.panel_turns(width, max(rows, columns), lanes),
        constants={"kept": kept},
        params={"rows": rows, "columns": columns, "pivoting": pivot},
    )


def order(gpu: Runtime, task: Factoring, pivots: Array, out: Array) -> None:
    (batch, rows), steps = out.layout.shape, pivots.layout.shape[1]
    copy(gpu, out.reshaped((batch, rows, 1)), panels.grid(gpu, (batch, rows, 1))[0])
    plan = _order_plan(gpu.limits, pivots.layout, out.layout)
    for first in range(0, steps, gpu.limits.loop):
        gpu.launch(plan, [out, pivots], (first, min(first + gpu.limits.loop, steps)))


@lru_cache(maxsize=CACHE_SIZE)
def _order_plan(limits: Limits, pivots: Layout, out: Layout) -> LaunchPlan:
    return team_plan(
        limits,
        "pivot_order",
        [Operand("order", out, writable=True), Operand("pivots", pivots)],
        teams=out.shape[0],
        lanes=1,
        turns=min(pivots.shape[1], limits.loop),
        params={"rows": out.shape[1], "matrix": pivots.strides[0], "step": pivots.strides[1]},
    )


def cholesky(gpu: Runtime, task: Factoring, source: Array, a: Array, info: Array) -> None:
    size, width = a.layout.shape[1], panels.WIDEST_PANEL
    plan = _cholesky_plan(gpu.limits, a.layout, info.layout, min(width, size))

    pointwise(gpu, _LOWER, a.layout.dtype, [a], [source, *panels.grid(gpu, a.layout.shape)])
    for first in range(0, size, width):
        last = min(first + width, size)
        done, own, below = slice(first), slice(first, last), slice(first, None)
        if first:
            subtract_product(
                gpu, block(a, below, own), block(a, below, done), flipped(conjugated(gpu, block(a, own, done)))
            )
        gpu.launch(plan, [a, info], (first, last))
        if last < size:
            solve_in_place(gpu, conjugated(gpu, block(a, own, own)), flipped(block(a, slice(last, None), own)))


@lru_cache(maxsize=CACHE_SIZE)
def _cholesky_plan(limits: Limits, a: Layout, info: Layout, width: int) -> LaunchPlan:
    lanes = panels.team_size(limits, a.shape[0], width)
    return team_plan(
        limits,
        "cholesky",
        [Operand("a", a, writable=True), Operand("info", info, writable=True)],
        teams=a.shape[0],
        lanes=lanes,
        turns=panels.panel_turns(width, width, lanes),
        params={"size": a.shape[1]},
    )


def substitute(gpu: Runtime, task: Factoring, a: Array, b: Array, x: Array) -> None:
    copy(gpu, x, b)
    solve_in_place(gpu, a, x, task.upper, task.unit)


def solve_in_place(gpu: Runtime, a: Array, x: Array, upper: bool = False, unit: bool = False) -> None:
    size = a.layout.shape[1]

    def rows(first: int, last: int) -> slice:
        return slice(size - last, size - first) if upper else slice(first, last)

    def panel(first: int, last: int) -> None:
        own = rows(first, last)
        part, triangle = block(x, own, _ALL), block(a, own, own)
        gpu.launch(_substitute_plan(gpu.limits, triangle.layout, part.layout, upper, unit), [part, triangle])

    def update(first: int, middle: int, last: int) -> None:
        done, later = rows(first, middle), rows(middle, last)
        subtract_product(gpu, block(x, later, _ALL), block(a, later, done), block(x, done, _ALL))

    by_halves(0, size, panels.WIDEST_PANEL, panel, update)


@lru_cache(maxsize=CACHE_SIZE)
def _substitute_plan(limits: Limits, a: Layout, x: Layout, upper: bool, unit: bool) -> LaunchPlan:
    batch, size, columns = x.shape
    sides = 4 if limits.software and columns >= 16 else 1  # where loads cost more than threads are worth
    strides = {
        f"{name}_{axis}": stride
        for name, layout in (("a", a), ("x", x))
        for axis, stride in zip(("matrix", "row", "column"), layout.strides)
    }
    return team_plan(
        limits,
        "substitute",
        [Operand("x", x, writable=True), Operand("a", a)],
        teams=batch * ceil_div(columns, sides),
        lanes=1,
        turns=size * size // 2 + 1,
        constants={"sides": sides, "widest": panels.WIDEST_PANEL},
        scalars={},
        passes=columns,
        params={"size": size, "columns": columns, "upper": upper, "unit": unit, **strides},
    )
