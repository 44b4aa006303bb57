"""Bessel functions of whole order, and Airy's: a power series near zero, and beyond it a fit in `1 / x`.

A derivative is made of the neighbouring orders.
"""

from __future__ import annotations

import math
from math import factorial

import numpy as np

from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr, with_grad
from gradpy.formula.special.approximation import fitted, integral, power_series

_NEAR = 2.0  # where the power series end
_NEAR_I = 8.0  # that of I has no terms that cancel
_NEAR_AIRY = 2.1


def _hankel(order: float, inverse: complex) -> complex:
    """`sqrt(2z / pi) * exp(z) * K(z)`, given `1 / z`. It tends to 1. For imaginary `z`, it gives J and Y."""
    power = order - 0.5
    return integral(lambda t: np.exp(-t) * (t * (1 + t * inverse / 2)) ** power) / math.gamma(order + 0.5)


def _decay(eps: float, order: float, x: Expr) -> Expr:
    return fitted(lambda u: _hankel(order, u / _NEAR).real, _NEAR / x, eps)


def _waves(eps: float, order: float, x: Expr, lag: float) -> tuple[Expr, Expr]:
    """The cosine and sine of `x - lag`, corrected for a finite `x`. To subtract the lag would round the phase."""
    turn = complex(math.cos(lag), -math.sin(lag))
    real = fitted(lambda u: (turn * _hankel(order, 1j * u / _NEAR)).real, _NEAR / x, eps)
    imaginary = fitted(lambda u: (turn * _hankel(order, 1j * u / _NEAR)).imag, _NEAR / x, eps)
    cos, sin = s.cos(x), s.sin(x)
    return real * cos - imaginary * sin, real * sin + imaginary * cos


def _far(eps: float, n: int, x: Expr) -> list[Expr]:
    """J and Y."""
    scale = math.sqrt(2 / math.pi) * s.rsqrt(x)
    return [s.where(s.isinf(x), 0, scale * each) for each in _waves(eps, n, x, (2 * n + 1) * math.pi / 4)]


def _series(eps: float, n: int, x: Expr, sign: int, reach: float = _NEAR, weighted: bool = False) -> Expr:
    """J for a negative `sign`, and I for a positive one. Y and K also need it `weighted` by digamma functions."""

    def coefficient(k: int) -> float:
        digammas = sum(1 / j for last in (k, n + k) for j in range(1, last + 1)) - 2 * np.euler_gamma
        return (digammas if weighted else 1) * sign**k / (factorial(k) * factorial(n + k))

    total = power_series(x * x / 4, coefficient, reach**2 / 4, eps)
    return math.prod([x / 2] * n, start=total)


def _singular(eps: float, n: int, x: Expr, sign: int) -> Expr:
    """Near zero, `-pi / 2 * Y` for a negative `sign`, and K for a positive one."""
    logs = _series(eps, n, x, sign, weighted=True) / 2 - s.log(x / 2) * _series(eps, n, x, sign)
    total = logs * (-sign) ** n
    for k in range(n):
        total = total + factorial(n - k - 1) / factorial(k) * (-sign) ** k / 2 * s.pow(x / 2, 2 * k - n)
    return s.where(s.eq(x, 0), math.inf, total)


def _mirrored(n: int, x: Expr, value: Expr) -> Expr:
    return s.where(x < 0, -value, value) if n % 2 else value


def bessel_j(eps: float, n: int, x: Expr) -> Expr:
    def slope(g: Expr, out: Expr, x: Expr) -> Expr:
        return g * ((bessel_j(eps, n - 1, x) - bessel_j(eps, n + 1, x)) / 2 if n else -bessel_j(eps, 1, x))

    @with_grad(slope)
    def value(x: Expr) -> Expr:
        return s.where(s.abs(x) <= _NEAR, _series(eps, n, x, -1), _mirrored(n, x, _far(eps, n, s.abs(x))[0]))

    return value(x)


def bessel_y(eps: float, n: int, x: Expr) -> Expr:
    def slope(g: Expr, out: Expr, x: Expr) -> Expr:
        return g * (bessel_y(eps, n - 1, x) - n * out / x if n else -bessel_y(eps, 1, x))

    @with_grad(slope)
    def value(x: Expr) -> Expr:
        return s.where(x <= _NEAR, -2 / math.pi * _singular(eps, n, x, -1), _far(eps, n, x)[1])

    return value(x)


