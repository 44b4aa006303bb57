"""Copies with the elements in other places, or repeated: `flip`, `roll`, `repeat`, `meshgrid` and their kin."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Sequence

import numpy as np

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import standalone
from gradpy.core import dtypes, shapes
from gradpy.core.layout import inverse
from gradpy.core.shapes import Dims, Shape, wrap_dims
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.ops.checks import real_dim, sized, tensor_list
from gradpy.ops.creation import arange
from gradpy.ops.declare import FUNCTION, METHOD, op
from gradpy.ops.joining import stack
from gradpy.primitives.bind import backend_of
from gradpy.primitives.gather_scatter import Selection, gathered
from gradpy.primitives.memory import positions
from gradpy.primitives.pointwise import apply


def _reordered(name: str, input: Tensor, orders: dict[int, Tensor]) -> Tensor:
    """A copy whose slices along some dimensions are in the listed orders. It is one gather."""
    if not orders or not input.numel():
        return input.clone()
    shape = input._array.layout.shape
    follows = tuple(None if dim in orders else dim for dim in range(len(shape)))
    indices = (order.view(-1, *[1] * (len(shape) - 1 - dim)) for dim, order in orders.items())
    return gathered(input, Selection(name, shape, follows, tuple(orders), distinct=True), *indices)


@op
def flip(input: Tensor, *args: Dims, dims: Dims | None = None) -> Tensor:
    """Reverse the order of the elements along each of `dims`."""
    chosen = wrap_dims(shapes.integers(sized(args, dims)), input.ndim)
    layout = input._array.layout.fresh(input.dtype)
    if not layout.is_contiguous:  # the result keeps the order in memory
        order = layout.memory_order()
        return standalone(flip(input.permute(order), [order.index(dim) for dim in chosen]).permute(inverse(order)))
    sizes = {dim: size for dim, size in enumerate(input.shape) if dim in chosen and size > 1}
    countdown = arange(max(sizes.values(), default=0) - 1, -1, -1, dtype=dtypes.int32, device=input.device)
    return _reordered("flip", input, {dim: countdown[-size:] for dim, size in sizes.items()})


@op(METHOD)
def __reversed__(input: Tensor) -> Tensor:
    return flip(input, 0)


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
    return _reordered("roll", input, orders)


def _copied(expanded: Tensor, shape: Shape) -> Tensor:
    """A contiguous copy in another shape, even if the expansion has repeated nothing."""
    copy = expanded.clone() if expanded.is_contiguous() else expanded.contiguous()
    return standalone(copy.view(shape))


@op(METHOD)
def repeat(input: Tensor, *args: Dims, repeats: Dims | None = None) -> Tensor:
    """Return copies of the whole tensor side by side, so many along each dimension. Extra ones go in front."""
    counts = shapes.new_shape(sized(args, repeats))
    if len(counts) < input.ndim:
        raise RuntimeError(f"repeat: shape {list(input.shape)} needs a count for each dimension, got {list(counts)}")
    pairs = list(zip(counts, (1,) * (len(counts) - input.ndim) + input._array.layout.shape))
    spaced = input.view([n for _, size in pairs for n in (1, size)])
    return _copied(spaced.expand([n for pair in pairs for n in pair]), tuple(map(math.prod, pairs)))


@op
def tile(input: Tensor, *args: Dims, dims: Dims | None = None) -> Tensor:
    """Like `Tensor.repeat`, but the first dimensions need no counts."""
    counts = shapes.integers(sized(args, dims))
    return repeat(input, (1,) * (input.ndim - len(counts)) + counts)


@op
def repeat_interleave(
    input: Tensor, repeats: Tensor | int | None = None, dim: int | None = None, *, output_size: int | None = None
) -> Tensor:
    """Repeat each slice of `dim`, or each element, a number of times, or as often as a vector says.

    Such a vector alone repeats its own indices. It has to be read, unless `output_size` gives its sum.
    """
    if repeats is None:
        input, repeats = arange(input.numel(), dtype=input.dtype, device=input.device), input
    input, dim = (input.flatten(), 0) if dim is None else (input, real_dim("repeat_interleave", input, dim))
    shape = input._array.layout.shape
    if isinstance(repeats, Tensor):
        return input.index_select(dim, _sources(repeats, shape[dim], output_size))
    count = operator.index(repeats)
    if count < 0:
        raise RuntimeError(f"repeat_interleave: repeats cannot be negative, got {count}")
    if output_size not in (None, shape[dim] * count):
        raise RuntimeError(f"repeat_interleave: output_size must be {shape[dim] * count}, got {output_size}")
    expanded = input.unsqueeze(dim + 1).expand(shapes.replaced(shape, dim, shape[dim], count))
    return _copied(expanded, shapes.replaced(shape, dim, shape[dim] * count))


def _sources(repeats: Tensor, length: int, total: int | None) -> Tensor:
    """For each slice of the result, the one of `length` slices that it copies. A wrong `total`, or a negative
    count that was not read, ends as an index out of bounds."""
    if not dtypes.is_index(repeats.dtype):
        raise NotImplementedError(f"repeat_interleave: repeats must be int64 or int32, got {repeats.dtype}")
    if not shapes.expands_to(repeats.shape, (length,)):
        raise RuntimeError(f"repeat_interleave: expected 1 or {length} repeats, got shape {list(repeats.shape)}")
    repeats = repeats.expand(length)
    if total is None:
        counts = repeats.tolist()
        if min(counts, default=0) < 0:
            raise RuntimeError(f"repeat_interleave: repeats cannot be negative, got {min(counts)}")
        total = sum(counts)
    ends = repeats.cumsum(0).masked_fill_(repeats < 0, -1)
    return ends.new_zeros(total + 1).scatter_(0, ends, 1, reduce="add")[:total].cumsum(0)


@op(FUNCTION)
def meshgrid(*tensors: Tensor | Sequence[Tensor], indexing: str | None = None) -> tuple[Tensor, ...]:
    """Expand each vector along its own dimension of one grid. `indexing="xy"` swaps the first two dimensions."""
    listed = len(tensors) == 1 and not isinstance(tensors[0], Tensor)
    vectors = tensor_list("meshgrid", tensors[0] if listed else tensors)  # type: ignore[arg-type]
    if indexing not in (None, "ij", "xy"):
        raise RuntimeError(f"meshgrid: indexing must be 'xy' or 'ij', got {indexing!r}")
    for each in vectors:
        if each.ndim > 1 or not dtypes.alike(each.dtype, vectors[0].dtype):
            raise RuntimeError(f"meshgrid: expected vectors of {vectors[0].dtype}, got {each.dtype} {list(each.shape)}")
    dims = list(range(len(vectors)))
    if indexing == "xy":
        dims[:2] = reversed(dims[:2])
    shape = [vectors[dim].numel() for dim in dims]
    return tuple(x.view(x.numel(), *[1] * (len(dims) - 1 - dim)).expand(shape) for x, dim in zip(vectors, dims))


@op(FUNCTION)
def cartesian_prod(*tensors: Tensor) -> Tensor:
    """Return a row for each way to take one element from each vector, in the order of `itertools.product`."""
    for each in tensors:
        if each.ndim != 1:
            raise RuntimeError(f"cartesian_prod: expected vectors, got shape {list(each.shape)}")
    return tensors[0] if len(tensors) == 1 else standalone(stack(meshgrid(tensors), -1).flatten(0, -2))


@op(FUNCTION)
def combinations(input: Tensor, r: int = 2, with_replacement: bool = False) -> Tensor:
    """Return a row for each way to choose `r` elements of a vector, in the order of `itertools.combinations`."""
    if input.ndim != 1 or r < 0:
        raise RuntimeError(f"combinations: cannot choose {r} elements from shape {list(input.shape)}")
    if r == 0:
        return input.new_empty(0)
    choose = itertools.combinations_with_replacement if with_replacement else itertools.combinations
    return input[np.fromiter(choose(range(len(input)), r), (np.int64, (r,)))]
