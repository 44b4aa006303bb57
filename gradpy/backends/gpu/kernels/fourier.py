"""Launches Fourier transforms: one pass over the data for each factor of the length, of up to 25."""

from __future__ import annotations

import math
from functools import lru_cache

from gradpy.backends.array import Array
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan, make_plan, run_width
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core import dtypes
from gradpy.core.factors import small_factors
from gradpy.core.layout import Layout, contiguous

_LARGEST_RADIX = 25  # whose values still fit in a thread's registers
_LARGE = 2**15  # elements, from which wide stores repay the time that they take to compile

Radix = tuple[int, int]  # the two factors of the number of points that one thread transforms


def fourier(gpu: Runtime, x: Array, size: int, inverse: bool, scale: float, out: Array) -> None:
    (outer, _, inner), radices, done = x.layout.shape, _radices(size), 1
    for radix in radices:
        last = done * math.prod(radix) == size
        result = out if last else gpu.empty(contiguous(dtypes.complex64, (outer, size, inner)))
        # The inverse transform is the conjugate of the conjugate's transform.
        flip, gain = -1.0 if inverse else 1.0, scale if last else 1.0
        plan = _plan(gpu.limits, x.layout, size, done, radix, result.layout)
        done *= math.prod(radix)
        gpu.launch(plan, [x, result], [flip, gain, math.pi / 2 / done])
        x = result


@lru_cache(maxsize=CACHE_SIZE)
def _radices(size: int) -> list[Radix]:
    """Twos become fours, and then the largest factor is paired with the smallest while their product is in reach."""
    primes = small_factors(size)
    assert primes is not None
    fours, twos = divmod(primes.count(2), 2)
    left = sorted([2] * twos + [4] * fours + [each for each in primes if each > 2]) or [1]
    radices = []
    while left:
        large = left.pop()
        radices.append((large, left.pop(0) if left and left[0] * large <= _LARGEST_RADIX else 1))
    return radices


def _roots(count: int) -> tuple[tuple[float, float], ...]:
    """The cosine and the sine of each whole number of `count`ths of a turn."""
    angles = [2 * math.pi * i / count for i in range(count)]
    return tuple((round(math.cos(each), 12), round(math.sin(each), 12)) for each in angles)


@lru_cache(maxsize=CACHE_SIZE)
def _plan(limits: Limits, x: Layout, size: int, done: int, radix: Radix, out: Layout) -> LaunchPlan:
    (outer, given, inner), count = x.shape, math.prod(radix)
    width = run_width(limits, out, count, out.shape[1]) if done == inner == 1 and x.numel >= _LARGE else 1
    return make_plan(
        limits,
        "fourier",
        [Operand("x", x), Operand("out", out, width, writable=True)],
        name="fft",
        jobs=outer * size // count * inner,
        threads=64,
        constants={"type": "c64", "radix": radix, "roots": _roots(count), "first": done == 1},
        params={"inner": inner, "stride": size // count, "done": done, "given": given, "wanted": out.shape[1]},
        scalars={"flip": "f32", "gain": "f32", "unit": "f32"},
        work=128 * outer * size * inner,
        trusted=True,
    )
