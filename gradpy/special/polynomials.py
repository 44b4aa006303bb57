"""Orthogonal polynomials, by their recurrences: a launch for each degree.

A degree is rounded toward zero, and a negative one gives 0. A tensor of degrees is read, to find the highest.
"""

from __future__ import annotations

from collections.abc import Callable

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import Formula, formula
from gradpy.ops.precision import in_float32
from gradpy.primitives.batching import every_sample
from gradpy.primitives.pointwise import Operand, apply, number

__all__ = [
    "chebyshev_polynomial_t", "chebyshev_polynomial_u", "chebyshev_polynomial_v", "chebyshev_polynomial_w",
    "hermite_polynomial_h", "hermite_polynomial_he", "laguerre_polynomial_l", "legendre_polynomial_p",
    "shifted_chebyshev_polynomial_t", "shifted_chebyshev_polynomial_u", "shifted_chebyshev_polynomial_v",
    "shifted_chebyshev_polynomial_w",
]  # fmt: skip

_MAX_DEGREE = 10_000

# For a degree `k`, the numbers `a, b, c` of `p[k + 1] = (a * x + b) * p[k] - c * p[k - 1]`.
Recurrence = Callable[[int], tuple[float, float, float]]


@formula("to_float")
def _polynomial(x: Expr, n: Expr, this: Expr, last: Expr, degree: Expr, a: Expr, b: Expr, c: Expr) -> Expr:
    return s.where(n >= degree, (a * x + b) * this - c * last, this)


_FIRST = Formula("polynomial", lambda x, n: n > -1, 2, "to_float")


@in_float32
def _evaluate(name: str, x: Operand, n: Operand, recurrence: Recurrence, shifted: bool = False) -> Tensor:
    """Each element stops at its own degree."""
    this = last = apply(_FIRST, x, n)
    if isinstance(n, Tensor):
        highest = 0 if n.is_meta or not n.numel() else every_sample(n).nan_to_num(0).max().item()
    else:
        highest = number(name, n)
    if not highest <= _MAX_DEGREE:
        raise RuntimeError(f"{name}: the degree must be at most {_MAX_DEGREE}, got {highest}")
    for k in range(int(max(highest, 0))):
        a, b, c = recurrence(k)
        a, b = (2 * a, b - a) if shifted else (a, b)
        this, last = apply(_polynomial, x, n, this, last, k + 1, a, b, c), this
    return this


def _chebyshev(slope: float, offset: float) -> Recurrence:
    """The four kinds differ only in their line, of degree 1."""
    return lambda k: (2, 0, 1) if k else (slope, offset, 0)


@overridable
def chebyshev_polynomial_t(x: Operand, n: Operand) -> Tensor:
    """Return the Chebyshev polynomial of the first kind, of degree `n`."""
    return _evaluate("chebyshev_polynomial_t", x, n, _chebyshev(1, 0))


@overridable
def chebyshev_polynomial_u(x: Operand, n: Operand) -> Tensor:
    """Return the Chebyshev polynomial of the second kind, of degree `n`."""
    return _evaluate("chebyshev_polynomial_u", x, n, _chebyshev(2, 0))


@overridable
def chebyshev_polynomial_v(x: Operand, n: Operand) -> Tensor:
    """Return the Chebyshev polynomial of the third kind, of degree `n`."""
    return _evaluate("chebyshev_polynomial_v", x, n, _chebyshev(2, -1))


@overridable
def chebyshev_polynomial_w(x: Operand, n: Operand) -> Tensor:
    """Return the Chebyshev polynomial of the fourth kind, of degree `n`."""
    return _evaluate("chebyshev_polynomial_w", x, n, _chebyshev(2, 1))


@overridable
def shifted_chebyshev_polynomial_t(x: Operand, n: Operand) -> Tensor:
    """Return `chebyshev_polynomial_t(2 * x - 1, n)`."""
    return _evaluate("shifted_chebyshev_polynomial_t", x, n, _chebyshev(1, 0), shifted=True)


@overridable
def shifted_chebyshev_polynomial_u(x: Operand, n: Operand) -> Tensor:
    """Return `chebyshev_polynomial_u(2 * x - 1, n)`."""
    return _evaluate("shifted_chebyshev_polynomial_u", x, n, _chebyshev(2, 0), shifted=True)


@overridable
def shifted_chebyshev_polynomial_v(x: Operand, n: Operand) -> Tensor:
    """Return `chebyshev_polynomial_v(2 * x - 1, n)`."""
    return _evaluate("shifted_chebyshev_polynomial_v", x, n, _chebyshev(2, -1), shifted=True)


@overridable
def shifted_chebyshev_polynomial_w(x: Operand, n: Operand) -> Tensor:
    """Return `chebyshev_polynomial_w(2 * x - 1, n)`."""
    return _evaluate("shifted_chebyshev_polynomial_w", x, n, _chebyshev(2, 1), shifted=True)


@overridable
def hermite_polynomial_h(x: Operand, n: Operand) -> Tensor:
    """Return the physicists' Hermite polynomial of degree `n`."""
    return _evaluate("hermite_polynomial_h", x, n, lambda k: (2, 0, 2 * k))


@overridable
def hermite_polynomial_he(x: Operand, n: Operand) -> Tensor:
    """Return the probabilists' Hermite polynomial of degree `n`."""
    return _evaluate("hermite_polynomial_he", x, n, lambda k: (1, 0, k))


@overridable
def laguerre_polynomial_l(x: Operand, n: Operand) -> Tensor:
    """Return the Laguerre polynomial of degree `n`."""
    return _evaluate("laguerre_polynomial_l", x, n, lambda k: (-1 / (k + 1), (2 * k + 1) / (k + 1), k / (k + 1)))


@overridable
def legendre_polynomial_p(x: Operand, n: Operand) -> Tensor:
    """Return the Legendre polynomial of degree `n`."""
    return _evaluate("legendre_polynomial_p", x, n, lambda k: ((2 * k + 1) / (k + 1), 0, k / (k + 1)))
