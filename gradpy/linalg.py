"""Vector and matrix norms."""

from __future__ import annotations

import math

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy._tensor.tensor import standalone
from gradpy.core import dtypes
from gradpy.core.shapes import Dims, integers, wrap_dims
from gradpy.ops.norms import measurable, p_norm
from gradpy.ops.precision import in_float32

__all__ = ["matrix_norm", "norm", "vector_norm"]


@overridable
@in_float32
def vector_norm(
    x: Tensor, ord: float = 2, dim: Dims | None = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None
) -> Tensor:
    """Return the norm of the vectors that span `dim`, or of all elements."""
    return p_norm(measurable("linalg.vector_norm", x, dtype), ord, dim, keepdim)


@overridable
@in_float32
def matrix_norm(
    input: Tensor,
    ord: float | str = "fro",
    dim: Dims = (-2, -1),
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
) -> Tensor:
    """Return the Frobenius norm, or the largest sum of a column (`ord=1`) or a row (`ord=inf`) of magnitudes.
    A negative `ord` takes the smallest."""
    input = measurable("linalg.matrix_norm", input, dtype)
    if input.ndim < 2 or len(integers((dim,))) != 2:
        raise RuntimeError(f"linalg.matrix_norm needs 2 dimensions, got dim={dim} of shape {list(input.shape)}")
    dims = wrap_dims(dim, input.ndim)
    if ord == "fro":
        return p_norm(input, 2, dims, keepdim)
    if ord in ("nuc", 2, -2):
        raise NotImplementedError(
            f"linalg.matrix_norm: ord={ord!r} needs singular values, which gradpy does not compute"
        )
    if isinstance(ord, str) or abs(ord) not in (1, math.inf):
        raise RuntimeError(f"linalg.matrix_norm: order {ord!r} is not supported")
    summed, compared = dims if abs(ord) == 1 else dims[::-1]
    sums = p_norm(input, 1, summed, True)
    if ord > 0 and not sums.shape[compared]:
        result = sums.sum(compared, True)
    else:
        result = sums.amax(compared, True) if ord > 0 else sums.amin(compared, True)
    return result if keepdim else standalone(result.squeeze(dims))


@overridable
@in_float32
def norm(
    input: Tensor,
    ord: float | str | None = None,
    dim: Dims | None = None,
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
) -> Tensor:
    """Return `vector_norm` over one dimension or `matrix_norm` over two. By default, the 2-norm of all elements."""
    count = input.ndim if dim is None else len(integers((dim,)))
    if count not in (1, 2) and (ord is not None or dim is not None):
        raise RuntimeError(f"linalg.norm works over 1 or 2 dimensions, got dim={dim} of shape {list(input.shape)}")
    if ord is not None and (count == 2 or isinstance(ord, str)):
        return matrix_norm(input, ord, (0, 1) if dim is None else dim, keepdim, dtype=dtype)
    return vector_norm(input, 2 if ord is None else ord, dim, keepdim, dtype=dtype)
