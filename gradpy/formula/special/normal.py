"""The tails of the normal distribution."""

from __future__ import annotations

import math
import statistics

import numpy as np

from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr, with_grad
from gradpy.formula.special.approximation import fitted, integral

_SPREAD = 3.75  # `x / (x + _SPREAD)` maps the half line to the interval where a fit of `erfcx` is shortest


def _tamed_erfcx(u: float) -> float:
    x = _SPREAD * u / (1 - u)
    return 2 / math.sqrt(math.pi) * (1 + 2 * x) * integral(lambda t: np.exp(-t * (t + 2 * x)))


def laplace_tail(x: Expr, terms: int) -> Expr:
    """Of Laplace's continued fraction for a large `x`: `erfcx(x) = 1 / (sqrt(pi) * (x + 0.5 / tail))`."""
    tail = x
    for k in range(terms, 1, -1):
        tail = x + k / 2 / tail
    return tail


def erfcx(eps: float, x: Expr) -> Expr:
    def slope(g: Expr, out: Expr, x: Expr) -> Expr:
        # Far out the two terms cancel, and a continued fraction gives what is left.
        tail = laplace_tail(s.where(x > 4, x, 4), round(-math.log(eps) * 0.7))
        return g * s.where(x > 4, -out / tail, 2 * x * out - 2 / math.sqrt(math.pi))

    @with_grad(slope)
    def value(x: Expr) -> Expr:
        size = s.abs(x)
        right = fitted(_tamed_erfcx, 1 - _SPREAD / (size + _SPREAD), eps) / (size + 0.5) / 2
        return s.where(x < 0, 2 * s.exp(x * x) - right, right)

    return value(x)


def log_ndtr(eps: float, x: Expr) -> Expr:
    @with_grad(lambda g, out, x: -g * out * (x + out))
    def hazard(x: Expr) -> Expr:
        return math.sqrt(2 / math.pi) / erfcx(eps, x * -math.sqrt(0.5))

    @with_grad(lambda g, out, x: g * hazard(x))
    def value(x: Expr) -> Expr:
        t = x * math.sqrt(0.5)
        return s.where(x < -1, s.log(erfcx(eps, -t) / 2) - t * t, s.log1p(-s.erfc(t) / 2))

    return value(x)


# In the tails, the quantile over `r = sqrt(-2 log p)` is smooth in `log(r)`. These bound that, down to p = 1e-307.
_TAIL = 0.1
_FIRST, _LAST = math.log(-2 * math.log(_TAIL)) / 2, math.log(37.6)


def _tamed_quantile(u: float) -> float:
    r = math.exp(_FIRST + u * (_LAST - _FIRST))
    return statistics.NormalDist().inv_cdf(math.exp(-r * r / 2)) / r


def ndtri(eps: float, p: Expr) -> Expr:
    @with_grad(lambda g, out, p: g * math.sqrt(2 * math.pi) * s.exp(out * out / 2))
    def value(p: Expr) -> Expr:
        least = s.minimum(p, 1 - p)
        r = s.sqrt(-2 * s.log(least))
        tail = s.where(s.eq(least, 0), r, r * fitted(_tamed_quantile, (s.log(r) - _FIRST) / (_LAST - _FIRST), eps))
        return s.where(least < _TAIL, s.copysign(tail, p - 0.5), math.sqrt(2) * s.erfinv(2 * p - 1))

    return value(p)
