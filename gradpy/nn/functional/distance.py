"""Lengths of vectors, and the distances and angles between them."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy.core import shapes
from gradpy.core.shapes import Dims
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr, Value, with_grad
from gradpy.formula.formula import Formula
from gradpy.ops.diagonals import triu_indices
from gradpy.ops.precision import in_float32
from gradpy.primitives.pointwise import apply, result_type

__all__ = ["cosine_similarity", "normalize", "pairwise_distance", "pdist"]


def at_least(a: Expr, low: Value) -> Expr:
    """As in `clamp`, a value that lies on the bound gets all of the gradient."""
    return s.where(a < low, low, a)


@with_grad(lambda g, out, a, low: g)
def floored(a: Expr, low: Expr) -> Expr:
    """A guard against dividing by zero, which the gradient passes through."""
    return s.maximum(a, low)


_NORMALIZE = Formula("normalize", lambda a, norm, eps: a / at_least(norm, eps), 3)
_DIRECTION = Formula("cosine_similarity", lambda a, norm, eps: a / floored(norm, eps), 3)
_GAP = Formula("pairwise_distance", lambda a, b, eps: a - b + eps, 3, "to_float")


@overridable
@in_float32
def normalize(input: Tensor, p: float = 2.0, dim: Dims = 1, eps: float = 1e-12) -> Tensor:
    """Divide each vector along `dim` by its `p`-norm, or by `eps` if that is larger."""
    return apply(_NORMALIZE, input, input.norm(p, dim, True), eps)


@overridable
@in_float32
def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    """Return the cosine of the angle between vectors along `dim`. Each length is taken to be at least `eps`."""
    shape, dtype = shapes.broadcast("cosine_similarity", x1.shape, x2.shape), result_type(x1, x2)
    if not dtype.is_floating_point:
        raise RuntimeError(f"cosine_similarity: expected a floating point dtype, got {dtype}")
    if eps < 0:
        raise RuntimeError(f"cosine_similarity: eps cannot be negative, got {eps}")
    dim = shapes.wrap_dim(dim, len(shape))

    def direction(x: Tensor) -> Tensor:
        # Only `dim` is broadcast yet, so comparing all pairs still measures each vector once.
        sizes = (1,) * (len(shape) - x.ndim) + tuple(x.shape)
        x = x.to(dtype).expand(sizes[:dim] + shape[dim : dim + 1] + sizes[dim + 1 :])
        return apply(_DIRECTION, x, x.norm(2, dim, True), eps)

    return (direction(x1) * direction(x2)).sum(dim)


@overridable
@in_float32
def pairwise_distance(x1: Tensor, x2: Tensor, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False) -> Tensor:
    """Return the `p`-norm of `x1 - x2 + eps` along the last dimension."""
    return apply(_GAP, x1, x2, eps).norm(p, -1, keepdim)


@overridable
@in_float32
def pdist(input: Tensor, p: float = 2.0) -> Tensor:
    """Return the distance from each row of a matrix to each later row, as one vector."""
    if input.ndim != 2 or p < 0:
        raise RuntimeError(f"pdist needs a matrix and a non-negative p, got shape {list(input.shape)} and p={p}")
    first, second = triu_indices(len(input), len(input), 1, device=input.device)
    return (input[first] - input[second]).norm(p if input.shape[1] else 1, 1)
