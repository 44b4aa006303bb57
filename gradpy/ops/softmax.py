"""softmax and log_softmax."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.core.shapes import wrap_dim
from gradpy.ops.checks import require_float
from gradpy.ops.declare import op
from gradpy.primitives.softmax import softmax_of


@op
def softmax(input: Tensor, dim: int, dtype: dtypes.dtype | None = None) -> Tensor:
    """Return `exp(input)`, scaled to sum to 1 along `dim`."""
    return _softmax("softmax", input if dtype is None else input.to(dtype), dim)


@op
def log_softmax(input: Tensor, dim: int, dtype: dtypes.dtype | None = None) -> Tensor:
    """Return the logarithm of `softmax`, without its overflow and underflow."""
    return _softmax("log_softmax", input if dtype is None else input.to(dtype), dim)


def _softmax(name: str, input: Tensor, dim: int) -> Tensor:
    require_float(name, input)
    return softmax_of(input, wrap_dim(dim, input.ndim), name == "log_softmax")
