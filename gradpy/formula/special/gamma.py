"""The relatives of the gamma function: Hurwitz's zeta, the incomplete gamma functions and Poisson's probabilities.

The derivatives by zeta's exponent and by the incomplete functions' shape are not implemented, and are NaN.
"""

from __future__ import annotations

import functools
import math
from fractions import Fraction

import numpy as np

from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr, Value, as_expr, with_grad
from gradpy.formula.special.approximation import horner, integral, power_series


def _terms(eps: float, single: int, double: int) -> int:
    return single if eps > 1e-10 else double


@functools.cache
def _bernoulli(n: int) -> Fraction:
    return -sum(math.comb(n + 1, k) * _bernoulli(k) for k in range(n)) / Fraction(n + 1) if n else Fraction(1)


def _zeta_of_positive(eps: float, x: Expr, q: Expr) -> Expr:
    """The first terms, and Euler and Maclaurin's sum of the others."""
    count = _terms(eps, 4, 10)
    start, tail = q + count, as_expr(0)
    for k in range(2 * count, 0, -2):
        tail = float(_bernoulli(k) / math.factorial(k)) + tail * ((x + (k - 1)) / start) * ((x + k) / start)
    last = s.pow(start, 1 - x)
    total = s.where(last, last * (1 / (x - 1) + (0.5 + tail * x / start) / start), 0)
    for k in reversed(range(count)):
        total = total + s.pow(q + k, -x)
    return total


def zeta(eps: float, x: Expr, q: Expr) -> Expr:
    """The sum of `(q + k) ** -x`, where `x` is above 1. If `q` is not positive, `x` must be whole."""

    @with_grad(lambda g, out, x, q: (as_expr(math.nan), -g * x * zeta(eps, x + 1, q)))
    def value(x: Expr, q: Expr) -> Expr:
        negative = q < 0
        # The terms below zero mirror those from `ceil(q) - q` up to `1 - q`.
        above = _zeta_of_positive(eps, x, s.where(negative, q - s.floor(q), q))
        below = _zeta_of_positive(eps, x, s.ceil(q) - q) - _zeta_of_positive(eps, x, 1 - q)
        sign = 1 - 2 * s.fmod(x, 2)
        return s.where((q <= 0) & s.eq(q, s.floor(q)), math.inf, above + s.where(negative, sign * below, 0))

    return value(x, q)


_LARGE = 12  # from this shape on, asymptotic series are exact


def _log1p_gap(eps: float, x: Expr, a: Expr) -> Expr:
    """`m - log1p(m)` for `m = x / a - 1`, without their cancellation."""
    m = (x - a) / a
    t = m / (2 + m)
    near = m * t - 2 * t * t * t * power_series(t * t, lambda k: 1 / (2 * k + 3), 1 / 9, eps)
    return s.where(s.abs(t) < 1 / 3, near, m - s.log(x / a))


def stirling_poisson(eps: float, terms: int, k: Expr, rate: Expr) -> Expr:
    """`log(rate**k * exp(-rate) / k!)` by `terms` of Stirling's series, and so with no large parts that cancel."""
    series = [float(_bernoulli(n) / (n * (n - 1))) for n in range(2, 2 * terms + 1, 2)]
    return -k * _log1p_gap(eps, rate, k) - 0.5 * s.log(2 * math.pi * k) - horner(1 / (k * k), series) / k


def _log_poisson(eps: float, k: Expr, rate: Expr) -> Expr:
    small = k * s.log(rate) - rate - s.lgamma(k + 1)
    return s.where(k < _LARGE, small, stirling_poisson(eps, _terms(eps, 2, 7), k, rate))


def _temme_coefficients(count: int) -> list[float]:
    """The power series of `eta / m` in `eta`, where `eta**2 / 2 = m - log1p(m)`."""
    m = [Fraction(0), Fraction(1)]
    for k in range(2, count + 2):
        m.append((m[k - 1] - sum(j * m[j] * m[k + 1 - j] for j in range(2, k))) / (k + 1))
    inverse = [Fraction(1)]
    for k in range(1, count + 1):
        inverse.append(-sum((m[j + 1] * inverse[k - j] for j in range(1, k + 1)), Fraction(0)))
    return [float(each) for each in inverse]


