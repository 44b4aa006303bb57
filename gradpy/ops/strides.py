"""Ops that set a tensor's strides directly: sliding windows, arbitrary views and resizing."""

from __future__ import annotations

import operator
from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.core import shapes
from gradpy.core.layout import Layout, contiguous
from gradpy.core.shapes import Dims, wrap_dim
from gradpy.engine.repeat import cannot_repeat
from gradpy.ops.checks import sized
from gradpy.ops.declare import METHOD, by_becoming, op
from gradpy.primitives import memory
from gradpy.primitives.as_strided import strided_view
from gradpy.primitives.view import view_by


@op(METHOD)
def unfold(input: Tensor, dimension: int, size: int, step: int) -> Tensor:
    """Return a view of the windows of `size` elements, `step` apart, along a dimension. The windows take
    that dimension's place, and their elements form a new last one."""
    dim, size, step = wrap_dim(dimension, input.ndim), operator.index(size), operator.index(step)
    length = input.shape[dim] if input.ndim else 1
    if not 0 <= size <= length or step <= 0:
        raise RuntimeError(
            f"unfold: cannot take windows of size {size} in steps of {step} from dimension {dim} of shape "
            f"{list(input.shape)}"
        )

    def windows(layout: Layout) -> Layout:
        if not layout.shape:
            return layout.replace(shape=(size,), strides=(1,))
        starts = layout.slice(dim, 0, (length - size) // step + 1, step)
        return starts.replace(shape=(*starts.shape, size), strides=(*starts.strides, layout.strides[dim]))

    return view_by("unfold", input, windows)


def room(input: Tensor) -> int:
    """How many elements its storage holds."""
    return input._array.storage.nbytes // input.itemsize


@op(inplace=by_becoming)
def as_strided(input: Tensor, size: Sequence[int], stride: Sequence[int], storage_offset: int | None = None) -> Tensor:
    """Return a view whose element `i` lies at `storage_offset + sum(i * stride)` in the memory of `input`."""
    old = input._array.layout
    if storage_offset is not None:
        cannot_repeat("gives as_strided an offset into a tensor's memory")
    offset = old.offset if storage_offset is None else operator.index(storage_offset)
    new = Layout(old.dtype, shapes.integers((size,)), shapes.integers((stride,)), offset)
    if len(new.shape) != len(new.strides) or min((*new.shape, *new.strides, offset)) < 0:
        raise RuntimeError(
            f"as_strided: size {list(new.shape)} and stride {list(new.strides)} must be equally long, and neither "
            f"they nor the offset {offset} may be negative"
        )
    if new.numel and new.end > room(input):
        raise RuntimeError(f"as_strided: the view needs {new.end} elements of memory, but has {room(input)}")
    return strided_view(input, new)


@op(METHOD)
def resize_(input: Tensor, *args: Dims, size: Dims | None = None) -> Tensor:
    """Give this tensor another size. Its memory is read afresh in row-major order, and is replaced if it is
    too small. New elements are arbitrary."""
    old = input._array.layout
    shape = shapes.new_shape(sized(args, size))
    if input.requires_grad:
        raise RuntimeError("cannot resize variables that require grad")
    if shape == old.shape:
        return input
    new, held = contiguous(old.dtype, shape), max(room(input) - old.offset, 0)
    if new.numel <= held:
        input._set_array(memory.over(input, new.replace(offset=old.offset))._array)
    else:
        grown = input.new_empty(new.numel)
        grown[:held] = memory.over(input, Layout(old.dtype, (held,), (1,), old.offset))
        input._set_array(grown.view(shape)._array)
    return input


@op(METHOD)
def resize_as_(input: Tensor, the_template: Tensor) -> Tensor:
    """Resize to the shape of `the_template`."""
    return resize_(input, the_template.shape)
