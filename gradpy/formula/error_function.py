"""`erf` and its inverse for arrays, as NumPy has neither.

GELU and the initialisation of a model on cpu need them for millions of float32 numbers, so those are interpolated in
a table, to about 1e-8. float64 takes Python's functions, an element at a time.
"""

from __future__ import annotations

import functools
import math
import statistics
from collections.abc import Callable
from typing import Any

import numpy as np

_STEPS = 2**14


def erf(a: Any) -> Any:
    if np.result_type(a) != np.float32:
        return np.vectorize(math.erf, otypes=[float])(a)
    x = np.clip(a, -4.5, 4.5)  # beyond which it rounds to 1
    return (x * _interpolated(_erf_over_x, 4.5, np.abs(x, dtype=float))).astype(np.float32)


def erfinv(a: Any) -> Any:
    if np.result_type(a) != np.float32:
        return np.vectorize(lambda each: _erfinv(float(each)), otypes=[float])(a)
    depth = -np.log1p(-np.square(a, dtype=float))  # in which the tails are smooth
    ratio = np.where(depth < 17, _interpolated(_erfinv_over_x, 17, depth), depth)  # infinite at 1, and NaN past it
    return (a * ratio).astype(np.float32)


def _interpolated(function: Callable[[float], float], end: float, x: Any) -> Any:
    values, slopes = _table(function, end)
    place = np.fmin(x, end) * (_STEPS / end)
    step = place.astype(np.intp)
    return values[step] + slopes[step] * (place - step)


@functools.cache
def _table(function: Callable[[float], float], end: float) -> tuple[Any, Any]:
    values = np.array([function(max(step * end / _STEPS, 1e-30)) for step in range(_STEPS + 2)])
    return values, np.diff(values)


def _erf_over_x(x: float) -> float:
    return math.erf(x) / x


def _erfinv_over_x(depth: float) -> float:
    x = math.sqrt(-math.expm1(-depth))
    return _erfinv(x) / x


def _erfinv(a: float) -> float:
    size = math.fabs(a)
    if size < 1e-3:  # a series, as `1 - size` would lose its digits
        return math.sqrt(math.pi) / 2 * a * (1 + math.pi / 12 * a**2 + 7 * math.pi**2 / 480 * a**4)
    if size < 1:
        return math.copysign(statistics.NormalDist().inv_cdf((1 - size) / 2) / math.sqrt(2), a)
    return a * math.inf if size == 1 else math.nan
