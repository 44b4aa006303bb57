"""Launches Householder reflections: QR, and the reductions to a band with which `eigh` and the SVD begin."""

from __future__ import annotations

from functools import lru_cache

from gradpy.backends.array import Array
from gradpy.backends.factoring import Factoring, column_major
from gradpy.backends.gpu.kernels import panels
from gradpy.backends.gpu.kernels.panels import block, conjugated, copy, flipped, floats, product
from gradpy.backends.gpu.kernels.pointwise import pointwise
from gradpy.backends.gpu.kernels.triangles import solve_in_place
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core.layout import Layout
from gradpy.core.shapes import ceil_div
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula

_ARRAYS = "a", "heads", "vectors", "weights", "old", "tiles"
_LINES = 4  # that a thread reflects at once
_TIMES = Formula("mul", s.mul, 2)
_PACKED = Formula(
    "geqrf", lambda a, head, vector, row, column: s.where(row < column, a, s.where(row > column, vector, head)), 5
)


def qr(gpu: Runtime, task: Factoring, source: Array, a: Array, weights: Array) -> None:
    dtype, (batch, rows, columns), steps = a.layout.dtype, a.layout.shape, weights.layout.shape[1]
    panels.check_length("qr", rows, 256 * gpu.limits.loop)
    width, lanes = panels.panel_width(gpu.limits, batch, rows), panels.team_size(gpu.limits, batch, rows)
    heads, vectors = floats(gpu, batch, steps), gpu.empty(column_major(dtype, (batch, rows, steps)))
    arrays = [a, heads, vectors, weights]
    turns = panels.panel_turns(min(width, steps), rows, lanes)
    plan = _plan(gpu.limits, "qr", tuple([each.layout for each in arrays]), lanes, lanes, 1, turns)

    def update(first: int, middle: int, last: int) -> None:
        """The reflections together subtract `V Y`, where `(I + W' L) Y = W' V' C` and `L` is the part of `V' V` below
        its diagonal."""
        v = block(vectors, slice(first, None), slice(first, middle))
        c = block(a, slice(first, None), slice(middle, last))
        w = conjugated(gpu, Array(weights.storage, weights.layout.slice(1, first, middle - first).unsqueeze(2)))
        adjoint = flipped(conjugated(gpu, v))
        overlaps, y = product(gpu, adjoint, v), product(gpu, adjoint, c)
        for each in overlaps, y:
            pointwise(gpu, _TIMES, dtype, [each], [each, Array(w.storage, w.layout.expand(each.layout.shape))])
        solve_in_place(gpu, overlaps, y, unit=True)
        panels.subtract_product(gpu, c, v, y)

    copy(gpu, a, source)
    panels.by_halves(0, steps, width, lambda *span: gpu.launch(plan, arrays, span), update)
    if steps < columns:
        update(0, steps, columns)
    left = block(a, slice(None), slice(steps))
    diagonal = Array(heads.storage, heads.layout.unsqueeze(1).expand(left.layout.shape))
    pointwise(gpu, _PACKED, dtype, [left], [left, diagonal, vectors, *panels.grid(gpu, left.layout.shape)])


def to_band(gpu: Runtime, task: Factoring, source: Array, heads: Array, vectors: Array, weights: Array) -> None:
    """A small matrix has one team, for many steps. A large one has several, and so a launch for each step."""
    limits, (batch, size, _) = gpu.limits, source.layout.shape
    panels.check_length(task.name, size, 2 * limits.loop)
    lanes = min(panels.team_size(limits, batch, size), 8 if limits.software else 256)
    along = max(lanes // 8, 1)
    parts = ceil_div(size, _LINES * lanes // along)
    teams = parts if size > 64 else 1
    turns = (parts // teams) * (2 * ceil_div(size, along) + 12) + 3 * ceil_div(size, lanes) + 32
    at_once = 1 if teams > 1 else min(max(panels.most_turns(limits) // turns, 1), 2 * size)
    tiled = teams > 1 and along == 1 and not source.layout.dtype.is_complex
    padded = ceil_div(size, 4) * 4 if tiled else size
    a = gpu.empty(column_major(source.layout.dtype, (batch, padded, padded)))
    arrays = [a, heads, vectors, weights] + [a] * ((teams > 1) + tiled)
    plan = _plan(limits, task.name, tuple([each.layout for each in arrays]), lanes, along, teams, turns * at_once)
    if padded > size:
        copy(gpu, a, 0.0)
    copy(gpu, block(a, slice(size), slice(size)), source)
    for first in range(0, 2 * size, at_once):
        gpu.launch(plan, arrays, (first, min(first + at_once, 2 * size)))


@lru_cache(maxsize=CACHE_SIZE)
def _plan(
    limits: Limits, kind: str, layouts: tuple[Layout, ...], lanes: int, along: int, teams: int, turns: int
) -> LaunchPlan:
    (batch, rows, columns), steps = layouts[0].shape, layouts[1].shape[1]
    length = rows if kind == "qr" else steps // 2  # without padding
    wide = {"a": 4, "tiles": 4} if len(layouts) == len(_ARRAYS) else {}
    return panels.team_plan(
        limits,
        "reflect",
        [Operand(name, each, wide.get(name, 1), name in _ARRAYS[:4]) for name, each in zip(_ARRAYS, layouts)],
        name=kind,
        teams=batch * teams,
        lanes=lanes,
        turns=turns,
        constants={"kind": kind, "along": along},
        params={"rows": rows, "columns": columns, "length": length, "steps": steps, "teams": teams},
    )
