"""Max pool: each window's largest pixel and its place. Its gradient, unpool, sends values back to those places."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import standalone
from gradpy.backends.array import Array
from gradpy.backends.base import Backend
from gradpy.core import dtypes
from gradpy.core.errors import refuse_complex
from gradpy.core.layout import Layout, contiguous
from gradpy.core.shapes import Shape
from gradpy.core.window import Window, window_places
from gradpy.primitives.batching import on_stacks
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.copy import dense
from gradpy.primitives.jvps import linear
from gradpy.primitives.memory import table
from gradpy.primitives.record import Rule

_FEW_PIXELS = 2**16


def max_pooled(op: str, images: Tensor, window: Window, shape: Shape, index_type: dtypes.dtype) -> Sequence[Tensor]:
    """The places may come as int64 although `index_type` is narrower."""
    refuse_complex(op, images._array.layout.dtype)
    return bind(MAX_POOL, op, backend_of(images), images, window, shape, index_type)


def _fits(backend: Backend, images: Tensor, window: Window, *rest: object) -> bool:
    loop = math.prod(window.extent(axis) + window.stride[axis] - 1 for axis in (0, 1))  # the gradient's, at most
    return bool(backend.fused and loop <= backend.fused.max_row)


def _shape(images: Tensor, window: Window, shape: Shape, index_type: dtypes.dtype) -> list[Layout]:
    return [contiguous(images.dtype, shape), contiguous(index_type, shape)]


def _forward(backend: Any, outs: list[Array], images: Tensor, window: Window, *rest: object) -> None:
    backend.fused.max_pool(_planes(dense(images)), window, *map(_planes, outs))


def _planes(array: Array) -> Array:
    shape = array.layout.shape
    return array.reshaped((math.prod(shape[:-2]), *shape[-2:]))


def _vjp(results: list[Tensor], images: Tensor, window: Window, *rest: object) -> list[Rule]:
    return [(images, _unpooled, results[1], window, images._array.layout.shape)]


def _composed(images: Tensor, window: Window, shape: Shape, index_type: dtypes.dtype) -> tuple[Tensor, Tensor]:
    source = images._array.layout.shape
    axes = [(source[axis - 2], shape[axis - 2], window, axis) for axis in (0, 1)]
    where = winners(images.detach(), window_places, *axes)
    result = picked(images, where)
    if any(gap > length for gap, length in zip(window.dilation, source[-2:])):
        down, across = (table(images, _misses, *axis) for axis in axes)
        lowest = -math.inf if images.dtype.is_floating_point else dtypes.iinfo(images.dtype).min
        result = result.masked_fill(down[:, None] | across, lowest)
    return result, where


def _misses(*axis: Any) -> np.ndarray:
    """Which windows step over the whole image, and see only padding."""
    return window_places(*axis).max(1) < 0


def picked(images: Tensor, where: Tensor) -> Tensor:
    return standalone(images.flatten(-2).gather(-1, where.flatten(-2)).view(where.shape))


def winners(images: Tensor, find: Callable[..., np.ndarray], *axes: tuple[Any, ...]) -> Tensor:
    """The place of each window's first maximum. `find(*axis)` lists the windows along an axis.

    In large images each column's winner is found first, as whole rows load quickly and leave far less to search.
    """
    down, across = (table(images, _on_image, find, *axis) for axis in axes)
    if images.numel() <= _FEW_PIXELS:  # half the launches
        places = (down[:, None, :, None] * images.shape[-1] + across[:, None, :]).flatten(-2)
        best = images.flatten(-2)[..., places].argmax(-1, keepdim=True)
        return standalone(places.expand(*best.shape[:-1], -1).gather(-1, best).squeeze(-1))
    values, taps = images[..., down, :].max(-2)
    rows = down.expand(*taps.shape[:-1], -1).gather(-1, taps)
    values, places = values[..., across], rows[..., across].long() * images.shape[-1] + across
    best = (values == values.amax(-1, keepdim=True)) | values.isnan()
    return places.where(best, math.prod(images.shape[-2:])).amin(-1)


def _on_image(find: Callable[..., np.ndarray], *axis: Any) -> np.ndarray:
    """Each window's places along an axis. The first real pixel stands in for those outside the image."""
    places = find(*axis)
    first = np.take_along_axis(places, (places >= 0).argmax(1, keepdims=True), 1).clip(0)
    return np.where(places >= 0, places, first)


def _batch(size: int, images: Tensor, window: Window, shape: Shape, index_type: dtypes.dtype) -> Sequence[Tensor]:
    return max_pooled("max_pool2d", images, window, (size, *shape), index_type)


MAX_POOL = Primitive(
    "max_pool",
    shape=_shape,
    forward=_forward,
    vjp=_vjp,
    jvp=lambda results, tangent_of, images, *rest: picked(tangent_of(images), results[1]),
    batch=on_stacks(_batch),
    fallback=_composed,
    fits=_fits,
    auxiliary=1,
)


def _unpooled(grad: Tensor, where: Tensor, window: Window, shape: Shape) -> Tensor:
    return bind(MAX_UNPOOL, "max_unpool2d", backend_of(grad), grad, where, window, shape)


def _unpool(backend: Any, out: Array, grad: Tensor, where: Tensor, window: Window, shape: Shape) -> None:
    backend.fused.max_unpool(_planes(dense(grad)), _planes(dense(where)), window, _planes(out))


MAX_UNPOOL = Primitive(
    "max_unpool",
    shape=lambda grad, where, window, shape: contiguous(grad.dtype, shape),
    forward=_unpool,
    vjp=lambda result, grad, where, *rest: [(grad, picked, where)],
    jvp=linear(_unpooled),
    batch=on_stacks(lambda size, grad, where, window, shape: _unpooled(grad, where, window, (size, *shape))),
)
