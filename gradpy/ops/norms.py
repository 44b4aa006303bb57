"""Norms and distances."""

from __future__ import annotations

import math

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import standalone
from gradpy.core import dtypes
from gradpy.core.errors import refuse_complex
from gradpy.core.shapes import Dims, integers, wrap_dim
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.ops.checks import reduced_dims
from gradpy.ops.declare import FUNCTION, by_copying_back, op
from gradpy.ops.linalg.spectra import svdvals
from gradpy.ops.precision import in_float32
from gradpy.ops.statistics import ROOT
from gradpy.primitives.norm import power_norm
from gradpy.primitives.pointwise import apply, number


def measurable(name: str, input: Tensor, dtype: dtypes.dtype | None) -> Tensor:
    """`input` in the dtype in which its norm is taken."""
    for each in input.dtype, dtypes.checked(dtype or input.dtype):
        if not each._inexact:
            raise RuntimeError(f"{name}: expected a floating point dtype, got {each}")
    if dtype and dtypes.checked(dtype).is_complex != input.dtype.is_complex:
        raise RuntimeError(f"{name}: the input is {input.dtype} and dtype {dtype}, but both or neither must be complex")
    return input if dtype is None else input.to(dtype)


def p_norm(input: Tensor, p: float, dim: Dims | None, keepdim: bool = False) -> Tensor:
    """The norm of the vectors that span `dim`."""
    p, dims = number("norm", p), reduced_dims(input, dim)
    if (p < 0 or p == math.inf) and any(input.shape[d] == 0 for d in dims):
        raise RuntimeError(f"the norm of order {p} is undefined over an empty dimension of shape {list(input.shape)}")
    if input.dtype.is_complex:
        input = input.abs()
    if p == 0:
        return input.abs().sign().masked_fill(input.isnan(), 1).sum(dims, keepdim)
    if p == 1:
        return input.abs().sum(dims, keepdim)
    if math.isinf(p):
        return input.abs().amax(dims, keepdim) if p > 0 else input.abs().amin(dims, keepdim)
    return power_norm(input, p, dims, keepdim)


def _nuclear(input: Tensor, dim: Dims | None, keepdim: bool) -> Tensor:
    dims = reduced_dims(input, dim)
    if len(dims) != 2:
        raise RuntimeError(f"norm: the nuclear norm needs 2 dimensions, got dim={dim} of shape {list(input.shape)}")
    total = svdvals(input.movedim(dims, (-2, -1))).sum(-1)
    return standalone(total.unsqueeze(dims[0]).unsqueeze(dims[1])) if keepdim else total


@op
@in_float32
def norm(
    input: Tensor,
    p: float | str | None = "fro",
    dim: Dims | None = None,
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
) -> Tensor:
    """Return the `p`-norm over `dim`, or over all elements. "fro" is the 2-norm, and "nuc" the sum of a matrix's
    singular values."""
    if p == "nuc":
        return _nuclear(measurable("norm", input, dtype), dim, keepdim)
    if isinstance(p, str) and (p != "fro" or (dim is not None and len(integers((dim,))) > 2)):
        raise RuntimeError(f"norm: p must be a number, or 'fro' over at most 2 dimensions, got {p!r} and dim={dim}")
    return p_norm(measurable("norm", input, dtype), 2 if p is None or isinstance(p, str) else p, dim, keepdim)


@op
@in_float32
def dist(input: Tensor, other: Tensor, p: float = 2) -> Tensor:
    """Return the `p`-norm of `input - other`."""
    return p_norm(measurable("dist", input - other, None), p, None)


_SHRINK = Formula("renorm", lambda norm, most: s.where(norm > most, most / (norm + 1e-7), 1), 2)


@op(inplace=by_copying_back)
@in_float32
def renorm(input: Tensor, p: float, dim: int, maxnorm: float) -> Tensor:
    """Scale down each slice along `dim` whose `p`-norm exceeds `maxnorm`."""
    if input.ndim < 2 or not p > 0 or not maxnorm >= 0:
        raise RuntimeError(
            f"renorm needs 2 or more dimensions, p > 0 and maxnorm >= 0, got {list(input.shape)}, {p} and {maxnorm}"
        )
    others = [d for d in range(input.ndim) if d != wrap_dim(dim, input.ndim)]
    return input.contiguous() * apply(_SHRINK, p_norm(measurable("renorm", input, None), p, others, True), maxnorm)


# The number of rows past which each mode uses a matrix product.
_BY_PRODUCT = {
    "use_mm_for_euclid_dist_if_necessary": 25,
    "use_mm_for_euclid_dist": 0,
    "donot_use_mm_for_euclid_dist": math.inf,
}
_SQUARED_DISTANCE = Formula("cdist", lambda aa, bb, ab: s.relu(aa + bb - 2 * ab), 3)


@op(FUNCTION)
@in_float32
def cdist(x1: Tensor, x2: Tensor, p: float = 2.0, compute_mode: str = "use_mm_for_euclid_dist_if_necessary") -> Tensor:
    """Return the distance from each row of `x1` to each row of `x2`.

    Past 25 rows, Euclidean distances come from a matrix product, which is faster but less exact for close
    points. `compute_mode` can force either way.
    """
    if compute_mode not in _BY_PRODUCT:
        raise ValueError(f"cdist: compute_mode must be one of {list(_BY_PRODUCT)}, got {compute_mode!r}")
    if x1.ndim < 2 or x2.ndim < 2 or x1.shape[-1] != x2.shape[-1]:
        raise RuntimeError(f"cdist needs matrices with equally many columns, got {list(x1.shape)} and {list(x2.shape)}")
    if p < 0:
        raise RuntimeError(f"cdist only supports non-negative p, got {p}")
    refuse_complex("cdist", x1.dtype, x2.dtype)
    x1, x2 = measurable("cdist", x1, None), measurable("cdist", x2, None)
    if p == 2 and max(x1.shape[-2], x2.shape[-2]) > _BY_PRODUCT[compute_mode]:
        squares = x1.square().sum(-1, True), x2.square().sum(-1).unsqueeze(-2)
        return apply(ROOT, apply(_SQUARED_DISTANCE, *squares, x1 @ x2.mT))
    return p_norm(x1.unsqueeze(-2) - x2.unsqueeze(-3), p if x1.shape[-1] else 1, -1)
