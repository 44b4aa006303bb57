"""Joining tensors and splitting them apart. Each is the other's gradient."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np

from gradpy.backends.array import Array
from gradpy.backends.base import COPY, Lookup
from gradpy.core import dtypes, shapes
from gradpy.core.layout import Layout, contiguous
from gradpy.core.shapes import Dims, Shape, wrap_dim
from gradpy.ops import placement
from gradpy.ops.aliasing import alias
from gradpy.ops.base import Tensor, op, wrap
from gradpy.ops.record import record, record_many
from gradpy.ops.views import at_least, narrow, real_dim, select

__all__ = [
    "cat", "chunk", "column_stack", "concat", "concatenate", "dsplit", "dstack", "hsplit", "hstack", "row_stack",
    "split", "split_with_sizes", "stack", "tensor_split", "unbind", "vsplit", "vstack",
]  # fmt: skip

_WORTH_A_GATHER = 4  # parts whose launches cost more than an upload of their offsets and one launch


def tensor_list(name: str, tensors: Sequence[Tensor]) -> list[Tensor]:
    if not isinstance(tensors, (list, tuple)):
        raise TypeError(f"{name}(): expected a list or tuple of Tensors, got {type(tensors).__name__}")
    for i, each in enumerate(tensors):
        if not isinstance(each, Tensor):
            raise TypeError(f"{name}(): expected Tensor as element {i}, but got {type(each).__name__}")
    if not tensors:
        raise (ValueError if name == "cat" else RuntimeError)(f"{name}(): expected a non-empty list of Tensors")
    return list(tensors)


def _assemble(name: str, tensors: list[Tensor], dim: int, whole: Layout, places: Iterable[Layout]) -> Tensor:
    """A new tensor with each of `tensors` copied to its place along `dim`."""
    if len(tensors) >= _WORTH_A_GATHER and tensors[0].is_cuda and _are_slices(tensors, whole.dtype):
        return wrap(_gather_slices(name, [each._array for each in tensors], dim).reshaped(whole.shape))
    backend = placement.meeting_place(name, tensors, whole.dtype)
    result = backend.empty(whole)
    for each, place in zip(tensors, places):
        array = placement.move(each, backend)._array
        backend.pointwise(COPY, array.layout.dtype, [Array(result.storage, place)], [array])
    return wrap(result)


def _are_slices(tensors: list[Tensor], dtype: dtypes.dtype) -> bool:
    """Whether the tensors differ only in where they start in one storage, as a data set's samples do."""
    storage, first = tensors[0]._array.storage, tensors[0]._array.layout
    alike = (dtype, first.shape, first.strides)
    return first.numel > 0 and all(x._array.storage is storage and x._array.layout[:3] == alike for x in tensors)


