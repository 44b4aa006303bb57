"""Launches stable sorts: by radix if there is much to sort, or else by merging, which takes fewer launches."""

from __future__ import annotations

from functools import lru_cache

from gradpy.backends.array import Array
from gradpy.backends.gpu.kernels.radix import sort_pairs
from gradpy.backends.gpu.kernels.teams import key_bits, words
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan, make_plan
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core.layout import Layout, contiguous

_FAN = 4  # sorted runs that one pass merges
_RADIX_LENGTH = 257  # a row must outweigh its 256 counters
_RADIX_ELEMENTS = 2**15


def argsort(gpu: Runtime, x: Array, descending: bool, out: Array) -> None:
    large = x.layout.shape[1] >= _RADIX_LENGTH and _RADIX_ELEMENTS <= x.layout.numel < 2**30  # a pair is two elements
    (_by_radix if large else _by_merging)(gpu, x, descending, out)


def _by_radix(gpu: Runtime, x: Array, descending: bool, out: Array) -> None:
    def pairs(*inputs: Array) -> Array:
        arrays = [words(gpu, *x.layout.shape, 2), *inputs]
        gpu.launch(_keys_plan(gpu.limits, descending, *(each.layout for each in arrays)), arrays)
        return arrays[0]

    bits = key_bits(x.layout.dtype)
    sort_pairs(gpu, pairs(x, sort_pairs(gpu, pairs(x), 32)) if bits > 32 else pairs(x), min(bits, 32), out)


@lru_cache(maxsize=CACHE_SIZE)
def _keys_plan(limits: Limits, descending: bool, pairs: Layout, x: Layout, sorted: Layout | None = None) -> LaunchPlan:
    operands = [Operand("pairs", pairs, 2, writable=True), Operand("x", x)]
    return make_plan(
        limits,
        "sort_keys",
        operands + ([Operand("sorted", sorted, 2)] if sorted else []),
        jobs=x.numel,
        constants={"descending": descending, "key_bits": key_bits(x.dtype)},
        params={"length": x.shape[1]},
    )


def _by_merging(gpu: Runtime, x: Array, descending: bool, out: Array) -> None:
    """In each pass, every element works out its own place, so none waits."""
    length = x.layout.shape[1]
    inputs, run = [x], 1
    while True:
        last = run * _FAN >= length
        keys = gpu.empty(contiguous(x.layout.dtype, x.layout.shape))
        arrays = [keys, out if last else gpu.empty(out.layout), *inputs]
        gpu.launch(_merge_plan(gpu.limits, descending, *(each.layout for each in arrays)), arrays, [run])
        if last:
            return
        inputs, run = arrays[:2], run * _FAN


@lru_cache(maxsize=CACHE_SIZE)
def _merge_plan(
    limits: Limits, descending: bool, out: Layout, out_at: Layout, x: Layout, x_at: Layout | None = None
) -> LaunchPlan:
    operands = [Operand("out", out, writable=True), Operand("out_at", out_at, writable=True), Operand("x", x)]
    return make_plan(
        limits,
        "sort",
        operands + ([Operand("x_at", x_at)] if x_at else []),
        jobs=x.numel,
        constants={"descending": descending, "fan": _FAN},
        params={"length": x.shape[1]},
        scalars={"run": "u32"},
        work=2048 * x.numel,
    )
