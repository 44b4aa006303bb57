"""The named ops that pick elements by index or by mask, and `nonzero`, which finds indices."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator
from typing import Any, Literal, overload

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import standalone
from gradpy.core import dtypes, shapes
from gradpy.core.shapes import Dims, Shape, wrap_dim
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.ops.checks import check_index, check_mask, real_dim, require_values
from gradpy.ops.declare import FUNCTION, METHOD, Call, op, pointwise
from gradpy.ops.joining import stack
from gradpy.primitives.bind import backend_of
from gradpy.primitives.gather_scatter import Selection, gathered
from gradpy.primitives.memory import positions
from gradpy.primitives.pointwise import Operand, apply, as_element, check_integers, number


def ranked(x: Tensor) -> Tensor:
    return x if x.ndim else x.unsqueeze(0)


def aligned(name: str, input: Tensor, dim: int, index: Tensor) -> Selection:
    """Each element of `index` picks the element of `input` at its own position, except along `dim`."""
    check_index(name, index)
    dim = wrap_dim(dim, input.ndim)
    if not index.numel():
        return Selection(name, tuple(index.shape), (None,) * index.ndim, (dim,))
    if index.ndim != input.ndim or any(d != dim and n > input.shape[d] for d, n in enumerate(index.shape)):
        raise RuntimeError(
            f"{name}(): index of shape {list(index.shape)} must have the rank of input of shape {list(input.shape)}, "
            f"and be no larger except in dimension {dim}"
        )
    return Selection(name, tuple(index.shape), tuple(None if d == dim else d for d in range(input.ndim)), (dim,))


@op
def gather(input: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False) -> Tensor:
    """Pick along `dim`: with `dim=1`, `result[i][j] = input[i][index[i][j]]`."""
    if sparse_grad:
        raise NotImplementedError("gather(): sparse_grad is not supported, as there are no sparse tensors")
    source, picks = ranked(input), ranked(index)
    result = gathered(source, aligned("gather", source, dim, picks), picks)
    return result if index.ndim else standalone(result.squeeze(0))


def slices(name: str, input: Tensor, dim: int, index: Tensor) -> tuple[Selection, Tensor]:
    """The selection of whole slices of a dimension by a vector of indices, and the vector shaped for it."""
    check_index(name, index)
    dim = wrap_dim(dim, input.ndim)
    if index.ndim > 1:
        raise IndexError(f"{name}(): index must be a vector, got shape {list(index.shape)}")
    shape = shapes.replaced(input._array.layout.shape, dim, index.numel())
    follows = tuple(None if d == dim else d for d in range(len(shape)))
    return Selection(name, shape, follows, (dim,)), index.reshape(index.numel(), *[1] * (len(shape) - dim - 1))


@op
def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """Return the slices of a dimension that a vector of indices lists."""
    source = ranked(input)
    result = gathered(source, *slices("index_select", source, dim, index))
    return result if input.ndim else standalone(result.reshape(()))


@op
def take_along_dim(input: Tensor, indices: Tensor, dim: int | None = None) -> Tensor:
    """Like `gather`, but the other dimensions broadcast. Without `dim`, both tensors are flattened."""
    if not dtypes.alike(indices.dtype, dtypes.int64):
        raise RuntimeError(f"take_along_dim(): expected dtype int64 for indices, got {indices.dtype}")
    if dim is None:
        return gather(input.reshape(-1), 0, indices.reshape(-1))
    if input.ndim != indices.ndim:
        raise RuntimeError(f"take_along_dim(): shapes {list(input.shape)} and {list(indices.shape)} differ in rank")
    dim = real_dim("take_along_dim", input, dim)
    shape = shapes.broadcast("take_along_dim", *(shapes.replaced(x.shape, dim, 1) for x in (input, indices)))
    source, picks = (x.expand(shapes.replaced(shape, dim, -1)) for x in (input, indices))
    return gathered(source, aligned("take_along_dim", source, dim, picks)._replace(wrap=True), picks)


def flat_places(name: str, index: Tensor) -> Selection:
    """Each element of `index` picks one of a vector."""
    check_index(name, index)
    return Selection(name, tuple(index.shape), (None,) * index.ndim, (0,), wrap=True)


@op
def take(input: Tensor, index: Tensor) -> Tensor:
    """Return the elements at these row-major positions, in the shape of `index`."""
    return gathered(input.reshape(-1), flat_places("take", index), index)


@op
def masked_select(input: Tensor, mask: Tensor) -> Tensor:
    """Return a vector of the elements where `mask` is true. Its size depends on the mask, so this waits for it."""
    check_mask("masked_select", mask)
    shape = shapes.broadcast("masked_select", input.shape, mask.shape)
    return input.expand(shape).reshape(-1)[mask.expand(shape).reshape(-1)]


_SLOT = Formula("nonzero", lambda found, count, spare: s.where(found, count - 1, spare), 3)
_COORDINATE = Formula("nonzero", lambda flat, stride, size: s.fmod(s.trunc_divide(flat, stride), size), 3)


def packed(values: Tensor, found: Tensor, counts: Tensor, length: int) -> Tensor:
    """The `values` where `found` is true, and then zeros up to `length`. `counts` is the running sum of `found`."""
    spared = values.new_zeros(length + 1)  # the other values all land in a spare slot at the end
    return spared.scatter_(0, apply(_SLOT, found, counts, length), values)[:length]


def _coordinates(flat: Tensor, shape: Shape) -> Iterator[Tensor]:
    for dim, size in enumerate(shape):
        yield apply(_COORDINATE, flat, max(math.prod(shape[dim + 1 :]), 1), max(size, 1))


@op(FUNCTION)
def unravel_index(indices: Tensor, shape: Dims) -> tuple[Tensor, ...]:
    """Turn row-major positions in a tensor of `shape` into one index for each dimension. They wrap around."""
    sizes = shapes.integers((shape,))
    if indices.dtype._inexact or indices.dtype is dtypes.bool_:
        raise TypeError(f"unravel_index(): expected integer indices, got {indices.dtype}")
    if min(sizes, default=0) < 0:
        raise ValueError(f"unravel_index(): shape cannot have negative sizes, got {list(sizes)}")
    if 0 in sizes and indices.numel():
        raise RuntimeError(f"unravel_index(): shape {list(sizes)} has no elements")
    return tuple(_coordinates(indices.long() % max(math.prod(sizes), 1), sizes))


@overload
def nonzero(input: Tensor, *, as_tuple: Literal[False] = False) -> Tensor: ...
@overload
def nonzero(input: Tensor, *, as_tuple: Literal[True]) -> tuple[Tensor, ...]: ...
@op
def nonzero(input: Tensor, *, as_tuple: bool = False) -> Any:
    """Return the index of each nonzero element as a row, or with `as_tuple` one vector for each dimension.

    The result's size depends on the values, so this waits for them.
    """
    require_values("nonzero", input)
    found = input.detach().bool().reshape(-1)
    counts = found.cumsum(0)
    count, shape = int(counts[-1]) if len(found) else 0, input.shape
    flat = packed(positions(backend_of(input), (len(found),), (1,)) + 0, found, counts, count)
    columns = list(_coordinates(flat, shape)) if len(shape) > 1 else [standalone(flat)]
    if as_tuple:
        return tuple(columns)
    return stack(columns, 1) if shape else flat.new_empty(count, 0)


@op
def nonzero_static(input: Tensor, *, size: int, fill_value: int = -1) -> Tensor:
    """Like `nonzero`, but cut or filled to `size` rows, so that it need not wait for the values."""
    size = operator.index(size)
    if size < 0:
        raise RuntimeError(f"nonzero_static: size must not be negative, got {size}")
    if not input.ndim or not input.numel():
        return input.new_full((size, input.ndim), fill_value, dtype=dtypes.int64)
    found = input.detach().bool().reshape(-1)
    counts = found.cumsum(0)
    flat = packed(positions(backend_of(input), (len(found),), (1,)) + 0, found & (counts <= size), counts, size)
    used = counts[-1] > positions(backend_of(input), (size, 1), (1, 0))
    return stack(list(_coordinates(flat, input.shape)), 1).where(used, fill_value)


@op
def argwhere(input: Tensor) -> Tensor:
    """The same as `nonzero`."""
    return nonzero(input)


_WHERE = Formula("where", s.where, 3)
_MASKED_FILL = Formula("masked_fill", lambda a, mask, value: s.where(mask, value, a), 3)


@overload
def where(condition: Tensor) -> tuple[Tensor, ...]: ...
@overload
def where(condition: Tensor, input: Operand, other: Operand) -> Tensor: ...
@op(FUNCTION)
def where(condition: Tensor, input: Operand | None = None, other: Operand | None = None) -> Any:
    """Take `input` where `condition` holds and `other` elsewhere. Alone, it returns the true indices."""
    if input is None and other is None:
        return condition.nonzero(as_tuple=True)
    if input is None or other is None:
        raise TypeError("where() takes a condition alone, or with both input and other")
    if condition.dtype not in (dtypes.bool_, dtypes.uint8):
        raise RuntimeError(f"where: expected condition to be a boolean tensor, got {condition.dtype}")
    check_integers(input, other)
    return apply(_WHERE, condition.bool(), input, other)


@op(METHOD, name="where")
def where_method(input: Tensor, condition: Tensor, other: Operand) -> Tensor:
    """Take this tensor where `condition` holds and `other` elsewhere."""
    return where(condition, input, other)


def masking(input: Tensor, mask: Tensor, value: Operand) -> Call:
    """The formula and operands that put `value` wherever `mask` is true."""
    if mask.dtype is not dtypes.bool_:
        raise RuntimeError(f"masked_fill only supports boolean masks, but got a mask of {mask.dtype}")
    if isinstance(value, Tensor):
        if value.ndim:
            raise RuntimeError(f"masked_fill only supports a 0-dimensional value, but got shape {list(value.shape)}")
        return _MASKED_FILL, input, mask, value.to(input.dtype)
    value = dtypes.fill_value(number("masked_fill", value), input.dtype)
    return _MASKED_FILL, input, mask, as_element(value, input.dtype)


@pointwise(contiguous=True)
def masked_fill(input: Tensor, mask: Tensor, value: Operand) -> Call:
    """Return `input` with `value` wherever `mask` is true."""
    return masking(input, mask, value)
