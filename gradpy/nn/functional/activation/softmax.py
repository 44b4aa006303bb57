"""Activations that turn scores into probabilities."""

from __future__ import annotations

import warnings

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy.core import dtypes
from gradpy.core.errors import warn
from gradpy.formula import scalar as s
from gradpy.formula.expr import with_grad
from gradpy.formula.formula import Formula
from gradpy.ops.checks import require_float
from gradpy.ops.precision import in_float32
from gradpy.ops.random import fine_uniform
from gradpy.primitives.memory import places_along
from gradpy.primitives.pointwise import apply

__all__ = ["gumbel_softmax", "log_softmax", "softmax", "softmin"]


def _implicit_dim(name: str, input: Tensor, stacklevel: int) -> int:
    dim = 0 if input.ndim in (0, 1, 3) else 1
    warnings.warn(f"{name} without dim is deprecated: pass dim={dim} to keep this result", stacklevel=stacklevel + 1)
    return dim


@overridable
def softmax(input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: dtypes.dtype | None = None) -> Tensor:
    """Return `exp(input)`, scaled to sum to 1 along `dim`."""
    return input.softmax(_implicit_dim("softmax", input, _stacklevel) if dim is None else dim, dtype)


@overridable
def log_softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: dtypes.dtype | None = None
) -> Tensor:
    """Return the logarithm of `softmax`, without its overflow and underflow."""
    return input.log_softmax(_implicit_dim("log_softmax", input, _stacklevel) if dim is None else dim, dtype)


@overridable
def softmin(input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: dtypes.dtype | None = None) -> Tensor:
    """Return the `softmax` of `-input`."""
    return (-input).softmax(_implicit_dim("softmin", input, _stacklevel) if dim is None else dim, dtype)


_PERTURBED = Formula("gumbel_softmax", lambda logit, u, tau: (logit - s.log(-s.log(u))) / tau, 3)
_HARDENED = Formula("gumbel_softmax", with_grad(lambda g, *_: g)(lambda soft, best, place: s.eq(best, place)), 3)


@overridable
@in_float32
def gumbel_softmax(
    logits: Tensor, tau: float | Tensor = 1, hard: bool = False, eps: float = 1e-10, dim: int = -1
) -> Tensor:
    """Draw a class from `softmax(logits)`, as a one-hot vector that the temperature `tau` softens.

    With `hard` the result is exactly one-hot, but has the gradient of the soft one. `eps` is deprecated.
    """
    require_float("gumbel_softmax", logits)
    if eps != 1e-10:
        warn("gumbel_softmax: eps is deprecated and has no effect")
    soft = apply(_PERTURBED, logits, fine_uniform(logits, logits.shape, None), tau).softmax(dim)
    if not hard:
        return soft
    return apply(_HARDENED, soft, soft.argmax(dim, True), places_along(soft, tuple(soft.shape), dim % soft.ndim))
