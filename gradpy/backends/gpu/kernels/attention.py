"""Launches attention and its gradients, which never store the matrix of scores."""

from __future__ import annotations

import math
from functools import lru_cache

from gradpy.backends.array import Array
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan, Space, ceil_div, make_plan
from gradpy.backends.gpu.runtime.regions import Operand, pages
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core.layout import Layout

_WIDEST = 64  # a thread keeps three or four rows in registers
_NARROW = 32


def can_attend(gpu: Runtime, query: Layout, key: Layout, value: Layout) -> bool:
    limits, layouts = gpu.limits, (query, key, value)
    return all(
        0 < each.shape[-2] <= limits.loop
        and 0 < each.shape[-1] <= _WIDEST
        and not each.shape[-1] % 4
        and pages(limits, each) == 1
        for each in layouts
    )


def attend(
    gpu: Runtime,
    query: Array,
    key: Array,
    value: Array,
    bias: Array | None,
    causal: bool,
    scale: float,
    out: Array,
    summary: Array,
) -> None:
    inputs = {"query": query, "key": key, "value": value, "bias": bias}
    _launch(gpu, causal, scale, inputs, {"out": out, "summary": summary})


def attend_grad(
    gpu: Runtime,
    query: Array,
    key: Array,
    value: Array,
    bias: Array | None,
    causal: bool,
    scale: float,
    result: Array,
    summary: Array,
    grad: Array,
    outs: list[Array],
) -> None:
    inputs = {"query": query, "key": key, "value": value, "bias": bias, "grad": grad}
    full = gpu.empty(summary.layout)
    _launch(
        gpu, causal, scale, inputs | {"out": result, "summary": summary}, {"d_query": outs[0], "full_summary": full}
    )
    by_key = {"d_key": outs[1], "d_value": outs[2]}
    together = gpu.limits.software or key.layout.shape[-1] + value.layout.shape[-1] <= 2 * _NARROW
    for results in [by_key] if together else [{name: each} for name, each in by_key.items()]:
        _launch(gpu, causal, scale, inputs | {"summary": full}, results)


def _launch(
    gpu: Runtime, causal: bool, scale: float, inputs: dict[str, Array | None], results: dict[str, Array]
) -> None:
    arrays = {name: each for name, each in inputs.items() if each} | results
    plan = _plan(gpu.limits, causal, tuple([(name, each.layout) for name, each in arrays.items()]), len(results))
    gpu.launch(plan, list(arrays.values()), [scale])


@lru_cache(maxsize=CACHE_SIZE)
def _plan(limits: Limits, causal: bool, named: tuple[tuple[str, Layout], ...], results: int) -> LaunchPlan:
    layouts, written = dict(named), [name for name, _ in named[-results:]]
    *batch, queries, key_width = layouts["query"].shape
    keys, value_width = layouts["value"].shape[-2:]
    by_key = written[0] in ("d_key", "d_value")

    # Arrays with the same strides share an address, which saves room among the parameters.
    firsts: dict[object, str] = {}
    walks = {name: firsts.setdefault((x.strides, name == "bias"), name) for name, x in named if "summary" not in name}
    params = {f"{name}_row": layouts[name].strides[-2] for name in firsts.values()}
    if "bias" in layouts:
        params["bias_column"] = layouts["bias"].strides[-1]
    rows = 2 if limits.software and max(key_width, value_width) <= _NARROW else 1  # which halves the loads
    teams = ceil_div(keys if by_key else queries, rows)
    constants = {"key_width": key_width, "value_width": value_width, "causal": causal, "rows": rows}
    return make_plan(
        limits,
        "attention",
        [Operand(name, each, 1 if name == "bias" else 4, writable=name in written) for name, each in named],
        name="attention" + "_backward" * ("grad" in layouts),
        jobs=math.prod(batch) * teams,
        threads=16 if limits.software else 64,
        constants=constants | {"shared": tuple(walks.items())},
        params=params | {"queries": queries, "keys": keys, "teams": teams},
        spaces=[Space.of("batch", tuple(batch), **{name: layouts[name].strides[:-2] for name in firsts.values()})],
        scalars={"scale": "f32"},
        passes=min(queries, keys),
        steps=queries if by_key else keys,
        work=4 * math.prod(batch) * queries * keys * (key_width + value_width),
    )
