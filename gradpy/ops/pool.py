"""Max pooling."""

from __future__ import annotations

import math
from typing import Any

from gradpy.backends.array import Array
from gradpy.core import dtypes, shapes
from gradpy.core.shapes import Dims, Shape
from gradpy.core.window import Window
from gradpy.ops import host
from gradpy.ops.aliasing import standalone
from gradpy.ops.base import Tensor, allocate, backend_of, op
from gradpy.ops.record import record

__all__ = ["max_pool2d"]


def pooling(
    name: str, input: Tensor, kernel_size: Dims, stride: Dims | None, padding: Dims, dilation: Dims, ceil_mode: bool
) -> tuple[Window, Shape]:
    """A pooling op's window and the shape of its result."""
    shape, size = input._array.layout.shape, shapes.pair(kernel_size, name, "kernel_size")
    steps = size if stride is None or stride in ((), []) else shapes.pair(stride, name, "stride")
    window = Window(size, steps, shapes.pair(padding, name, "padding"), shapes.pair(dilation, name, "dilation"))
    if len(shape) not in (3, 4) or 0 in shape[-3:]:
        raise RuntimeError(f"{name}: expected a non-empty 3-D or 4-D input, got shape {list(shape)}")
    if min(*size, *steps, *window.dilation) <= 0:
        raise RuntimeError(f"{name}: kernel_size, stride and dilation must be positive, got {window}")
    if not all(0 <= pad <= taps // 2 for pad, taps in zip(window.padding, size)):
        raise RuntimeError(f"{name}: padding {list(window.padding)} must be from 0 to half of kernel_size {list(size)}")
    counts = window.fits(0, shape[-2], ceil_mode), window.fits(1, shape[-1], ceil_mode)
    if min(counts) <= 0:
        raise RuntimeError(f"{name}: a window of size {list(size)} does not fit an input of shape {list(shape)}")
    return window, (*shape[:-2], *counts)


@op
def max_pool2d(
    input: Tensor,
    kernel_size: Dims,
    stride: Dims | None = None,
    padding: Dims = 0,
    dilation: Dims = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """Return the largest pixel of each window, and with `return_indices` its place in its plane."""
    window, shape = pooling("max_pool2d", input, kernel_size, stride, padding, dilation, ceil_mode)
    if input.dtype is dtypes.bool_:
        raise NotImplementedError("max_pool2d is not implemented for bool")
    backend = backend_of(input)
    loop = math.prod(window.extent(axis) + window.stride[axis] - 1 for axis in (0, 1))  # the gradient's, at most
    if backend.fused and loop <= backend.fused.max_row:
        result = allocate(backend, input.dtype, shape)
        where = allocate(backend, dtypes.int64 if return_indices else dtypes.int32, shape)
        backend.fused.max_pool(_planes(input.contiguous()), window, _planes(result), _planes(where))
        record("max_pool2d", result, (input, _unpool, where, window, input._array.layout.shape))
    else:
        where = _winners(input.detach(), window, shape)
        result = _pick(input, where)
    return (result, where) if return_indices else result


def _planes(x: Tensor) -> Array:
    shape = x._array.layout.shape
    return x._array.reshaped((math.prod(shape[:-2]), *shape[-2:]))


def _pick(images: Tensor, where: Tensor) -> Tensor:
    return standalone(images.flatten(-2).gather(-1, where.flatten(-2)).view(where.shape))


def _unpool(grad: Tensor, where: Tensor, window: Window, shape: Shape) -> Tensor:
    backend = backend_of(grad)
    assert backend.fused
    result = allocate(backend, grad.dtype, shape)
    backend.fused.max_unpool(_planes(grad.contiguous()), _planes(where), window, _planes(result))
    return record("max_unpool2d", result, (grad, _pick, where))


def _winners(images: Tensor, window: Window, shape: Shape) -> Tensor:
    """The composed form: list each window's pixels and take their argmax."""
    rows, columns = (
        host.tensor(_taps(window, axis, images.shape[axis - 2], shape[axis - 2]), device=images.device)
        for axis in (0, 1)
    )
    places = (rows[:, None, :, None] * images.shape[-1] + columns[:, None, :]).flatten(-2)
    best = images.flatten(-2)[..., places].argmax(-1, keepdim=True)
    return standalone(places.expand(*shape, -1).gather(-1, best).squeeze(-1))


def _taps(window: Window, axis: int, length: int, count: int) -> list[list[int]]:
    """Each window's pixels along one axis. The first real one stands in for those in the padding."""
    result = []
    for start in range(-window.padding[axis], count * window.stride[axis] - window.padding[axis], window.stride[axis]):
        inside = [
            at for at in range(start, start + window.extent(axis), window.dilation[axis]) if 0 <= at < length
        ] or [0]
        result.append(inside + inside[:1] * (window.size[axis] - len(inside)))
    return result
