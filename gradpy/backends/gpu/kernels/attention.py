"""Launches attention and its gradients, which never store the matrix of scores."""

from __future__ import annotations

import math
from functools import lru_cache

from gradpy.backends.array import Array
from gradpy.backends.base import Attention
from gradpy.backends.gpu.kernels.reduce import reduce
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan, Space, make_plan, run_width
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core import dtypes
from gradpy.core.layout import Layout, contiguous
from gradpy.core.shapes import ceil_div

_WIDEST = 128  # of the results in one kernel, whose sums must fit in registers
_LEAST_CHUNK = 128
_NO_ROWS = ("mask", "seeds", "summary", "full_summary")


def can_attend(gpu: Runtime, query: Layout, key: Layout, value: Layout, mask: Layout | None) -> bool:
    return _suits(gpu.limits, query, key, value, mask)


@lru_cache(maxsize=CACHE_SIZE)
def _suits(limits: Limits, query: Layout, key: Layout, value: Layout, mask: Layout | None) -> bool:
    if not all(each.numel and each.shape[-1] <= _WIDEST for each in (query, key, value)):
        return False
    # The gradient's kernels must reach all of this. An array past one binding may waste most of another.
    queries, room = query.numel // query.shape[-1], limits.binding_bytes
    sizes = [(x.end - x.offset) * x.dtype.itemsize for x in (query, key, value, mask) if x]
    sizes += [
        4 * count for count in (query.numel, key.numel, value.numel, *[queries * value.shape[-1]] * 2, 9 * queries)
    ]
    return sum(size + room * (size > room) for size in sizes) <= (limits.bindings - 2) * room


def attend(
    gpu: Runtime,
    settings: Attention,
    query: Array,
    key: Array,
    value: Array,
    mask: Array | None,
    seeds: Array | None,
    out: Array,
    summary: Array,
) -> None:
    inputs = {"query": query, "key": key, "value": value, "mask": mask, "seeds": seeds}
    partial, summaries = _launch(gpu, settings, inputs, {"out": out, "summary": summary})
    if partial is not out:
        plan = _merge_plan(gpu.limits, partial.layout, summaries.layout, out.layout, summary.layout)
        gpu.launch(plan, [partial, summaries, out, summary])


def attend_grad(
    gpu: Runtime,
    settings: Attention,
    query: Array,
    key: Array,
    value: Array,
    mask: Array | None,
    seeds: Array | None,
    result: Array,
    summary: Array,
    grad: Array,
    outs: list[Array],
) -> None:
    inputs = {"query": query, "key": key, "value": value, "mask": mask, "seeds": seeds, "grad": grad}
    full = gpu.empty(summary.layout)
    by_key = {"d_key": outs[1], "d_value": outs[2]}
    together = key.layout.shape[-1] + value.layout.shape[-1] <= _WIDEST
    passes = [({"out": result, "summary": summary}, {"d_query": outs[0], "full_summary": full})]
    passes += [({"summary": full}, each) for each in ([by_key] if together else [dict([x]) for x in by_key.items()])]
    for more, results in passes:
        for partial, out in zip(_launch(gpu, settings, inputs | more, results), results.values()):
            if partial is not out:
                flat = Array(out.storage, contiguous(out.layout.dtype, (out.layout.numel,)))
                reduce(gpu, "sum", partial, (0,), flat)


def _launch(
    gpu: Runtime, settings: Attention, inputs: dict[str, Array | None], results: dict[str, Array]
) -> list[Array]:
    """Returns the results, or if the walk was split, arrays that have a copy of one for each chunk."""
    arrays = {name: each for name, each in inputs.items() if each} | results
    named = tuple([(name, each.layout) for name, each in arrays.items()])
    plan, partial = _plan(gpu.limits, settings.causal, named, len(results))
    arrays |= {name: gpu.empty(layout) for name, layout in partial.items()}
    dropout = [settings.gain, settings.threshold] if "seeds" in arrays else []
    gpu.launch(plan, list(arrays.values()), [settings.scale, *dropout])
    return [arrays[name] for name in results]


