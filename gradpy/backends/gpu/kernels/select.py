"""Launches radix select, which finds elements by their place in sorted order without sorting."""

from __future__ import annotations

from functools import lru_cache

from gradpy.backends.array import Array
from gradpy.backends.gpu.kernels.reduce import reduce
from gradpy.backends.gpu.kernels.scan import scan
from gradpy.backends.gpu.kernels.teams import key_bits, team_plan, tile_length, words
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan, make_plan
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core.layout import Layout, contiguous
from gradpy.core.shapes import ceil_div

_LEAST_GROUP, _MOST_GROUP = 8, 128
_FEW = 8  # elements that a thread can keep in registers


def select(gpu: Runtime, x: Array, descending: bool, ranks: Array | None, out: Array) -> None:
    (rows, length), k = x.layout.shape, out.layout.shape[1]
    # A thread for each row would leave hardware with uncoalesced loads, unless the rows are short.
    if not ranks and k <= _FEW and length <= (_longest_whole(gpu.limits) if gpu.limits.software else 64):
        return gpu.launch(_few_plan(gpu.limits, descending, x.layout, out.layout), [x, out])
    # This size makes the leaders about as many as the elements of the groups that they win for.
    group = min(1 << (length // k).bit_length() // 2, _MOST_GROUP)
    while group > _LEAST_GROUP and k * group > _longest_whole(gpu.limits) >= k * _LEAST_GROUP:
        group //= 2  # so that one launch searches them
    if ranks or group < _LEAST_GROUP or (not gpu.limits.software and length <= _longest_whole(gpu.limits)):
        return _search(gpu, descending, k, 0, {"x": x} | ({"ranks": ranks} if ranks else {}), out)
    # The first k elements lie in the k groups with the first leaders, so most of a row is read only once.
    leaders, groups = gpu.empty(contiguous(x.layout.dtype, (rows, ceil_div(length, group)))), words(gpu, rows, k)
    gpu.launch(_leaders_plan(gpu.limits, descending, group, x.layout, leaders.layout), [x, leaders])
    select(gpu, leaders, descending, None, groups)
    _search(gpu, descending, k, group, {"x": x, "groups": groups}, out)


def _longest_whole(limits: Limits) -> int:
    """The longest row that one team takes by itself."""
    return 2 * tile_length(limits)


def _search(gpu: Runtime, descending: bool, k: int, group: int, inputs: dict[str, Array], out: Array) -> None:
    """Launch the phases of `wgsl/select.wgsl`."""

    def launch(phase: str, left: int, **others: Array) -> None:
        arrays = inputs | others
        layouts = tuple((name, each.layout) for name, each in arrays.items())
        gpu.launch(_plan(gpu.limits, phase, descending, k, group, layouts), list(arrays.values()), [left])

    x = inputs["x"].layout
    rows, candidates = x.shape[0], k * group or x.shape[1]
    if candidates <= _longest_whole(gpu.limits):
        return launch("whole", 0, out=out)
    tiles = ceil_div(candidates, tile_length(gpu.limits))
    counts, totals = words(gpu, rows, tiles, 256), words(gpu, rows, 1, 256)
    so_far: dict[str, Array] = {}
    for left in range(key_bits(x.dtype) // 8, 0, -1):
        learnt = words(gpu, rows, 8)
        launch("count", left, out=counts, learnt=learnt, **so_far)
        reduce(gpu, "sum", counts, (1,), totals)
        so_far = {"known": learnt, "totals": totals}
    learnt, sides, ends = words(gpu, rows, 8), words(gpu, rows, tiles, 2), words(gpu, rows, tiles, 2)
    launch("split", 0, out=sides, learnt=learnt, **so_far)
    scan(gpu, "sum", sides, ends)
    launch("emit", 0, out=out, known=learnt, totals=ends)


@lru_cache(maxsize=CACHE_SIZE)
def _plan(
    limits: Limits, phase: str, descending: bool, k: int, group: int, layouts: tuple[tuple[str, Layout], ...]
) -> LaunchPlan:
    x = dict(layouts)["x"]
    rows, length = x.shape
    candidates, bits = k * group or length, key_bits(x.dtype)
    tile = candidates if phase == "whole" else tile_length(limits)
    tiles = ceil_div(candidates, tile)
    return team_plan(
        limits,
        "select",
        [
            Operand(name, each, 4 if name in ("known", "learnt") else 1, name in ("out", "learnt"))
            for name, each in layouts
        ],
        teams=rows * tiles,
        visits=tile * (bits // 8 + 1 if phase == "whole" else 1),
        bins=256 + 16,
        claimable=2,
        constants={"phase": phase, "descending": descending, "key_bits": bits},
        params={"length": length, "candidates": candidates, "tile": tile, "tiles": tiles, "k": k, "group": group},
        scalars={"left": "u32"},
    )


@lru_cache(maxsize=CACHE_SIZE)
def _leaders_plan(limits: Limits, descending: bool, group: int, x: Layout, out: Layout) -> LaunchPlan:
    lanes = 1 if limits.software else _LEAST_GROUP
    return make_plan(
        limits,
        "select_leaders",
        [Operand("x", x), Operand("out", out, writable=True)],
        jobs=out.numel * lanes,
        constants={"descending": descending, "key_bits": key_bits(x.dtype), "lanes": lanes},
        params={"length": x.shape[1], "group": group, "groups": out.shape[1]},
        steps=group // lanes,
    )


@lru_cache(maxsize=CACHE_SIZE)
def _few_plan(limits: Limits, descending: bool, x: Layout, out: Layout) -> LaunchPlan:
    (rows, length), k = x.shape, out.shape[1]
    return make_plan(
        limits,
        "select_few",
        [Operand("x", x), Operand("out", out, writable=True)],
        jobs=rows,
        constants={"descending": descending, "key_bits": key_bits(x.dtype), "slots": 2 if k <= 2 else _FEW},
        params={"length": length, "k": k},
        steps=length,
    )
