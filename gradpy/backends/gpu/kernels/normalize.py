"""Launches batch, instance, group, layer and RMS normalisation, and their gradients, each as one kernel."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from gradpy.backends.array import Array
from gradpy.backends.base import Epilogue, Norm
from gradpy.backends.gpu.kernels import fusion
from gradpy.backends.gpu.kernels.statistics import SMALL, keeps_busy
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan, lanes_for, run_width
from gradpy.backends.gpu.runtime.regions import Operand, pages
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core.layout import Layout
from gradpy.core.shapes import ceil_div


def can_normalize(gpu: Runtime, x: Layout, spread: int) -> bool:
    return _suits(gpu.limits, x, spread)


@lru_cache(maxsize=CACHE_SIZE)
def _suits(limits: Limits, x: Layout, spread: int) -> bool:
    outer, groups, inner = x.shape
    width = run_width(limits, x, inner, spread if spread > 1 else 0)
    lanes = lanes_for(limits, inner // width)
    turns = ceil_div(inner, width * lanes)
    busy = keeps_busy(limits, x.numel, groups * lanes, outer * turns)
    if limits.software and x.numel <= 2**21:  # its passes find a group in the cache, so a subgroup a core will do
        busy |= groups >= 8 * limits.cores
    if inner == 1 and x.numel > SMALL:  # the statistics kernel loads columns side by side
        return False
    iterations = outer * (turns + 2)  # in each of three passes; a row's own and its loop's exit count too
    fits = 5 * pages(limits, x) + 3 <= limits.bindings
    return busy and fits and x.numel > 0 and turns <= limits.loop // 8 and iterations <= 2 * limits.loop


def normalize(
    gpu: Runtime,
    norm: Norm,
    x: Array,
    weight: Array | None,
    bias: Array | None,
    out: Array,
    mean: Array,
    var: Array,
    then: Epilogue | None = None,
) -> None:
    _launch(gpu, norm, {"x": x, "weight": weight, "bias": bias, "means": mean, "variances": var}, out, then)


def normalize_grad(
    gpu: Runtime,
    norm: Norm,
    grad: Array,
    x: Array,
    weight: Array | None,
    mean: Array | None,
    var: Array,
    out: Array,
    slopes: Array,
    levels: Array | None,
    then: Epilogue | None = None,
) -> None:
    given = {"x": x, "grad": grad, "weight": weight, "means": mean, "variances": var}
    _launch(gpu, norm, given | {"slopes": slopes, "levels": levels}, out, then)


def _launch(gpu: Runtime, norm: Norm, named: dict[str, Array | None], out: Array, then: Epilogue | None) -> None:
    layouts = (*[(name, each.layout) for name, each in named.items() if each], ("out", out.layout))
    arrays = [each for each in named.values() if each]
    if (plan := _plan(gpu.limits, norm[:-1], layouts, fusion.tail_of(then))) is not None:
        fusion.launch(gpu, plan, arrays if then else [*arrays, out], [norm.eps], then)
    elif then:
        _launch(gpu, norm, named, out := fusion.room_for(gpu, out.layout, then, arrays), None)
        fusion.finish(gpu, out, then)


@lru_cache(maxsize=CACHE_SIZE)
def _plan(
    limits: Limits, settings: tuple[Any, ...], named: tuple[tuple[str, Layout], ...], tail: fusion.Tail | None
) -> LaunchPlan | None:
    norm = Norm._make((*settings, 0.0))
    layouts = dict(named)
    outer, groups, inner = layouts["x"].shape
    varies, backward = norm.spread < inner, "grad" in layouts
    wide = {
        "x",
        "grad",
        "out",
        *(["slopes"] if varies else []),
        *(["weight", "bias"] if varies and norm.spread == 1 else []),
    }
    width = min(run_width(limits, x, inner, norm.spread if norm.spread > 1 else 0) for name, x in named if name in wide)
    lanes = lanes_for(limits, inner // width)
    written = ("out", "slopes", "levels") if backward else ("out", "means", "variances")
    return fusion.fused_plan(
        limits,
        "normalize",
        [Operand(name, each, width if name in wide else 1, writable=name in written) for name, each in named],
        {"out": tail},
        name=norm.op + "_backward" * backward,
        jobs=groups * lanes,
        threads=8 if limits.software and groups < 256 else None,
        constants={"lanes": lanes, "varies": varies, "centred": norm.centred},
        params={"outer": outer, "groups": groups, "inner": inner, "spread": norm.spread, "period": norm.period},
        scalars={"eps": "f32"},
        passes=2 if backward else 3,
        steps=3 * outer * ceil_div(inner, width * lanes),
    )