@lru_cache(maxsize=CACHE_SIZE)
def _plan(
    limits: Limits, causal: bool, named: tuple[tuple[str, Layout], ...], results: int
) -> tuple[LaunchPlan, dict[str, Layout]]:
    layouts, written = dict(named), [name for name, _ in named[-results:]]
    *batch, queries, key_width = layouts["query"].shape
    keys, value_width = layouts["value"].shape[-2:]
    owned, walked = (keys, queries) if written[0] in ("d_key", "d_value") else (queries, keys)
    batches = math.prod(batch)
    work = 4 * batches * queries * keys * (key_width + value_width)
    large = work >= limits.large_work

    if limits.software:
        rows = 2 if max(key_width, value_width) <= 32 and owned > 1 else 1  # which halves the loads
        shape, team, busy = {"rows": rows}, 1, 64
    else:
        down, across = (2, 32) if owned <= 16 and walked >= _LEAST_CHUNK else (16, 8)
        shape, rows, team, busy = (
            {"down": down, "across": across, "by_group": True, "unrolled": large},
            4 * down,
            down * across,
            16384,
        )
    teams = ceil_div(owned, rows)
    wanted = max(busy // (batches * teams * team), 1)
    chunk = min(ceil_div(walked, wanted * _LEAST_CHUNK) * _LEAST_CHUNK, limits.loop)
    splits = ceil_div(walked, chunk)
    copied = [name for name in written if splits > 1 and name != "full_summary"]
    partial = {name: contiguous(dtypes.float32, (splits, layouts[name].numel)) for name in copied}

    # Arrays with the same strides share an address, which saves room among the parameters.
    firsts: dict[object, str] = {}
    walks = {
        name: firsts.setdefault((x.strides, name == "mask"), name) for name, x in named if name not in _NO_ROWS[1:]
    }
    params = {f"{name}_row": layouts[name].strides[-2] for name in firsts.values()}
    if "mask" in layouts:
        params["mask_column"] = layouts["mask"].strides[-1]
    widths = tuple((name, each.shape[-1]) for name, each in named if name not in _NO_ROWS)
    plan = make_plan(
        limits,
        "attention",
        [Operand(name, partial.get(name, x), _width(limits, name, x), name in written) for name, x in named],
        name="attention" + "_backward" * ("grad" in layouts),
        jobs=splits * batches * teams * team,
        threads=16 if limits.software else team,
        constants=shape | {"multiplies": True, "causal": causal, "shared": tuple(walks.items()), "widths": widths},
        params=params | {"queries": queries, "keys": keys, "teams": teams, "batches": batches, "chunk": chunk},
        spaces=[Space.of("batch", tuple(batch), **{name: layouts[name].strides[:-2] for name in firsts.values()})],
        scalars={"scale": "f32"} | ({"gain": "f32", "threshold": "u32"} if "seeds" in layouts else {}),
        passes=min(queries, keys),
        steps=min(walked, chunk) // 2,
        work=work,
        trusted=large,
    )
    return plan, partial


def _width(limits: Limits, name: str, x: Layout) -> int:
    return 4 if name not in _NO_ROWS[:2] and run_width(limits, x, x.shape[-1], *x.strides[:-1]) >= 4 else 1


@lru_cache(maxsize=CACHE_SIZE)
def _merge_plan(limits: Limits, partial: Layout, summaries: Layout, out: Layout, summary: Layout) -> LaunchPlan:
    inputs = [Operand("partial", partial), Operand("summaries", summaries, 4)]
    return make_plan(
        limits,
        "attention_merge",
        [*inputs, Operand("out", out, writable=True), Operand("summary", summary, 4, writable=True)],
        jobs=out.numel,
        constants={},
        params={"width": out.shape[-1], "queries": summary.numel // 4, "splits": partial.shape[0]},
        spaces=[Space.of("space", out.shape, out=out.strides)],
        steps=2 * partial.shape[0],
    )
