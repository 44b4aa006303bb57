"""Shapes and dimension numbers as users write them, checked with PyTorch's rules."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, SupportsIndex, overload

from gradpy.core import spelling

Shape = tuple[int, ...]
Dims = int | Sequence[int]


class Size(tuple[int, ...]):
    """A tensor's shape: a tuple of integers."""

    __slots__ = ()

    def numel(self) -> int:
        """Return the number of elements in a tensor of this shape."""
        return math.prod(self)

    @overload
    def __getitem__(self, key: SupportsIndex) -> int: ...
    @overload
    def __getitem__(self, key: slice) -> Size: ...
    def __getitem__(self, key: Any) -> Any:
        item = tuple.__getitem__(self, key)
        return Size(item) if isinstance(key, slice) else item

    def __add__(self, other: tuple[Any, ...]) -> Size:
        return Size(tuple.__add__(self, other))

    def __mul__(self, times: SupportsIndex) -> Size:
        return Size(tuple.__mul__(self, times))

    def __repr__(self) -> str:
        return f"{spelling.package}.Size({list(self)})"


def integers(values: Sequence[Any]) -> Shape:
    """The integers of a call such as `f(2, 3)` or `f((2, 3))`, given its positional arguments."""
    if len(values) == 1 and isinstance(values[0], (tuple, list)):
        values = values[0]
    try:
        return tuple(map(operator.index, values))
    except TypeError:
        raise TypeError(f"expected a tuple of ints, got {tuple(values)!r}") from None


def new_shape(values: Sequence[Any]) -> Shape:
    """Like `integers`, for the shape of a tensor that is about to be made."""
    shape = integers(values)
    if min(shape, default=0) < 0:
        raise RuntimeError(f"Trying to create tensor with negative dimension {min(shape)}: {list(shape)}")
    return shape


def pair(value: Dims, op: str, argument: str) -> tuple[int, int]:
    """A (height, width) argument, which may be given as one number."""
    values = integers((value,))
    if len(values) not in (1, 2):
        raise RuntimeError(f"{op}: {argument} must be one integer or two, got {list(values)}")
    return values[0], values[-1]


def wrap_dim(dim: int, rank: int) -> int:
    """`dim` counted from the front. A 0-dim tensor accepts 0 and -1."""
    dim, rank = operator.index(dim), rank or 1
    if not -rank <= dim < rank:
        raise IndexError(f"Dimension out of range (expected to be in range of [{-rank}, {rank - 1}], but got {dim})")
    return dim % rank


def wrap_dims(dims: Dims, rank: int) -> Shape:
    """Several distinct dimensions counted from the front, in the order given."""
    wrapped = tuple(wrap_dim(dim, rank) for dim in integers((dims,)))
    for dim in wrapped:
        if wrapped.count(dim) > 1:
            raise RuntimeError(f"dim {dim} appears multiple times in the list of dims")
    return wrapped


@lru_cache(maxsize=1024)
def broadcast(op: str, *shapes: Shape) -> Shape:
    """The shape that all of `shapes` expand to."""
    result: Shape = ()
    for shape in shapes:
        rank = max(len(result), len(shape))
        sizes = list(zip((1,) * (rank - len(result)) + result, (1,) * (rank - len(shape)) + shape))
        for dim, (a, b) in enumerate(sizes):
            if a != b and a != 1 and b != 1:
                raise RuntimeError(
                    f"{op}: shapes {list(result)} and {list(shape)} do not broadcast. The size of tensor a "
                    f"({a}) must match the size of tensor b ({b}) at non-singleton dimension {dim}"
                )
        result = tuple(b if a == 1 else a for a, b in sizes)
    return result


def expands_to(shape: Shape, target: Shape) -> bool:
    """Whether broadcasting can turn `shape` into `target`."""
    return len(shape) <= len(target) and all(a in (1, b) for a, b in zip(shape[::-1], target[::-1]))


def replaced(values: Shape, dim: int, *new: int) -> Shape:
    """`values` with the entry at `dim` replaced by any number of new ones."""
    return values[:dim] + new + values[dim + 1 :]


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)
