"""Joining tensors, and splitting them apart."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.core import dtypes, shapes
from gradpy.core.shapes import Dims, wrap_dim
from gradpy.ops.checks import real_dim, tensor_list
from gradpy.ops.declare import FUNCTION, METHOD, op
from gradpy.ops.views import at_least
from gradpy.primitives.concat import joined
from gradpy.primitives.split import parts_of


@op(FUNCTION, aliases=("concat", "concatenate"))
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
    if len(parts) < len(given):  # the empty ones still have a say in the dtype, and get a gradient
        parts = [each.view(shapes.replaced(tuple(shape), dim, 0)) if each.shape == (0,) else each for each in given]
    return joined("cat", parts, dim, new=False)


@op(FUNCTION)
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
    return joined("stack", parts, dim, new=True)


@op(FUNCTION)
def hstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors along their second dimension, or vectors end to end."""
    parts = [at_least(each, 1) for each in tensor_list("hstack", tensors)]
    return cat(parts, 0 if parts[0].ndim == 1 else 1)


@op(FUNCTION, aliases=("row_stack",))
def vstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors along their first dimension. A vector counts as a row."""
    return cat([at_least(each, 2) for each in tensor_list("vstack", tensors)])


@op(FUNCTION)
def dstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors along their third dimension, which `atleast_3d` gives them."""
    return cat([at_least(each, 3) for each in tensor_list("dstack", tensors)], 2)


@op(FUNCTION)
def column_stack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors along their second dimension. A vector counts as a column."""
    return cat([x if x.ndim > 1 else x.reshape(x.numel(), 1) for x in tensor_list("column_stack", tensors)], 1)


@op(FUNCTION)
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
    return parts_of("split", tensor, dim, sizes)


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
    return parts_of("unbind", input, real_dim("unbind", input, dim), None)


@op(METHOD, name="split")
def split_method(input: Tensor, split_size: Dims, dim: int = 0) -> tuple[Tensor, ...]:
    """Cut a dimension into views of one size, the last perhaps smaller, or of the listed sizes."""
    return split(input, split_size, dim)