def _growth(n: int, x: float) -> float:
    """`sqrt(x) * exp(-x) * I(x)`, as a mean over the half circle. Only its start counts if `x` is large."""
    end = min(math.pi, 14 / math.sqrt(x))
    angle = (np.arange(64) + 0.5) * (end / 64)
    return math.sqrt(x) * end / math.pi * np.mean(np.exp(-2 * x * np.sin(angle / 2) ** 2) * np.cos(n * angle))


def bessel_i(eps: float, n: int, scaled: bool, x: Expr) -> Expr:
    """If `scaled`, times `exp(-abs(x))`."""

    def slope(g: Expr, out: Expr, x: Expr) -> Expr:
        above = bessel_i(eps, n + 1, scaled, x)
        plain = (bessel_i(eps, n - 1, scaled, x) + above) / 2 if n else above
        return g * (plain - s.sign(x) * out if scaled else plain)

    @with_grad(slope)
    def value(x: Expr) -> Expr:
        size = s.abs(x)
        near = _series(eps, n, x, 1, _NEAR_I)
        far = fitted(lambda u: _growth(n, _NEAR_I / u), _NEAR_I / size, eps) * s.rsqrt(size)
        if scaled:
            near = near * s.exp(-size)
        else:
            half = s.exp(size / 2)  # the whole overflows before the result does
            far = s.where(s.isinf(x), size, s.settled(far * half) * half)
        return s.where(size <= _NEAR_I, near, _mirrored(n, x, far))

    return value(x)


def bessel_k(eps: float, n: int, scaled: bool, x: Expr) -> Expr:
    """If `scaled`, times `exp(x)`."""

    def slope(g: Expr, out: Expr, x: Expr) -> Expr:
        plain = -bessel_k(eps, n - 1, scaled, x) - n * out / x if n else -bessel_k(eps, 1, scaled, x)
        return g * (plain + out if scaled else plain)

    @with_grad(slope)
    def value(x: Expr) -> Expr:
        near, far = _singular(eps, n, x, 1), math.sqrt(math.pi / 2) * s.rsqrt(x) * _decay(eps, n, x)
        return s.where(x <= _NEAR, near * s.exp(x), far) if scaled else s.where(x <= _NEAR, near, far * s.exp(-x))

    return value(x)


def _airy_coefficient(k: int) -> float:
    """Of Ai's power series, which follows from `Ai'' = x * Ai`."""
    if k < 3:
        return (3 ** (-2 / 3) / math.gamma(2 / 3), -(3 ** (-1 / 3)) / math.gamma(1 / 3), 0)[k]
    return _airy_coefficient(k - 3) / (k * (k - 1))


def airy_ai(eps: float, derivative: bool, x: Expr) -> Expr:
    def third(x: Expr, first: int) -> Expr:
        """Every third term, as the others are zero or belong to the other third."""

        def coefficient(k: int) -> float:
            power = 3 * k + first
            return (power + 1) * _airy_coefficient(power + 1) if derivative else _airy_coefficient(power)

        return math.prod([x] * first, start=power_series(x * x * x, coefficient, _NEAR_AIRY**3, eps / 16))

    @with_grad(lambda g, out, x: g * (x * airy_ai(eps, False, x) if derivative else airy_ai(eps, True, x)))
    def value(x: Expr) -> Expr:
        size, order = s.abs(x), (1 + derivative) / 3
        phase, root = 2 / 3 * size * s.sqrt(size), s.sqrt(s.sqrt(size))
        fading = (-0.5 if derivative else 0.5) * s.exp(-phase) * _decay(eps, order, phase)
        far = s.where(x > 0, fading, _waves(eps, order, phase, math.pi / 4)[derivative]) / math.sqrt(math.pi)
        return s.where(
            size <= _NEAR_AIRY, third(x, 0) + third(x, 1 + derivative), far * root if derivative else far / root
        )

    return value(x)


def sine_ratio(eps: float, angle: Expr, sine: Expr) -> Expr:
    """`sine / angle`. Near zero it is a series, as the quotient's derivatives cancel there."""
    near = s.abs(angle) < 1
    small = s.where(near, angle, 0)
    series = power_series(small * small, lambda k: (-1) ** k / factorial(2 * k + 1), 1, eps / 100)
    return s.where(near, series, sine / s.where(near, 1, angle))