def _gather_slices(name: str, slices: list[Array], dim: int) -> Array:
    """Stack such slices with one launch."""
    storage, (dtype, shape, strides, _) = slices[0].storage, slices[0].layout
    offsets = [each.layout.offset for each in slices]
    start, last = min(offsets), max(offsets)
    step = math.gcd(*(each - start for each in offsets)) or 1  # shows the kernel how wide its loads may be
    index = storage.backend.upload(((np.array(offsets) - start) // step).astype(np.int32))
    result = storage.backend.empty(contiguous(dtype, (*shape[:dim], len(slices), *shape[dim:])))
    stacked = result.layout.shape
    memory = Layout(dtype, (Layout(dtype, shape, strides, last).end - start,), (1,), start)
    walk = Layout(dtype, stacked, (*strides[:dim], 0, *strides[dim:]))
    along_dim = Layout(dtypes.int32, stacked, tuple(int(d == dim) for d in range(len(stacked))))
    lookup = Lookup(name, walk, (((last - start) // step + 1, step),), False)
    storage.backend.gather(Array(storage, memory), lookup, [Array(index.storage, along_dim)], result)
    return result


def common_dtype(tensors: list[Tensor]) -> dtypes.dtype:
    return reduce(dtypes.promote_types, {each.dtype for each in tensors})


@op
def cat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Join tensors along a dimension that they already have."""
    given = tensor_list("cat", tensors)
    if not all(each.ndim for each in given):
        raise RuntimeError("cat: a zero-dimensional tensor cannot be concatenated. Use stack().")
    parts = [each for each in given if each.shape != (0,)]  # `tensor([])` joins anything
    if not parts:
        parts, dim = given, 0
    shape = parts[0].shape
    dim = wrap_dim(dim, len(shape))
    for each in parts:
        if each.ndim != len(shape) or shapes.replaced(each.shape, dim) != shapes.replaced(shape, dim):
            raise RuntimeError(
                f"cat: sizes of tensors must match except in dimension {dim}, but got shapes {list(shape)} and "
                f"{list(each.shape)}"
            )
    sizes = [each.shape[dim] for each in parts]
    spans = list(zip(itertools.accumulate(sizes, initial=0), sizes))
    whole = contiguous(common_dtype(given), shapes.replaced(tuple(shape), dim, sum(sizes)))
    result = _assemble("cat", parts, dim, whole, (whole.slice(dim, *span) for span in spans))
    rules = [(each, narrow, dim, *span) for each, span in zip(parts, spans)]
    skipped = [(each, lambda g: g.new_zeros(0)) for each in given if each.shape == (0,) != shape]
    return record("cat", result, *rules, *skipped)


@op
def stack(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Join tensors of one shape along a new dimension."""
    parts = tensor_list("stack", tensors)
    shape = parts[0]._array.layout.shape
    dim = wrap_dim(dim, len(shape) + 1)
    for i, each in enumerate(parts):
        if each._array.layout.shape != shape:
            raise RuntimeError(
                f"stack expects each tensor to be equal size, but got {list(shape)} at entry 0 and "
                f"{list(each.shape)} at entry {i}"
            )
    whole = contiguous(common_dtype(parts), (*shape[:dim], len(parts), *shape[dim:]))
    result = _assemble("stack", parts, dim, whole, (whole.select(dim, i) for i in range(len(parts))))
    return record("stack", result, *((each, select, dim, i) for i, each in enumerate(parts)))


concat = concatenate = cat


@op
def hstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors along their second dimension, or vectors end to end."""
    parts = [at_least(each, 1) for each in tensor_list("hstack", tensors)]
    return cat(parts, 0 if parts[0].ndim == 1 else 1)


@op
def vstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors along their first dimension. A vector counts as a row."""
    return cat([at_least(each, 2) for each in tensor_list("vstack", tensors)])


row_stack = vstack


@op
def dstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors along their third dimension, which `atleast_3d` gives them."""
    return cat([at_least(each, 3) for each in tensor_list("dstack", tensors)], 2)


@op
def column_stack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors along their second dimension. A vector counts as a column."""
    return cat([x if x.ndim > 1 else x.reshape(x.numel(), 1) for x in tensor_list("column_stack", tensors)], 1)


def _with_zeros(grads: list[Tensor | None], sizes: Sequence[Shape]) -> list[Tensor]:
    zero = next(each for each in grads if each is not None).new_zeros(())
    return [zero.expand(size) if grad is None else grad for grad, size in zip(grads, sizes)]


@op
def split(tensor: Tensor, split_size_or_sections: Dims, dim: int = 0) -> tuple[Tensor, ...]:
    """Cut a dimension into views of one size, the last perhaps smaller, or of the listed sizes."""
    if not tensor.ndim:
        raise RuntimeError("split expects at least a 1-dimensional tensor")
    layout, dim = tensor._array.layout, wrap_dim(dim, tensor.ndim)
    length = layout.shape[dim]
    if isinstance(split_size_or_sections, Sequence):
        sizes = list(shapes.integers(split_size_or_sections))
    else:
        size = operator.index(split_size_or_sections)
        sizes = [min(size, length - start) for start in range(0, length, size)] or [0] if size > 0 else [size]
    if sum(sizes) != length or min(sizes, default=0) < 0:
        raise RuntimeError(
            f"split: cannot split dimension {dim} of shape {list(layout.shape)} by {split_size_or_sections}"
        )
    starts = itertools.accumulate(sizes, initial=0)
    parts = tuple(alias(tensor, layout.slice(dim, start, size)) for start, size in zip(starts, sizes))
    sized = [each.shape for each in parts]
    record_many("split", parts, (tensor, lambda grads: cat(_with_zeros(grads, sized), dim)))
    return parts


@op
def split_with_sizes(input: Tensor, split_sizes: Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    """Cut a dimension into views of the listed sizes."""
    return split(input, list(split_sizes), dim)


@op
def chunk(input: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    """Cut a dimension into at most `chunks` views of one size, the last perhaps smaller."""
    if not input.ndim or chunks <= 0:
        raise RuntimeError(f"chunk: cannot cut shape {list(input.shape)} into {chunks} chunks")
    length = input.shape[wrap_dim(dim, input.ndim)]
    return split(input, -(-length // chunks) if length else [0] * chunks, dim)


@op
def tensor_split(
    input: Tensor,
    indices_or_sections: Dims | Tensor | None = None,
    dim: int = 0,
    *,
    indices: Sequence[int] | None = None,
    sections: int | None = None,
) -> tuple[Tensor, ...]:
    """Cut a dimension into a number of views whose sizes differ by at most 1, or before each listed index."""
    if not input.ndim:
        raise RuntimeError("tensor_split expects at least a 1-dimensional tensor")
    given = [each for each in (indices_or_sections, indices, sections) if each is not None]
    if len(given) != 1:
        raise TypeError("tensor_split() takes either indices or a number of sections")
    cuts, dim = given[0], wrap_dim(dim, input.ndim)
    if isinstance(cuts, Tensor):
        if cuts.dtype is not dtypes.int64 or cuts.ndim > 1:
            raise RuntimeError(f"tensor_split: expected an int64 number or vector, got {cuts.dtype} {list(cuts.shape)}")
        return tensor_split(input, cuts.tolist(), dim)
    if isinstance(cuts, Sequence):
        bounds = itertools.pairwise((0, *shapes.integers(cuts), None))
        return tuple(input[(*[slice(None)] * dim, slice(*each))] for each in bounds)
    if cuts <= 0:
        raise RuntimeError(f"tensor_split: the number of sections must be larger than 0, got {cuts}")
    size, longer = divmod(input.shape[dim], cuts)
    return split(input, [size + (i < longer) for i in range(cuts)], dim)


def _split_evenly(name: str, input: Tensor, cuts: Dims, dim: int) -> tuple[Tensor, ...]:
    if input.ndim <= dim or (isinstance(cuts, int) and (cuts <= 0 or input.shape[dim] % cuts)):
        raise RuntimeError(f"{name}: cannot split dimension {dim} of shape {list(input.shape)} by {cuts}")
    return tensor_split(input, cuts, dim)


@op
def vsplit(input: Tensor, indices_or_sections: Dims) -> tuple[Tensor, ...]:
    """The reverse of `vstack`: `tensor_split` of the first dimension. Sections must be equal."""
    if input.ndim < 2:
        raise RuntimeError(f"vsplit: expected at least 2 dimensions, got shape {list(input.shape)}")
    return _split_evenly("vsplit", input, indices_or_sections, 0)


@op
def hsplit(input: Tensor, indices_or_sections: Dims) -> tuple[Tensor, ...]:
    """The reverse of `hstack`: `tensor_split` of the second dimension, or of a vector. Sections must be equal."""
    return _split_evenly("hsplit", input, indices_or_sections, int(input.ndim > 1))


@op
def dsplit(input: Tensor, indices_or_sections: Dims) -> tuple[Tensor, ...]:
    """The reverse of `dstack`: `tensor_split` of the third dimension. Sections must be equal."""
    return _split_evenly("dsplit", input, indices_or_sections, 2)


@op
def unbind(input: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    """Return a view of each slice of a dimension, without that dimension."""
    layout, dim = input._array.layout, real_dim("unbind", input, dim)
    parts = tuple(alias(input, layout.select(dim, i)) for i in range(layout.shape[dim]))
    sized = [shapes.replaced(layout.shape, dim)] * len(parts)
    record_many("unbind", parts, (input, lambda grads: stack(_with_zeros(grads, sized), dim)))
    return parts


def _split(input: Tensor, split_size: Dims, dim: int = 0) -> tuple[Tensor, ...]:
    """Cut a dimension into views of one size, the last perhaps smaller, or of the listed sizes."""
    return split(input, split_size, dim)


class Methods:
    split, chunk, tensor_split, unbind = _split, chunk, tensor_split, unbind
    split_with_sizes, vsplit, hsplit, dsplit = split_with_sizes, vsplit, hsplit, dsplit
