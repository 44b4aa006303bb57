"""Copies with the elements in other places."""

from __future__ import annotations

from collections.abc import Sequence

from gradpy.core import shapes
from gradpy.core.shapes import Dims, wrap_dims
from gradpy.ops import creation
from gradpy.ops.base import Tensor, op
from gradpy.ops.record import record

__all__ = ["flip"]


@op
def flip(input: Tensor, *args: Dims, dims: Dims | None = None) -> Tensor:
    """Reverse the order of the elements along each of `dims`."""
    chosen = wrap_dims(shapes.integers(creation.sized(args, dims)), input.ndim)
    result = source = input.detach()
    for dim in chosen if input.ndim else ():
        result = result.index_select(dim, creation.arange(input.shape[dim] - 1, -1, -1, device=input.device))
    return record("flip", result.clone() if result is source else result, (input, flip, chosen))


def pad(input: Tensor, amounts: Sequence[tuple[int, int]], value: float = 0) -> Tensor:
    """Add (before, after) elements of `value` to each of the last dimensions."""
    first = input.ndim - len(amounts)
    sizes = input.shape[first:]
    result = input.new_full((*input.shape[:first], *(n + sum(each) for n, each in zip(sizes, amounts))), value)
    result[(..., *(slice(before, before + n) for n, (before, _) in zip(sizes, amounts)))] = input
    return result


class Methods:
    flip = flip
