"""Copies with the elements in other places."""

from __future__ import annotations

from collections.abc import Sequence

from gradpy.core import dtypes, shapes
from gradpy.core.shapes import Dims, wrap_dims
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.ops import creation
from gradpy.ops.aliasing import standalone
from gradpy.ops.base import Tensor, backend_of, op
from gradpy.ops.elementwise import apply, positions
from gradpy.ops.lookup import Selection, take
from gradpy.ops.record import record
from gradpy.ops.views import real_dim

__all__ = ["flip", "fliplr", "flipud", "roll", "rot90"]


def _reordered(name: str, input: Tensor, orders: dict[int, Tensor]) -> Tensor:
    """A copy with no history, whose slices along some dimensions are in the listed orders. It is one gather."""
    if not orders or not input.numel():
        return input.detach().clone()
    shape = input._array.layout.shape
    follows = tuple(None if dim in orders else dim for dim in range(len(shape)))
    indices = (order.view(-1, *[1] * (len(shape) - 1 - dim)) for dim, order in orders.items())
    return take(input.detach(), Selection(name, shape, follows, tuple(orders)), *indices)


@op
def flip(input: Tensor, *args: Dims, dims: Dims | None = None) -> Tensor:
    """Reverse the order of the elements along each of `dims`."""
    chosen = wrap_dims(shapes.integers(creation.sized(args, dims)), input.ndim)
    sizes = {dim: size for dim, size in enumerate(input.shape) if dim in chosen and size > 1}
    countdown = creation.arange(max(sizes.values(), default=0) - 1, -1, -1, dtype=dtypes.int32, device=input.device)
    result = _reordered("flip", input, {dim: countdown[-size:] for dim, size in sizes.items()})
    return record("flip", result, (input, flip, chosen))


def _flip_one(name: str, input: Tensor, dim: int) -> Tensor:
    if input.ndim <= dim:
        raise RuntimeError(f"{name}: input must have at least {dim + 1} dimensions, got shape {list(input.shape)}")
    return flip(input, dim)


@op
def flipud(input: Tensor) -> Tensor:
    """Reverse the first dimension."""
    return _flip_one("flipud", input, 0)


@op
def fliplr(input: Tensor) -> Tensor:
    """Reverse the second dimension."""
    return _flip_one("fliplr", input, 1)


@op
def rot90(input: Tensor, k: int = 1, dims: Sequence[int] = (0, 1)) -> Tensor:
    """Rotate by `k` quarter turns, from the first of two dimensions toward the second."""
    if len(dims) != 2 or input.ndim < 2:
        raise RuntimeError(f"rot90: {list(dims)} are not two dimensions of shape {list(input.shape)}")
    first, second = wrap_dims(dims, input.ndim)
    flipped = ((), (first,), (first, second), (second,))[k % 4]
    return flip(input.transpose(first, second) if k % 2 else input, flipped)


_ROLLED = Formula("roll", lambda i, shift, size: s.where(i < shift, i - shift + size, i - shift), 3)


@op
def roll(input: Tensor, shifts: Dims, dims: Dims | None = None) -> Tensor:
    """Shift the elements along each of `dims`, or as if flattened. Those that leave one end enter at the other."""
    steps, named = shapes.integers((shifts,)), () if dims is None else shapes.integers((dims,))
    if len(steps) != max(len(named), 1):
        raise RuntimeError(f"roll: shifts {list(steps)} and dimensions {list(named)} must align")
    if not named:
        return standalone(roll(input.flatten(), steps, 0).view(input.shape))
    totals: dict[int, int] = {}
    for step, each in zip(steps, named):
        dim = real_dim("roll", input, each)
        totals[dim] = totals.get(dim, 0) + step
    orders = {
        dim: apply(_ROLLED, positions(backend_of(input), (size,), (1,)), totals[dim] % size, size)
        for dim, size in enumerate(input.shape)
        if size and totals.get(dim, 0) % size
    }
    return record("roll", _reordered("roll", input, orders), (input, roll, [-step for step in steps], named))


def pad(input: Tensor, amounts: Sequence[tuple[int, int]], value: float = 0) -> Tensor:
    """Add (before, after) elements of `value` to each of the last dimensions."""
    first = input.ndim - len(amounts)
    sizes = input.shape[first:]
    result = input.new_full((*input.shape[:first], *(n + sum(each) for n, each in zip(sizes, amounts))), value)
    result[(..., *(slice(before, before + n) for n, (before, _) in zip(sizes, amounts)))] = input
    return result


class Methods:
    flip, fliplr, flipud, rot90, roll = flip, fliplr, flipud, rot90, roll
