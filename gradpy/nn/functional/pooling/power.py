"""Pooling by the p-norm."""

from __future__ import annotations

import math
from collections.abc import Callable

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy.core.shapes import Dims
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import formula
from gradpy.nn.functional.pooling.average import avg_pool1d, avg_pool2d
from gradpy.nn.functional.pooling.maximum import max_pool1d, max_pool2d
from gradpy.nn.functional.pooling.volumes import avg_pool3d, max_pool3d
from gradpy.nn.functional.windows import per_dimension
from gradpy.ops.precision import in_float32
from gradpy.primitives.pointwise import apply

__all__ = ["lp_pool1d", "lp_pool2d", "lp_pool3d"]

_AVERAGE: dict[int, Callable[..., Tensor]] = {1: avg_pool1d, 2: avg_pool2d, 3: avg_pool3d}
_MAXIMUM: dict[int, Callable[..., Tensor]] = {1: max_pool1d, 2: max_pool2d, 3: max_pool3d}


@formula("to_float")
def _lp_pool(mean: Expr, count: Expr, exponent: Expr) -> Expr:
    """A sum of zero gets no gradient, where the root's would be infinite."""
    empty = s.eq(mean, 0)
    return s.where(empty, 0, s.pow(s.where(empty, 1, mean * count), exponent))


@in_float32
def _pooled(rank: int, input: Tensor, p: float, kernel_size: Dims, stride: Dims | None, ceil_mode: bool) -> Tensor:
    if p == 0:
        raise ZeroDivisionError(f"lp_pool{rank}d: norm_type must not be zero")
    if math.isinf(p):
        sign = math.copysign(1, p)
        return sign * _MAXIMUM[rank](sign * input.abs(), kernel_size, stride, ceil_mode=ceil_mode)
    (size,) = per_dimension(f"lp_pool{rank}d", rank, kernel_size)
    return apply(_lp_pool, _AVERAGE[rank](input.pow(p), size, stride, 0, ceil_mode), math.prod(size), 1 / p)


@overridable
def lp_pool1d(
    input: Tensor, norm_type: float, kernel_size: Dims, stride: Dims | None = None, ceil_mode: bool = False
) -> Tensor:
    """Return `sum(input ** norm_type) ** (1 / norm_type)` over each window along the last dimension."""
    return _pooled(1, input, norm_type, kernel_size, stride, ceil_mode)


@overridable
def lp_pool2d(
    input: Tensor, norm_type: float, kernel_size: Dims, stride: Dims | None = None, ceil_mode: bool = False
) -> Tensor:
    """Like `lp_pool1d`, for windows of pixels."""
    return _pooled(2, input, norm_type, kernel_size, stride, ceil_mode)


@overridable
def lp_pool3d(
    input: Tensor, norm_type: float, kernel_size: Dims, stride: Dims | None = None, ceil_mode: bool = False
) -> Tensor:
    """Like `lp_pool1d`, for windows of voxels."""
    return _pooled(3, input, norm_type, kernel_size, stride, ceil_mode)
