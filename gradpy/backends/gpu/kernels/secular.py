"""Launches divide and conquer on a band, for its eigenvalues or singular values. See `wgsl/secular.wgsl`."""

from __future__ import annotations

from functools import lru_cache

from gradpy.backends.array import Array
from gradpy.backends.factoring import Factoring
from gradpy.backends.gpu.kernels import panels
from gradpy.backends.gpu.kernels.matmul import matmul
from gradpy.backends.gpu.kernels.panels import block, copy, floats
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core.layout import Layout
from gradpy.core.shapes import ceil_div

# The floats that each array has for one place.
_FIELDS = {"links": 4, "state": 4, "poles": 2, "sources": 4, "roots": 2, "exact": 1}
_BISECTIONS = 31


def solve_band(gpu: Runtime, task: Factoring, band: Array, values: Array, vectors: Array | None = None) -> None:
    batch, size = values.layout.shape
    padded = max(1 << (size - 1).bit_length(), 2)
    arrays = {name: floats(gpu, batch * padded, fields) for name, fields in _FIELDS.items()}
    arrays |= {"band": band, "values": values}

    def launch(phase: str, span: int, outs: str, args: str) -> None:
        names = (*outs.split(), *args.split())
        layouts = tuple([(name, arrays[name].layout) for name in names])
        plan = _plan(gpu.limits, task.name, phase, layouts, len(outs.split()), batch, size, padded, span)
        gpu.launch(plan, [arrays[name] for name in names])

    launch("split", 2 * size, "links state", "band")
    found = None  # the vectors of each block
    for span in (2**level for level in range(1, padded.bit_length())):
        width = min(span, size)
        if vectors:
            arrays["mixing"] = floats(gpu, batch * padded, width)
        launch("sort", span, "poles sources", "links state")
        launch("roots", span, "roots", "links poles sources")
        launch("exact", span, "exact", "links poles sources roots")
        launch("merge", span, "state values" + " mixing" * bool(vectors), "links poles sources roots exact")
        if vectors:
            found = _mixed(gpu, found, arrays["mixing"], span // 2)
    if vectors and found:
        copy(gpu, vectors, block(found.reshaped((batch, padded, size)), slice(size), slice(None)))


def _mixed(gpu: Runtime, found: Array | None, mixing: Array, half: int) -> Array:
    """The vectors of each half, times that half's rows of the mixing matrix."""
    if found is None:
        return mixing
    rows, width = mixing.layout.shape
    out = floats(gpu, rows // half, half, width)
    matmul(gpu, found.reshaped((rows // half, half, half)), mixing.reshaped(out.layout.shape), None, out)
    return out


@lru_cache(maxsize=CACHE_SIZE)
def _plan(
    limits: Limits,
    name: str,
    phase: str,
    layouts: tuple[tuple[str, Layout], ...],
    outs: int,
    batch: int,
    size: int,
    padded: int,
    span: int,
) -> LaunchPlan:
    lanes = 1 if span <= (limits.loop // 8 if limits.software else 32) else 32
    return panels.team_plan(
        limits,
        "secular",
        [Operand(name, each, _FIELDS.get(name, 1), place < outs) for place, (name, each) in enumerate(layouts)],
        name=f"secular_{phase}",
        teams=batch * padded,
        lanes=lanes,
        turns=ceil_div(span, lanes) * (_BISECTIONS if phase == "roots" else 2),
        constants={"phase": phase, "bisections": _BISECTIONS},
        params={"size": size, "padded": padded, "span": span, "singular": name == "svd_of_band"},
        scalars={},
    )
