"""Grid sample: images and volumes read at any coordinates. Its gradients have kernels too."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import history, standalone, tracked
from gradpy.backends.array import Array
from gradpy.backends.base import Backend, Sampling
from gradpy.core import dtypes
from gradpy.core.layout import Layout, contiguous
from gradpy.engine.grad_mode import enable_grad, mode
from gradpy.engine.walk import walk
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.copy import dense
from gradpy.primitives.gather_scatter import Selection, scatter_into
from gradpy.primitives.memory import empty
from gradpy.primitives.pointwise import apply
from gradpy.primitives.record import Jointly

_CUBIC = -0.75  # the slope of the cubic kernel at a distance of one pixel
_CHANNELS = 32  # the most whose gradients one thread adds up

_TERMS = Formula("grid_sample_backward", lambda grad, weight: s.where(weight, grad * weight, 0), 2)


def sampled(x: Tensor, grid: Tensor, mode: str, padding: str, corners: bool) -> Tensor:
    sampling = Sampling(mode, padding, corners, tuple(x.shape[2:]))
    return bind(GRID_SAMPLE, "grid_sample", backend_of(x), x, grid, sampling)


def _fits(backend: Backend, x: Tensor, grid: Tensor, sampling: Sampling) -> bool:
    if not (backend.fused and x.dtype is grid.dtype is dtypes.float32 and x.numel() and grid.numel()):
        return False
    terms = contiguous(x.dtype, (sampling.taps if tracked(x) else 1, *_shape(x, grid, sampling).shape))
    return backend.fused.can_bind(x._array.layout, grid._array.layout, terms, terms)  # and as many places, at most


def _shape(x: Tensor, grid: Tensor, sampling: Sampling) -> Layout:
    return contiguous(x.dtype, (*x.shape[:2], *grid.shape[1:-1]))


def _forward(backend: Any, out: Array, x: Tensor, grid: Tensor, sampling: Sampling) -> None:
    backend.fused.grid_sample(sampling, dense(x), dense(grid), out)


def _composed(x: Tensor, grid: Tensor, sampling: Sampling) -> Tensor:
    coordinates = grid.flatten(1, -2).unsqueeze(1).unbind(-1)[::-1]
    (mode, padding, corners, sizes), pixels = sampling, x.flatten(2)
    axes = [_taps(each, size, mode, padding, corners) for each, size in zip(coordinates, sizes)]
    result = None
    for (place, weight), *others in itertools.product(*axes):
        for (index, share), size in zip(others, sizes[1:]):
            place, weight = place * size + index, weight * share
        values = pixels.gather(2, place.expand(-1, x.shape[1], -1))
        result = values * weight if result is None else result.addcmul(values, weight)
    assert result is not None
    return standalone(result.unflatten(2, grid.shape[1:-1]))


def _taps(x: Tensor, size: int, mode: str, padding: str, corners: bool) -> list[tuple[Tensor, Tensor]]:
    """The pixels along one axis that each point reads, with their weights."""
    x = x * ((size - corners) / 2) + (size - 1) / 2
    if mode != "bicubic":
        x = _brought_in(x, size, padding, corners)
    if mode == "nearest":
        taps = [(x.round(), x.new_ones(()))]
    else:
        low = x.detach().floor()
        t = x - low
        taps = [(low, 1 - t), (low + 1, t)]
        if mode == "bicubic":
            weights = _far(t + 1), _near(t), _near(1 - t), _far(2 - t)
            taps = [(_brought_in(low + i, size, padding, corners), w) for i, w in enumerate(weights, -1)]
    found = []
    for place, weight in taps:
        # The clamp keeps the read in range. A tap that it moved lay outside, and counts for nothing.
        index = place.detach().nan_to_num().clamp(0, size - 1)
        found.append((index.long(), weight * (index == place) + (place * 0 if mode == "nearest" else 0)))
    return found


def _brought_in(x: Tensor, size: int, padding: str, corners: bool) -> Tensor:
    if padding == "zeros":
        return x
    if padding == "reflection" and size > 1:
        edge, span = (0, size - 1) if corners else (-0.5, size)
        x = edge + span - ((x - edge) % (2 * span) - span).abs()
    return x.where((x > 0) & (x < size - 1), x.detach().clamp(0, size - 1))  # no gradient on the border itself


def _near(distance: Tensor) -> Tensor:
    return ((_CUBIC + 2) * distance - (_CUBIC + 3)) * distance.square() + 1


def _far(distance: Tensor) -> Tensor:
    return _CUBIC * (distance - 1) * (distance - 2).square()


def _vjp(result: Tensor, x: Tensor, grid: Tensor, sampling: Sampling) -> Jointly:
    return Jointly((x, grid), _gradients, (x, grid, sampling))


GRID_SAMPLE = Primitive("grid_sample", shape=_shape, forward=_forward, vjp=_vjp, fallback=_composed, fits=_fits)


def _gradients(
    grad: Tensor, wanted: Sequence[bool], x: Tensor, grid: Tensor, sampling: Sampling
) -> Sequence[Tensor | None]:
    if tracked(grad, x, grid) or not backend_of(grad).fused:  # a second derivative, or a batch of gradients
        return _composed_gradients(grad, x, grid, sampling)
    return (
        _image_gradient(grad, grid, sampling) if wanted[0] else None,
        _grid_gradient(grad, x, grid, sampling) if wanted[1] else None,
    )


def _composed_gradients(grad: Tensor, x: Tensor, grid: Tensor, sampling: Sampling) -> list[Tensor | None]:
    recording = mode.enabled
    with enable_grad():
        x, grid = x.clone(), grid.clone()  # the walk ends at these, even if the grid was computed from the images
        result = _composed(x, grid, sampling)
    root, edges = history(result), (history(x), history(grid))
    found = walk([(root, grad)], [each for each in edges if each], True, recording) if root else {}
    return [found.get(each) if each else None for each in edges]


def _image_gradient(grad: Tensor, grid: Tensor, sampling: Sampling) -> Tensor:
    """One scatter for all the taps. It adds in a fixed order, so the bits repeat."""
    backend: Any = backend_of(grad)
    batch, channels = grad.shape[:2]
    shape = batch, 1, sampling.taps, math.prod(grad.shape[2:])
    places, weights = (empty(backend, contiguous(dtype, shape)) for dtype in (dtypes.int32, dtypes.float32))
    backend.fused.grid_taps(sampling, dense(grid), places._array, weights._array)
    terms = apply(_TERMS, grad.reshape(batch, channels, 1, -1), weights).flatten(2)
    pixels = grad.new_zeros((batch, channels, math.prod(sampling.sizes)))
    selection = Selection("grid_sample", tuple(terms.shape), (0, 1, None), (2,))
    return scatter_into(pixels, selection, [places.flatten(2)], terms, accumulate=True).unflatten(2, sampling.sizes)


def _grid_gradient(grad: Tensor, x: Tensor, grid: Tensor, sampling: Sampling) -> Tensor:
    if sampling.mode == "nearest":
        return grid.new_zeros(grid.shape)
    backend: Any = backend_of(grad)
    shares = math.ceil(x.shape[1] / _CHANNELS)
    slopes = empty(backend, contiguous(grid.dtype, (len(grid), shares, *grid.shape[1:])))
    backend.fused.grid_sample_grad(sampling, dense(grad), dense(x), dense(grid), slopes._array)
    return slopes.sum(1) if shares > 1 else slopes.squeeze(1)
