"""Transforms of whole vectors and matrices."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gradpy import linalg
from gradpy._tensor import Tensor
from gradpy.core.shapes import Shape, Size
from gradpy.distributions import constraints
from gradpy.distributions.transforms.base import Transform
from gradpy.distributions.transforms.combined import require_dims
from gradpy.distributions.transforms.elementwise import log_tanh_slope
from gradpy.distributions.utils import (
    inside_unit,
    least_positive,
    triangle_side,
    tril_matrix_to_vec,
    vec_to_tril_matrix,
)
from gradpy.nn.functional import logsigmoid, pad
from gradpy.ops.creation import arange

_MATRICES = constraints.independent(constraints.real, 2)


class ReshapeTransform(Transform):
    """Reshapes the last dimensions from `in_shape` to `out_shape`."""

    bijective, _defined_by = True, ("in_shape", "out_shape")

    def __init__(self, in_shape: Sequence[int], out_shape: Sequence[int], cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.in_shape, self.out_shape = Size(in_shape), Size(out_shape)
        if math.prod(in_shape) != math.prod(out_shape):
            raise ValueError(f"shapes {list(in_shape)} and {list(out_shape)} have different numbers of elements")
        self.domain = constraints.independent(constraints.real, len(in_shape))
        self.codomain = constraints.independent(constraints.real, len(out_shape))

    def _call(self, x: Tensor) -> Tensor:
        return x.reshape(self.forward_shape(x.shape))

    def _inverse(self, y: Tensor) -> Tensor:
        return y.reshape(self.inverse_shape(y.shape))

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return x.new_zeros(_with_end(x.shape, self.in_shape, ()))

    def forward_shape(self, shape: Shape) -> Shape:
        return _with_end(shape, self.in_shape, self.out_shape)

    def inverse_shape(self, shape: Shape) -> Shape:
        return _with_end(shape, self.out_shape, self.in_shape)


def _with_end(shape: Shape, old: Shape, new: Shape) -> Shape:
    require_dims(shape, len(old))
    if tuple(shape[len(shape) - len(old) :]) != old:
        raise ValueError(f"Shape mismatch: {list(shape)} does not end in {list(old)}")
    return Size((*shape[: len(shape) - len(old)], *new))


class SoftmaxTransform(Transform):
    """`softmax(x, -1)`. It is not one to one."""

    domain, codomain, _defined_by = constraints.real_vector, constraints.simplex, ()

    def _call(self, x: Tensor) -> Tensor:
        return x.softmax(-1)

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()

    def forward_shape(self, shape: Shape) -> Shape:
        require_dims(shape, 1)
        return shape

    inverse_shape = forward_shape


class StickBreakingTransform(Transform):
    """From a vector to probabilities, of which there is one more. Each element sets its share of what is left."""

    bijective, domain, codomain, _defined_by = True, constraints.real_vector, constraints.simplex, ()

    def _call(self, x: Tensor) -> Tensor:
        shares = inside_unit((x - _even_odds(x)).sigmoid())
        return pad(shares, (0, 1), value=1) * pad((1 - shares).cumprod(-1), (1, 0), value=1)

    def _inverse(self, y: Tensor) -> Tensor:
        taken = y[..., :-1]
        return taken.log() - (1 - taken.cumsum(-1)).clamp(min=least_positive(y.dtype)).log() + _even_odds(taken)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return (logsigmoid(_even_odds(x) - x) + y[..., :-1].log()).sum(-1)

    def forward_shape(self, shape: Shape) -> Shape:
        require_dims(shape, 1)
        return Size((*shape[:-1], shape[-1] + 1))

    def inverse_shape(self, shape: Shape) -> Shape:
        require_dims(shape, 1)
        return Size((*shape[:-1], shape[-1] - 1))


def _even_odds(x: Tensor) -> Tensor:
    """The offsets by which zeros give equal probabilities."""
    return arange(x.shape[-1], 0, -1, dtype=x.dtype, device=x.device).log()


class LowerCholeskyTransform(Transform):
    """Keeps a matrix's lower triangle, and takes `exp` of its diagonal."""

    domain, codomain, _defined_by = _MATRICES, constraints.lower_cholesky, ()

    def _call(self, x: Tensor) -> Tensor:
        return x.tril(-1) + x.diagonal(0, -2, -1).exp().diag_embed()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.tril(-1) + y.diagonal(0, -2, -1).log().diag_embed()


class PositiveDefiniteTransform(Transform):
    """From any square matrix to `L @ L.mT`, where `L` is its `LowerCholeskyTransform`."""

    domain, codomain, _defined_by = _MATRICES, constraints.positive_definite, ()

    def _call(self, x: Tensor) -> Tensor:
        lower = LowerCholeskyTransform()(x)
        return lower @ lower.mT

    def _inverse(self, y: Tensor) -> Tensor:
        return LowerCholeskyTransform().inv(linalg.cholesky(y))


class CorrCholeskyTransform(Transform):
    """From `n * (n - 1) / 2` numbers to the Cholesky factor of an `n` by `n` correlation matrix.

    Along each row, `tanh` of a number is its element's share of the length that the row has left.
    """

    bijective, domain, codomain, _defined_by = True, constraints.real_vector, constraints.corr_cholesky, ()

    def _call(self, x: Tensor) -> Tensor:
        shares = vec_to_tril_matrix(x.tanh(), -1)
        return (shares + x.new_ones(shares.shape[-1]).diag()) * _log_lengths_left(x).exp()

    def _inverse(self, y: Tensor) -> Tensor:
        left = tril_matrix_to_vec(1 - _sums_before(y.square()), -1)
        return (tril_matrix_to_vec(y, -1) * left.rsqrt()).atanh()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return (log_tanh_slope(x) + tril_matrix_to_vec(_log_lengths_left(x), -1)).sum(-1)

    def forward_shape(self, shape: Shape) -> Shape:
        require_dims(shape, 1)
        return Size((*shape[:-1], *[triangle_side(shape[-1], -1)] * 2))

    def inverse_shape(self, shape: Shape) -> Shape:
        require_dims(shape, 2)
        return _with_end(shape, (shape[-1],) * 2, (math.comb(shape[-1], 2),))


def _log_lengths_left(x: Tensor) -> Tensor:
    return _sums_before(vec_to_tril_matrix(log_tanh_slope(x), -1)) / 2


def _sums_before(x: Tensor) -> Tensor:
    return pad(x[..., :-1].cumsum(-1), (1, 0))
