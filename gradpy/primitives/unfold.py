"""Unfold: copies each window of images into a column. Its gradient, fold, only gathers."""

from __future__ import annotations

from functools import lru_cache

from gradpy._tensor import Tensor
from gradpy.core.layout import Layout
from gradpy.core.shapes import Shape
from gradpy.core.window import Window, window_places
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.jvps import linear
from gradpy.primitives.memory import CACHED_TABLES
from gradpy.primitives.pad import padded
from gradpy.primitives.record import Rule
from gradpy.primitives.resample import SparseRows, resample_last
from gradpy.primitives.view import view_by


def unfolded(images: Tensor, window: Window) -> Tensor:
    return bind(UNFOLD, "unfold", backend_of(images), images, window)


def window_counts(window: Window, sizes: Shape) -> Shape:
    return window.fits(0, sizes[0]), window.fits(1, sizes[1])


def _composed(images: Tensor, window: Window) -> Tensor:
    counts = window_counts(window, images.shape[-2:])

    def windows(layout: Layout) -> Layout:
        steps = [step * n for pair in (window.dilation, window.stride) for step, n in zip(layout.strides[-2:], pair)]
        return layout.replace(shape=(*layout.shape[:-2], *window.size, *counts), strides=(*layout.strides[:-2], *steps))

    if any(window.padding):
        images = padded(images, [(each, each) for each in window.padding])
    patches = view_by("unfold", images, windows)
    return images.new_empty(patches.shape).copy_(patches).flatten(-2).flatten(-4, -2)


def _vjp(result: Tensor, images: Tensor, window: Window) -> list[Rule]:
    return [(images, folded, window, images._array.layout.shape[-2:])]


def folded(columns: Tensor, window: Window, sizes: Shape) -> Tensor:
    patches = columns.unflatten(-1, window_counts(window, sizes)).unflatten(-3, (-1, *window.size))
    grid = patches.transpose(-3, -2).flatten(-2).flatten(-3, -2)  # each axis now runs over (tap, window)
    return resample_last(grid, _overlaps(window, 0, sizes[0]), _overlaps(window, 1, sizes[1]))


@lru_cache(maxsize=CACHED_TABLES)
def _overlaps(window: Window, axis: int, length: int) -> SparseRows:
    """For each pixel along an axis, the (tap, window) pairs that cover it."""
    places = window_places(length, window.fits(axis, length), window, axis)
    return SparseRows(length, places.T.reshape(-1, 1)).transposed


UNFOLD = Primitive("unfold", vjp=_vjp, jvp=linear(unfolded), fallback=_composed, always_vjp=True)
