"""Vector and matrix norms, and condition numbers."""

from __future__ import annotations

import math

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy._tensor.tensor import standalone
from gradpy.core import dtypes
from gradpy.core.shapes import Dims, integers, wrap_dims
from gradpy.ops.linalg.checks import check_matrices
from gradpy.ops.linalg.solving import inv_ex
from gradpy.ops.linalg.spectra import svdvals
from gradpy.ops.norms import measurable, p_norm
from gradpy.ops.precision import in_float32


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
    """Return the Frobenius norm, the sum of the singular values (`ord="nuc"`), or the largest singular value (2), sum
    of a column's magnitudes (1) or of a row's (`inf`). A negative `ord` takes the smallest."""
    input = measurable("linalg.matrix_norm", input, dtype)
    if input.ndim < 2 or len(integers((dim,))) != 2:
        raise RuntimeError(f"linalg.matrix_norm needs 2 dimensions, got dim={dim} of shape {list(input.shape)}")
    dims = wrap_dims(dim, input.ndim)
    if ord == "fro":
        return p_norm(input, 2, dims, keepdim)
    if ord in ("nuc", 2, -2):
        values = svdvals(input.movedim(dims, (-2, -1)))
        if ord == "nuc" or (ord == 2 and not values.shape[-1]):
            result = values.sum(-1)
        else:
            result = values.amax(-1) if ord == 2 else values.amin(-1)
        return standalone(result.unsqueeze(min(dims)).unsqueeze(max(dims))) if keepdim else result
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


@overridable
@in_float32
def cond(input: Tensor, p: float | str | None = None) -> Tensor:
    """Return the `matrix_norm` of order `p`, by default 2, times that of the inverse."""
    check_matrices("linalg.cond", input, square=p not in (None, 2, -2))
    if p not in (None, "fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf):
        raise RuntimeError(f"linalg.cond: order {p!r} is not supported")
    if not input.numel():
        return input.abs().sum((-2, -1))
    if p in (None, 2, -2):
        values = svdvals(input)
        return values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]
    if p == "nuc":
        values = svdvals(input)
        return values.sum(-1) * values.reciprocal().sum(-1)
    inverse, info = inv_ex(input)
    return (matrix_norm(input, p) * matrix_norm(inverse, p)).masked_fill(info != 0, math.inf)
