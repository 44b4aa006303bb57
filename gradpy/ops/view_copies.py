"""The views as pure functions: `*_copy` reads a view into new memory, and `*_scatter` writes one in a copy."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import standalone, tracked
from gradpy.core import dtypes, formats
from gradpy.core.errors import RankError
from gradpy.core.shapes import Dims
from gradpy.ops.checks import real_dim
from gradpy.ops.complex import view_as_complex, view_as_real
from gradpy.ops.declare import FUNCTION, op
from gradpy.ops.strides import room


def _copy(view: Tensor) -> Tensor:
    return view.clone(memory_format=formats.contiguous_format)


def _sliced(input: Tensor, dim: int, start: int | None, end: int | None, step: int) -> Tensor:
    if step <= 0:
        raise RuntimeError(f"a slice's step must be positive, got {step}")
    return input[(*[slice(None)] * real_dim("slice", input, dim), slice(start, end, step))]


@op(FUNCTION)
def alias_copy(input: Tensor) -> Tensor:
    """Return a contiguous copy."""
    return _copy(input)


@op(FUNCTION)
def detach_copy(input: Tensor) -> Tensor:
    """Return a contiguous copy of `detach`."""
    return _copy(input.detach())


@op(FUNCTION)
def as_strided_copy(
    input: Tensor, size: Sequence[int], stride: Sequence[int], storage_offset: int | None = None
) -> Tensor:
    """Return a contiguous copy of `as_strided`."""
    return _copy(input.as_strided(size, stride, storage_offset))


@op(FUNCTION)
def diagonal_copy(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    """Return a contiguous copy of `diagonal`."""
    return _copy(input.diagonal(offset, dim1, dim2))


@op(FUNCTION)
def expand_copy(input: Tensor, size: Sequence[int]) -> Tensor:
    """Return a contiguous copy of `expand`."""
    return _copy(input.expand(size))


@op(FUNCTION)
def view_as_real_copy(input: Tensor) -> Tensor:
    """Return a contiguous copy of `view_as_real`."""
    return _copy(view_as_real(input))


@op(FUNCTION)
def view_as_complex_copy(input: Tensor) -> Tensor:
    """Return a contiguous copy of `view_as_complex`."""
    return _copy(view_as_complex(input))


@op
def narrow_copy(input: Tensor, dim: int, start: int, length: int) -> Tensor:
    """Return a contiguous copy of `narrow`."""
    if dim >= input.ndim:
        raise RankError(f"narrow_copy: a tensor of shape {list(input.shape)} has no dimension {dim}")
    return _copy(input.narrow(dim, start, length))


@op(FUNCTION)
def permute_copy(input: Tensor, dims: Sequence[int]) -> Tensor:
    """Return a contiguous copy of `permute`."""
    return _copy(input.permute(dims))


@op(FUNCTION)
def select_copy(input: Tensor, dim: int, index: int) -> Tensor:
    """Return a contiguous copy of `select`."""
    return _copy(input.select(dim, index))


@op(FUNCTION)
def slice_copy(input: Tensor, dim: int = 0, start: int | None = None, end: int | None = None, step: int = 1) -> Tensor:
    """Return a contiguous copy of the slice `start:end:step` of a dimension."""
    return _copy(_sliced(input, dim, start, end, step))


@op(FUNCTION)
def squeeze_copy(input: Tensor, dim: Dims | None = None) -> Tensor:
    """Return a contiguous copy of `squeeze`."""
    return _copy(input.squeeze(dim))


@op(FUNCTION)
def unsqueeze_copy(input: Tensor, dim: int) -> Tensor:
    """Return a contiguous copy of `unsqueeze`."""
    return _copy(input.unsqueeze(dim))


@op(FUNCTION)
def t_copy(input: Tensor) -> Tensor:
    """Return a contiguous copy of `t`."""
    return _copy(input.t())


@op(FUNCTION)
def transpose_copy(input: Tensor, dim0: int, dim1: int) -> Tensor:
    """Return a contiguous copy of `transpose`."""
    return _copy(input.transpose(dim0, dim1))


@op(FUNCTION)
def unfold_copy(input: Tensor, dimension: int, size: int, step: int) -> Tensor:
    """Return a contiguous copy of `unfold`."""
    return _copy(input.unfold(dimension, size, step))


@op(FUNCTION)
def view_copy(input: Tensor, size: Sequence[int] | None = None, *, dtype: dtypes.dtype | None = None) -> Tensor:
    """Return a contiguous copy with another shape, or with the same bits in another dtype."""
    wanted: Any = size if dtype is None else dtype
    return standalone(_copy(input).view(wanted))


@op(FUNCTION)
def split_copy(input: Tensor, split_size: int, dim: int = 0) -> tuple[Tensor, ...]:
    """Return a contiguous copy of each part of `split`."""
    return tuple(map(_copy, input.split(split_size, dim)))


@op(FUNCTION)
def split_with_sizes_copy(input: Tensor, split_sizes: Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    """Return a contiguous copy of each part of `split_with_sizes`."""
    return tuple(map(_copy, input.split_with_sizes(split_sizes, dim)))


@op(FUNCTION)
def unbind_copy(input: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    """Return a contiguous copy of each slice of `unbind`."""
    return tuple(map(_copy, input.unbind(dim)))


def _written(name: str, input: Tensor, src: Tensor, view: Callable[[Tensor], Tensor]) -> Tensor:
    if tracked(src) and not input.dtype._inexact:
        raise RuntimeError(f"{name}: a result of {input.dtype} cannot carry the gradient of src")
    result = input.clone()
    part = view(result)
    if part.shape != src.shape:
        raise RuntimeError(f"{name}: src must have the view's shape {list(part.shape)}, got {list(src.shape)}")
    part.copy_(src)
    return result


@op
def select_scatter(input: Tensor, src: Tensor, dim: int, index: int) -> Tensor:
    """Return a copy with `src` in the place of `select(dim, index)`."""
    return _written("select_scatter", input, src, lambda x: x.select(dim, index))


@op
def slice_scatter(
    input: Tensor, src: Tensor, dim: int = 0, start: int | None = None, end: int | None = None, step: int = 1
) -> Tensor:
    """Return a copy with `src` in the place of the slice `start:end:step` of a dimension."""
    return _written("slice_scatter", input, src, lambda x: _sliced(x, dim, start, end, step))


@op
def diagonal_scatter(input: Tensor, src: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    """Return a copy with `src` in the place of `diagonal(offset, dim1, dim2)`."""
    return _written("diagonal_scatter", input, src, lambda x: x.diagonal(offset, dim1, dim2))


@op
def as_strided_scatter(
    input: Tensor, src: Tensor, size: Sequence[int], stride: Sequence[int], storage_offset: int | None = None
) -> Tensor:
    """Return a copy with `src` in the place of `as_strided(size, stride, storage_offset)`."""
    if input._array.layout.is_broadcast:  # its elements need memory of their own
        input = input.clone()
    start = input.storage_offset()
    offset = start if storage_offset is None else storage_offset
    memory = input.as_strided((room(input),), (1,), 0)  # the strides refer to all of it
    memory = _written("as_strided_scatter", memory, src, lambda x: x.as_strided(size, stride, offset))
    return standalone(memory.as_strided(input.shape, input.stride(), start))
