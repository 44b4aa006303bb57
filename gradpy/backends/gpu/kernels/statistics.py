"""Launches the statistics of groups that are too long or too few for a norm's or a softmax's single kernel."""

from __future__ import annotations

import math
from functools import lru_cache

from gradpy.backends.array import Array
from gradpy.backends.base import Statistic
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan, Space, lanes_for, make_plan, run_width
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core import dtypes
from gradpy.core.layout import Layout, contiguous
from gradpy.core.shapes import Shape, ceil_div

SMALL = 2**16  # elements that take less time than another launch, however few threads they get
_FEW_TURNS = 32
_WORTH_BLANKING = 32  # elements in a row of odd length, for which wide loads waste little


def keeps_busy(limits: Limits, elements: int, threads: int, turns: int) -> bool:
    """Whether a kernel may do all the work with these threads, each of which loops over its share in `turns`."""
    return elements <= SMALL or turns <= _FEW_TURNS or threads >= (128 if limits.software else 2**15)


def statistics(
    gpu: Runtime, kind: Statistic, x: Array, grad: Array | None, mean: Array | None, dims: Shape, outs: list[Array]
) -> None:
    given = {name: each for name, each in (("x", x), ("grad", grad), ("mean", mean)) if each}
    arrays = list(given.values())
    named = tuple([(name, each.layout) for name, each in given.items()])
    for plan, summaries in _plans(gpu.limits, kind, named, dims, outs[0].layout):
        written = [gpu.empty(summaries)] if summaries else outs
        gpu.launch(plan, [*arrays, *written])
        arrays = written


@lru_cache(maxsize=CACHE_SIZE)
def _plans(
    limits: Limits, kind: Statistic, named: tuple[tuple[str, Layout], ...], dims: Shape, out: Layout
) -> list[tuple[LaunchPlan, Layout | None]]:
    """Each pass, and the summaries that it leaves for the next."""
    x = named[0][1]
    layouts = {name: each.expand(x.shape) for name, each in named}
    walked = {name: each for name, each in layouts.items() if name != "mean"}
    kept = _space("kept", layouts, [dim for dim in range(len(x.shape)) if dim not in dims])
    along = _space("along", walked, [dim for dim in x.memory_order() if dim in dims])
    across = along.strides["x"][-1] != 1 and kept.strides["x"][-1] == 1
    inner, outer = (kept, along) if across else (along, kept)
    width = min(inner.width(limits, name, each, *outer.strides[name]) for name, each in walked.items())
    one_row = along.strides["x"] == (1,) and all(each.strides == x.strides for each in walked.values())
    ragged = width == 1 and one_row and kind != "moments" and along.shape[0] >= _WORTH_BLANKING
    if ragged:
        width = min(run_width(limits, each) for each in walked.values())
    inputs = [Operand(name, each, width if name in walked else 1) for name, each in named]
    passes = [_pass(limits, kind, inputs, kept, along, out, across=across, ragged=ragged)]
    while summaries := passes[-1][1]:
        kept, along = _space("kept", {"x": summaries}, [0]), _space("along", {"x": summaries}, [1])
        passes.append(_pass(limits, kind, [Operand("x", summaries, 4)], kept, along, out, merging=True))
    return passes


def _space(name: str, layouts: dict[str, Layout], dims: list[int]) -> Space:
    chosen = {operand: each.permute(dims) for operand, each in layouts.items()}
    return Space.of(name, chosen["x"].shape, **{operand: each.strides for operand, each in chosen.items()})


def _pass(
    limits: Limits,
    kind: Statistic,
    inputs: list[Operand],
    kept: Space,
    along: Space,
    out: Layout,
    *,
    across: bool = False,
    ragged: bool = False,
    merging: bool = False,
) -> tuple[LaunchPlan, Layout | None]:
    groups, width = out.numel, inputs[0].width
    length = math.prod(along.shape)
    runs = length if across or merging else ceil_div(length + ragged * (width - 1), width)
    lanes = 1 if across else lanes_for(limits, runs)
    # Hardware needs many threads to hide the wait for memory. In software, starting one is the slow part.
    most = _FEW_TURNS if merging or across else 8
    if limits.software:
        most = 2048 if merging else 256
    pieces = ceil_div(runs, lanes * min(most, limits.loop))
    turns = ceil_div(runs, lanes * pieces)
    # A processor's caches like each thread to read one stretch. On hardware the pieces interleave.
    jump, step = (turns, 1) if limits.software else (lanes, lanes * pieces)
    summaries = contiguous(dtypes.float32, (groups, pieces, 4)) if pieces > 1 else None
    written = [("summaries", summaries, 4)] if summaries else [("first", out, 1), ("second", out, 1)]
    sizes = {"groups": groups, "pieces": pieces, "runs": runs, "jump": jump, "step": step, "reach": turns * step}
    plan = make_plan(
        limits,
        "statistics",
        inputs + [Operand(*each, writable=True) for each in written],
        name=kind,
        jobs=groups // (width if across else 1) * pieces * lanes,
        threads=16 if limits.software else 256,
        constants={"kind": kind, "lanes": lanes, "across": across, "ragged": ragged, "merging": merging},
        params=sizes | {"length": length, "mean_step": kept.strides.get("mean", (0,))[-1]},
        spaces=[kept, along],
        steps=turns,
    )
    return plan, summaries