def _uniform(eps: float, a: Expr, x: Expr, gap: Expr) -> Expr:
    """The smaller tail, by Temme's expansion in the form of Gil, Segura and Temme (2012). `gap` is at most 1/2."""
    count = _terms(eps, 12, 28)
    series = _temme_coefficients(count)[1:]
    weights: list[Value] = [*series]
    for n in reversed(range(count - 2)):
        weights[n] = (n + 2) * weights[n + 2] / a + series[n]
    side = s.where(x < a, -1, 1)
    correction = horner(side * s.sqrt(2 * gap), weights) / (1 + weights[1] / a)
    return s.erfc(s.sqrt(a * gap)) / 2 + side * s.exp(-a * gap) * s.rsqrt(2 * math.pi * a) * correction


def _log_gamma_coefficient(k: int) -> float:
    """Of the power series of `lgamma(1 + a) / a`."""
    if not k:
        return -np.euler_gamma
    riemann = integral(lambda t: t**k / np.expm1(t)) / math.factorial(k)
    return (-1) ** (k + 1) * riemann / (k + 1)


def _upper_of_small(eps: float, a: Expr, x: Expr) -> Expr:
    """For `a` below 1/4 and `x` below 3/2, where the lower tail is too near 1 to subtract."""
    log_scale = a * (s.log(x) - power_series(a, _log_gamma_coefficient, 0.25, eps))
    series = horner(-x, [1 / math.factorial(k) / (a + k) for k in range(1, _terms(eps, 12, 22))])
    return s.exp(log_scale) * a * x * series - s.expm1(log_scale)


def incomplete_gamma(eps: float, upper: bool, a: Expr, x: Expr) -> Expr:
    """The share of the gamma distribution of shape `a` that lies below `x`, or with `upper` above."""

    @with_grad(lambda g, out, a, x: (as_expr(math.nan), g * out * ((a - 1) / x - 1)))
    def density(a: Expr, x: Expr) -> Expr:
        at_zero = s.where(a < 1, math.inf, s.eq(a, 1))
        return s.where(s.eq(x, 0), at_zero, s.where(s.isinf(x), 0, s.exp(_log_poisson(eps, a, x)) * a / x))

    @with_grad(lambda g, out, a, x: (as_expr(math.nan), (-g if upper else g) * density(a, x)))
    def value(a: Expr, x: Expr) -> Expr:
        series = fraction = as_expr(0)
        for k in range(_terms(eps, 28, 50), 0, -1):
            series = x / (a + k) * (1 + series)
        for k in range(_terms(eps, 18, 72), 0, -1):
            fraction = k * (a - k) / (x - a + (2 * k + 1) + fraction)
        scale, gap = s.exp(_log_poisson(eps, a, x)), _log1p_gap(eps, x, a)
        early, small = x < s.maximum(a, 1.5), (a < 0.25) & (x < 1.5)
        # Each method gives one of the tails, and the other is what is left of 1.
        tail = s.where(early, scale * (1 + series), scale * a / (x - a + 1 + fraction))
        tail = s.where((a >= _LARGE) & (gap < 0.5), _uniform(eps, a, x, gap), tail)
        tail = s.where(small, _upper_of_small(eps, a, x), tail)
        is_upper = small | s.logical_not(early)
        result = s.where(s.eq(is_upper, upper), tail, 1 - tail)
        if not upper:
            result = s.where(small, scale * (1 + series), result)
        none, every = s.eq(x, 0) | s.isinf(a), s.eq(a, 0) | s.isinf(x)  # of the distribution lies below `x`
        valid = (a >= 0) & (x >= 0) & s.logical_not((s.eq(a, 0) & s.eq(x, 0)) | (s.isinf(a) & s.isinf(x)))
        return s.where(valid, s.where(none, float(upper), s.where(every, float(not upper), result)), math.nan)

    return value(a, x)
