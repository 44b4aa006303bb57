"""Draws of counts, in a fixed number of launches, so that nothing waits.

A small mean inverts the distribution function. A large one uses Hörmann's transformed rejection (1993), for so many
rounds that fewer than one element in a hundred million is left without a draw, and takes the mean.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from gradpy._tensor import Tensor
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr, as_expr
from gradpy.formula.formula import formula
from gradpy.formula.special.gamma import stirling_poisson
from gradpy.ops.special import special_call
from gradpy.primitives.pointwise import apply

_SMALL = 10  # the mean from which rejection works
_MOST = 40  # of a count with a smaller mean, but for a chance of 2e-13
_ROUNDS = 16
_PENDING = -1

Uniform = Callable[[int], Sequence[Tensor]]  # gives that many tensors of uniform numbers


def _inverted(u: Expr, of_zero: Expr, ratio: Callable[[int], Expr]) -> Expr:
    """How many upper tails exceed `u`. `ratio(k)` is the chance of `k` over that of `k - 1`."""
    chances = [of_zero]
    for k in range(1, _MOST + 1):
        chances.append(chances[-1] * ratio(k))
    tail = count = as_expr(0)
    for chance in chances[:0:-1]:  # the smallest first, lest they be lost
        tail = tail + chance
        count = count + (u < tail)
    return count


def _proposal(u: Expr, v: Expr, centre: Expr, a: Expr, b: Expr, height: Expr) -> tuple[Expr, Expr]:
    """A count, and the logarithm that its chance must reach."""
    edge = s.minimum(u, 1 - u)
    whole = s.floor(centre)
    count = whole + s.floor((2 * a / edge + b) * (u - 0.5) + s.settled(centre - whole))
    return count, s.log(v * height / (a / (edge * edge) + b))


def _log_chance(eps: float, k: Expr, rate: Expr) -> Expr:
    """Under Poisson's distribution. The series is off for the first counts, but by under 1e-6 of the whole."""
    return s.where(k, stirling_poisson(eps, 3, k, rate), -rate)


def _poisson_start(eps: float, rate: Expr, u: Expr) -> Expr:
    return s.where(rate < _SMALL, _inverted(u, s.exp(-rate), lambda k: rate / k), _PENDING)


def _poisson_round(eps: float, rate: Expr, drawn: Expr, u: Expr, v: Expr) -> Expr:
    b = 0.931 + 2.53 * s.sqrt(rate)
    k, needed = _proposal(u, v, rate + 0.43, 0.02483 * b - 0.059, b, 1.1239 + 1.1328 / (b - 3.4))
    return s.where((drawn < 0) & (k >= 0) & (needed <= _log_chance(eps, k, rate)), k, drawn)


def _binomial_start(eps: float, n: Expr, p: Expr, u: Expr) -> Expr:
    odds = p / (1 - p)
    few = _inverted(u, s.exp(n * s.log1p(-p)), lambda k: s.maximum(n - (k - 1), 0) * odds / k)
    return s.where(n * p < _SMALL, few, _PENDING)


def _binomial_round(eps: float, n: Expr, p: Expr, drawn: Expr, u: Expr, v: Expr) -> Expr:
    def weight(k: Expr) -> Expr:  # the logarithm of its chance, but for a constant
        return _log_chance(eps, k, n * p) + _log_chance(eps, n - k, n - n * p)

    spread = s.sqrt(n * p * (1 - p))
    b = 1.15 + 2.53 * spread
    k, needed = _proposal(u, v, n * p + 0.5, 0.0248 * b + 0.01 * p - 0.0873, b, (2.83 + 5.1 / b) * spread)
    accepted = (k >= 0) & (k <= n) & (needed <= weight(k) - weight(s.floor((n + 1) * p)))
    return s.where((drawn < 0) & accepted, k, drawn)


def _drawn(
    name: str, start: Callable[..., Expr], retry: Callable[..., Expr], uniform: Uniform, *given: Tensor
) -> Tensor:
    drawn = apply(*special_call(name, start, (), *given, *uniform(1)))
    for _ in range(_ROUNDS):
        drawn = apply(*special_call(name, retry, (), *given, drawn, *uniform(2)))
    return drawn


def poisson_counts(rate: Tensor, uniform: Uniform) -> Tensor:
    drawn = _drawn("poisson", _poisson_start, _poisson_round, uniform, rate)
    return drawn.where(drawn >= 0, rate.round())


@formula()
def _binomial(drawn: Expr, n: Expr, p: Expr) -> Expr:
    rarer = s.where(drawn < 0, s.round(n * s.minimum(p, 1 - p)), drawn)
    return s.where(p > 0.5, n - rarer, rarer)


def binomial_counts(n: Tensor, p: Tensor, uniform: Uniform) -> Tensor:
    """It counts the rarer of the two outcomes."""
    return apply(_binomial, _drawn("binomial", _binomial_start, _binomial_round, uniform, n, p.minimum(1 - p)), n, p)
