"""Special functions. Most are also in `gradpy` itself, some under other names."""

from __future__ import annotations

import math

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy.ops.binary import xlogy
from gradpy.ops.precision import in_float32
from gradpy.ops.reduction import logsumexp
from gradpy.ops.softmax import log_softmax, softmax
from gradpy.ops.unary import digamma, erf, erfc, erfinv, exp2, expm1, lgamma, log1p, logit, sigmoid

__all__ = [
    "digamma", "entr", "erf", "erfc", "erfinv", "exp2", "expit", "expm1", "gammaln", "log1p", "log_softmax", "logit",
    "logsumexp", "ndtr", "ndtri", "psi", "softmax", "xlogy",
]  # fmt: skip

expit, gammaln, psi = sigmoid, lgamma, digamma


@overridable
@in_float32
def entr(input: Tensor) -> Tensor:
    """Return `-input * log(input)`, which is 0 at 0 and minus infinity below."""
    return (-input.xlogy(input)).masked_fill(input < 0, -math.inf)


@overridable
@in_float32
def ndtr(input: Tensor) -> Tensor:
    """Return the probability that a standard normal sample is below `input`."""
    return 0.5 * (input * -math.sqrt(0.5)).erfc()


@overridable
@in_float32
def ndtri(input: Tensor) -> Tensor:
    """The inverse of `ndtr`."""
    return math.sqrt(2) * (2 * input - 1).erfinv()
