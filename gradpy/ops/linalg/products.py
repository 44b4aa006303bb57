"""Products, powers and the exponential of matrices."""

from __future__ import annotations

from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy.ops.checks import tensor_list
from gradpy.ops.declare import op
from gradpy.ops.joining import cat
from gradpy.ops.linalg.checks import check_matrices
from gradpy.ops.precision import in_float32
from gradpy.primitives import placement
from gradpy.primitives.matrix_exp import exponential


@op
@in_float32
def matrix_exp(input: Tensor) -> Tensor:
    """Return the exponential of each square matrix: the sum of its powers over their factorials."""
    check_matrices("linalg.matrix_exp", input, square=True)
    return exponential(input)


@overridable
def cross(input: Tensor, other: Tensor, *, dim: int = -1) -> Tensor:
    """Return the cross products of the vectors along `dim`."""
    return input.cross(other, dim)


@overridable
def diagonal(A: Tensor, *, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """Return a view of each matrix's diagonal."""
    return A.diagonal(offset, dim1, dim2)


@overridable
@in_float32
def vecdot(x: Tensor, y: Tensor, *, dim: int = -1) -> Tensor:
    """Return the dot products of the vectors along `dim`, with those of `x` conjugated."""
    if not x.dtype._inexact:
        raise RuntimeError(f"linalg.vecdot: expected a floating point or complex tensor, got {x.dtype}")
    x, y = placement.together("linalg.vecdot", x, y)
    return (x.conj() * y).sum(dim)


@overridable
def vander(x: Tensor, *, N: int | None = None) -> Tensor:
    """Return the first `N` powers of each element, from the 0th, in a new last dimension."""
    x = x if x.ndim else x.unsqueeze(0)
    count = x.shape[-1] if N is None else N
    if count < 2:
        raise RuntimeError(f"linalg.vander: N must be greater than 1, got {count}")
    powers = x.unsqueeze(-1).expand(*x.shape, count - 1).cumprod(-1)
    return cat([powers.new_ones(*x.shape, 1), powers], -1)


@overridable
def multi_dot(tensors: Sequence[Tensor]) -> Tensor:
    """Multiply matrices in the order that takes the least work. The first and the last may be vectors."""
    parts = tensor_list("linalg.multi_dot", tensors)
    if len(parts) < 2 or any(x.ndim != 2 for x in parts[1:-1]) or not {parts[0].ndim, parts[-1].ndim} <= {1, 2}:
        given = [list(x.shape) for x in parts]
        raise RuntimeError(f"linalg.multi_dot: expected 2 or more matrices, or vectors at the ends, got shapes {given}")
    sizes = [x.shape[0] for x in parts] + [parts[-1].shape[1:].numel()]
    sizes[0] = parts[0].shape[:-1].numel()

    # For each run of matrices, the fewest multiplications, and where that splits it.
    best = {(first, first + 1): (0, first) for first in range(len(parts))}
    for length in range(2, len(parts) + 1):
        for first, last in enumerate(range(length, len(parts) + 1)):
            best[first, last] = min(
                (best[first, k][0] + best[k, last][0] + sizes[first] * sizes[k] * sizes[last], k)
                for k in range(first + 1, last)
            )

    def product(first: int, last: int) -> Tensor:
        split = best[first, last][1]
        return parts[first] if last == first + 1 else product(first, split) @ product(split, last)

    return product(0, len(parts))
