"""Other shapes of the same elements. These copy nothing, except `reshape` when no strides will do."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import standalone
from gradpy.core import dtypes, shapes
from gradpy.core.layout import CACHED_LAYOUTS, Layout
from gradpy.core.shapes import Dims, Shape, Size, wrap_dim, wrap_dims
from gradpy.ops.checks import real_dim, sized, wrap_index
from gradpy.ops.declare import FUNCTION, METHOD, by_becoming, op
from gradpy.primitives import memory
from gradpy.primitives.expand import expanded
from gradpy.primitives.permute import permuted
from gradpy.primitives.reshape import reshaped, reshaped_view
from gradpy.primitives.view import Steps, view_by


@lru_cache(maxsize=CACHED_LAYOUTS)
def _infer(name: str, shape: Shape, old: Shape) -> Shape:
    """`shape` with its -1 worked out, so that it holds as many elements as `old`."""
    count = math.prod(old)
    if min(shape, default=0) < -1 or shape.count(-1) > 1:
        raise RuntimeError(f"{name}: invalid shape {list(shape)}; only one dimension can be inferred, written -1")
    known = abs(math.prod(shape))
    if -1 in shape and known and count % known == 0:
        return shapes.replaced(shape, shape.index(-1), count // known)
    if -1 in shape or known != count:
        raise RuntimeError(f"{name}: shape '{list(shape)}' is invalid for input of size {count}, shaped {list(old)}")
    return shape


@op
def reshape(input: Tensor, *args: Dims, shape: Dims | None = None) -> Tensor:
    """Return the elements in another shape: a view if possible, or else a copy. One size may be -1."""
    return reshaped(input, _infer("reshape", shapes.integers(sized(args, shape)), input._array.layout.shape))


@op(METHOD)
def view(input: Tensor, *args: Any, size: Dims | None = None, dtype: dtypes.dtype | None = None) -> Tensor:
    """Like `reshape`, but raises instead of copying. Given a dtype, it reads the same bits as that."""
    old = input._array.layout
    if dtype or (args and isinstance(args[0], dtypes.dtype)):
        return _as_dtype(input, dtype or args[0])
    layout = old.reshape(_infer("view", shapes.integers(sized(args, size)), old.shape))
    if layout is None:
        raise RuntimeError(
            "view size is not compatible with input tensor's size and stride. Use .reshape(...) instead."
        )
    return reshaped_view(input, layout)


def _as_dtype(input: Tensor, dtype: dtypes.dtype) -> Tensor:
    """The last dimension changes its size, if the elements do."""
    old, shape, strides, offset = input._array.layout.fields
    if dtype._double and input.is_cuda:
        raise RuntimeError(f"view: GPUs have no {dtype.name}. Call .cpu() first.")
    if old.itemsize != dtype.itemsize:
        scaled = [each * old.itemsize for each in (offset, *strides[:-1], *shape[-1:])]
        if not shape or strides[-1] != 1 or any(each % dtype.itemsize for each in scaled):
            raise RuntimeError(
                f"view: to read {old} as {dtype}, the last dimension must have stride 1, and its size, the other "
                f"strides and the offset must be divisible into whole elements; got shape {list(shape)}, strides "
                f"{list(strides)} and offset {offset}"
            )
        offset, *outer, length = (each // dtype.itemsize for each in scaled)
        shape, strides = (*shape[:-1], length), (*outer, 1)
    result = input._detached()
    result._set_array(memory.over(input, Layout(dtype, shape, strides, offset))._array)
    return result


@op(METHOD)
def view_as(input: Tensor, other: Tensor) -> Tensor:
    """Return a view with the shape of `other`."""
    return view(input, other.shape)


@op(METHOD)
def reshape_as(input: Tensor, other: Tensor) -> Tensor:
    """Reshape to the shape of `other`."""
    return reshape(input, other.shape)


@op
def flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    """Merge the dimensions from `start_dim` to `end_dim`, both included."""
    shape = input._array.layout.shape
    start, end = wrap_dim(start_dim, len(shape)), wrap_dim(end_dim, len(shape))
    if start > end:
        raise RuntimeError("flatten() has invalid args: start_dim cannot come after end_dim")
    if start == end and shape:
        return input
    return reshaped(input, (*shape[:start], math.prod(shape[start : end + 1]), *shape[end + 1 :]))


@op
def ravel(input: Tensor) -> Tensor:
    """Return the elements as a contiguous vector: a view if they are contiguous already."""
    flat = reshaped(input.contiguous(), (input.numel(),))
    return flat if input.is_contiguous() else standalone(flat)


@op
def unflatten(input: Tensor, dim: int, sizes: Sequence[int]) -> Tensor:
    """Split one dimension into several of the given sizes."""
    shape = input._array.layout.shape
    dim = wrap_dim(dim, len(shape))
    if not sizes or not shape:
        raise RuntimeError(f"unflatten: cannot split a dimension of shape {list(shape)} into sizes {list(sizes)}")
    return reshaped(input, shapes.replaced(shape, dim, *_infer("unflatten", shapes.integers(sizes), (shape[dim],))))


@op(inplace=by_becoming)
def squeeze(input: Tensor, dim: Dims | None = None, *more: int) -> Tensor:
    """Remove the dimensions of size 1, or only those of them in `dim`."""
    layout = input._array.layout
    rank = len(layout.shape)
    chosen = range(rank) if dim is None else wrap_dims(shapes.integers((dim, *more)), rank)
    return reshaped_view(input, layout.permute([d for d in range(rank) if layout.shape[d] != 1 or d not in chosen]))


@op(inplace=by_becoming)
def unsqueeze(input: Tensor, dim: int) -> Tensor:
    """Insert a dimension of size 1."""
    layout = input._array.layout
    return reshaped_view(input, layout.unsqueeze(wrap_dim(dim, len(layout.shape) + 1)))


def _each(view: Callable[[Tensor], Tensor], tensors: tuple[Any, ...]) -> Any:
    """The view of a lone tensor, or a tuple with the views of several, which may come as a list."""
    if len(tensors) != 1:
        return tuple(map(view, tensors))
    return tuple(map(view, tensors[0])) if isinstance(tensors[0], (list, tuple)) else view(tensors[0])


def at_least(x: Tensor, rank: int) -> Tensor:
    """`x` with dimensions of size 1 added until it has `rank`: two in front, and a third behind."""
    while x.ndim < rank:
        x = unsqueeze(x, 2 if x.ndim == 2 else 0)
    return x


@op(FUNCTION)
def atleast_1d(*tensors: Tensor | Sequence[Tensor]) -> Any:
    """Return each tensor with one dimension or more."""
    return _each(lambda x: at_least(x, 1), tensors)


@op(FUNCTION)
def atleast_2d(*tensors: Tensor | Sequence[Tensor]) -> Any:
    """Return each tensor with two dimensions or more. A vector becomes a row."""
    return _each(lambda x: at_least(x, 2), tensors)


@op(FUNCTION)
def atleast_3d(*tensors: Tensor | Sequence[Tensor]) -> Any:
    """Return each tensor with three dimensions or more. Shape (n) becomes (1, n, 1), and (m, n) (m, n, 1)."""
    return _each(lambda x: at_least(x, 3), tensors)


@op
def permute(input: Tensor, *args: Dims, dims: Dims | None = None) -> Tensor:
    """Reorder the dimensions."""
    order = shapes.integers(sized(args, dims))
    if len(order) != input.ndim:
        raise RuntimeError(f"permute: {list(order)} does not order the dimensions of shape {list(input.shape)}")
    return permuted(input, wrap_dims(order, input.ndim))


@op(inplace=by_becoming, aliases=("swapdims",))
def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    """Swap two dimensions."""
    order = list(range(len(input._array.layout.shape)))
    a, b = wrap_dim(dim0, len(order)), wrap_dim(dim1, len(order))
    if order:
        order[a], order[b] = b, a
    return permuted(input, order)


@op(inplace=by_becoming)
def t(input: Tensor) -> Tensor:
    """Transpose a matrix. A vector or scalar stays as it is."""
    if input.ndim > 2:
        raise RuntimeError(f"t() expects a tensor with <= 2 dimensions, but got shape {list(input.shape)}")
    return transpose(input, 0, -1)


@op(inplace=by_becoming)
def swapaxes(input: Tensor, axis0: int, axis1: int) -> Tensor:
    """The same as `transpose`."""
    return transpose(input, axis0, axis1)


@op(aliases=("moveaxis",))
def movedim(input: Tensor, source: Dims, destination: Dims) -> Tensor:
    """Move dimensions to new places, keeping the others in order."""
    moved, places = wrap_dims(source, input.ndim), wrap_dims(destination, input.ndim)
    if len(moved) != len(places):
        raise RuntimeError(f"movedim: source {source} and destination {destination} differ in length")
    order = [dim for dim in range(input.ndim) if dim not in moved]
    for place, dim in sorted(zip(places, moved)):
        order.insert(place, dim)
    return permuted(input, order[: input.ndim])


@op(METHOD)
def expand(input: Tensor, *args: Dims, size: Dims | None = None) -> Tensor:
    """Repeat dimensions of size 1, and add new ones in front, without copying. -1 keeps a size."""
    layout, asked = input._array.layout, shapes.integers(sized(args, size))
    added = len(asked) - len(layout.shape)
    shape = tuple(layout.shape[d - added] if n == -1 and d >= added >= 0 else n for d, n in enumerate(asked))
    if min(shape, default=0) < 0 or not shapes.expands_to(layout.shape, shape):
        raise RuntimeError(f"expand: cannot expand shape {list(layout.shape)} to {list(asked)}")
    return expanded(input, shape)


@op(METHOD)
def expand_as(input: Tensor, other: Tensor) -> Tensor:
    """Expand to the shape of `other`."""
    return expand(input, other.shape)


@op
def broadcast_to(input: Tensor, size: Sequence[int]) -> Tensor:
    """The same as `input.expand(size)`."""
    return expand(input, size)


@op(FUNCTION)
def broadcast_tensors(*tensors: Tensor) -> tuple[Tensor, ...]:
    """Expand tensors to their common shape."""
    shape = shapes.broadcast("broadcast_tensors", *(each.shape for each in tensors))
    return tuple(expand(each, shape) for each in tensors)


@op(FUNCTION)
def broadcast_shapes(*sizes: Dims) -> Size:
    """Return the shape that tensors of these shapes broadcast to."""
    result: Shape = ()
    for each in sizes:  # as in PyTorch, a negative size that clashes with an earlier one counts as a clash
        result = shapes.broadcast("broadcast_shapes", result, shapes.integers((each,)))
        if min(result, default=0) < 0:
            raise ValueError(f"broadcast_shapes: sizes must not be negative, got {each}")
    return Size(result)


@op
def select(input: Tensor, dim: int, index: int) -> Tensor:
    """Return the slice at one index of a dimension, without that dimension."""
    dim = real_dim("select", input, dim)
    at = wrap_index(operator.index(index), input.shape[dim], dim)
    return view_by("select", input, Steps([(Layout.select, dim, at)]))


@op
def narrow(input: Tensor, dim: int, start: int, length: int) -> Tensor:
    """Return `length` slices of a dimension, from `start` on."""
    if not input.ndim:
        raise RuntimeError("narrow() cannot be applied to a 0-dim tensor")
    dim, start, length = wrap_dim(dim, input.ndim), operator.index(start), operator.index(length)
    size = input.shape[dim]
    first = start if start == size else wrap_index(start, size, dim)
    if length < 0 or first + length > size:
        raise RuntimeError(f"narrow: start ({start}) + length ({length}) does not fit dimension size ({size})")
    return view_by("slice", input, Steps([(Layout.slice, dim, first, length)]))
