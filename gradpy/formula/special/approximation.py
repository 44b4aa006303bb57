"""Polynomials that stand for functions. Their coefficients are worked out on first use, from the definitions."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gradpy.formula.expr import Expr, Value, as_expr

_NODES = 64


def horner(x: Expr, coefficients: Sequence[Value]) -> Expr:
    """The polynomial with these coefficients, the constant one first."""
    return functools.reduce(lambda total, each: total * x + each, coefficients[-2::-1], as_expr(coefficients[-1]))


def power_series(x: Expr, coefficient: Callable[[int], float], reach: float, eps: float) -> Expr:
    """The sum of `coefficient(k) * x**k`, with the terms that matter for `x` up to `reach`."""
    size = max(abs(coefficient(0)), abs(coefficient(1)))
    count = next(k for k in itertools.count(2) if abs(coefficient(k)) * reach**k < eps * size / 4)
    return horner(x, [coefficient(k) for k in range(count)])


def fitted(function: Callable[[float], float], u: Expr, eps: float) -> Expr:
    """A smooth function of `u` from 0 to 1, as a sum of Chebyshev polynomials."""
    odd = 2 * np.arange(_NODES) + 1
    values = np.array([function(math.cos(k * math.pi / (4 * _NODES)) ** 2) for k in odd])
    # Whole turns are taken out of the angles as integers, or their rounding would drown the last coefficients.
    waves = np.cos(np.outer(range(_NODES), odd) % (4 * _NODES) * (math.pi / (2 * _NODES)))
    weights = waves @ (values - values.mean()) * (2 / _NODES)
    weights[0] = values.mean()
    small = np.abs(weights) < max(eps / 4, 1e-16) * max(np.abs(values).max(), 1e-1)
    count = next((k for k in range(2, _NODES) if small[k : k + 2].all()), _NODES)
    twice, this, last = 4 * u - 2, as_expr(weights[count - 1]), as_expr(0)
    for weight in weights[count - 2 : 0 : -1]:  # Clenshaw's recurrence
        this, last = twice * this - last + weight, this
    return 0.5 * twice * this - last + weights[0]


def integral(function: Callable[[np.ndarray], np.ndarray]) -> Any:
    """From 0 to infinity, of a function that dies out by 100. Over `log(t)`, the trapezoid rule is all but exact."""
    t = np.exp(np.arange(-100, 5, 1 / 16))
    return np.sum(function(t) * t) / 16
