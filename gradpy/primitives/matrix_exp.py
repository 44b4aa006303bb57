"""Matrix exponential: a Taylor series of the matrix over a power of two, squared that many times."""

from __future__ import annotations

import math

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.primitives.batching import every_sample
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.concat import joined
from gradpy.primitives.factoring import can_read, identity
from gradpy.primitives.pointwise import apply

_MOST_UNREAD = 32  # squarings, where the number that is needed cannot be read

_HALVINGS = Formula("matrix_exp", lambda norm: s.where(s.isfinite(norm), s.relu(s.ceil(s.log2(norm)) - 1), 0), 1)
_CUBIC = Formula("matrix_exp", lambda one, x, xx, xxx, a, b, c, d: d * xxx + c * xx + b * x + a * one, 8)


def exponential(a: Tensor) -> Tensor:
    return bind(MATRIX_EXP, "matrix_exp", backend_of(a), a)


def _norm(a: Tensor) -> Tensor:
    return a.abs().sum(-2, True).amax(-1, True)


def _composed(a: Tensor) -> Tensor:
    if a.shape[-1] <= 1 or not every_sample(a).numel():
        return a.exp()
    norm = _norm(a)
    halvings = apply(_HALVINGS, norm)  # which bring the norm down to 2
    most = int(every_sample(halvings).amax().item()) if can_read(a) else _MOST_UNREAD
    result = _series(a * (-halvings).exp2(), 24 if norm.dtype is dtypes.float64 else 16)
    for done in range(most):
        result = (result @ result).where(halvings > done, result)
    return result.masked_fill((halvings > most) | ~norm.isfinite(), math.nan)


def _series(x: Tensor, terms: int) -> Tensor:
    """Horner's rule in the fourth power, which takes few products (Paterson and Stockmeyer)."""
    square = x @ x
    powers, fourth = (identity(x, x.shape[-1]), x, square, square @ x), square @ square
    cubics = (apply(_CUBIC, *powers, *(1 / math.factorial(k + i) for i in range(4))) for k in range(terms - 4, -1, -4))
    result = next(cubics)
    for cubic in cubics:
        result = cubic + fourth @ result
    return result


def _gradient(grad: Tensor, a: Tensor) -> Tensor:
    """It is a corner of the exponential of [[A', G], [0, A']]. A large G would cost needless squarings."""
    if not a.numel():
        return grad
    size, last, a, norm = a.shape[-1], a.ndim - 1, a.mH, _norm(grad.detach())
    scale = norm.masked_fill(norm == 0, 1)
    rows = [joined("cat", pair, last, False) for pair in ([a, grad / scale], [a.new_zeros(a.shape), a])]
    return exponential(joined("cat", rows, last - 1, False))[..., :size, size:] * scale


MATRIX_EXP = Primitive("matrix_exp", vjp=lambda result, a: [(a, _gradient, a)], fallback=_composed, always_vjp=True)
