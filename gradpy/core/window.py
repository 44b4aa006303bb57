"""The geometry of a window that slides over images, shared by convolution and pooling."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

Pair = tuple[int, int]


class Window(NamedTuple):
    """Each field is (height, width)."""

    size: Pair
    stride: Pair
    padding: Pair
    dilation: Pair

    def extent(self, axis: int) -> int:
        """How many pixels one window stretches over."""
        return self.dilation[axis] * (self.size[axis] - 1) + 1

    def fits(self, axis: int, length: int, ceil_mode: bool = False) -> int:
        """How many windows fit along `length` pixels. With `ceil_mode`, the last may hang over the end."""
        stride, padding = self.stride[axis], self.padding[axis]
        room = length + 2 * padding - self.extent(axis)
        if not ceil_mode:
            return room // stride + 1
        count = -(-room // stride) + 1
        return count - ((count - 1) * stride >= length + padding)  # it must still start on the image


def spanned(window: Window, axis: int, count: int) -> int:
    """The fewest elements along which `count` windows fit."""
    return (count - 1) * window.stride[axis] + window.extent(axis) - 2 * window.padding[axis]


def window_places(length: int, count: int, window: Window, axis: int) -> np.ndarray:
    """For each of `count` windows, a row of its places among `length` elements. Those in the padding are -1."""
    starts = window.stride[axis] * np.arange(count) - window.padding[axis]
    places = starts[:, None] + window.dilation[axis] * np.arange(window.size[axis])
    return np.where((places >= 0) & (places < length), places, -1)


def adaptive_places(length: int, count: int) -> np.ndarray:
    """Like `window_places`, for windows that share out the elements. Shorter rows end in -1."""
    edges = length * np.arange(count + 1)[:, None]
    starts, ends = edges[:-1] // max(count, 1), -(-edges[1:] // max(count, 1))
    places = starts + np.arange((ends - starts).max(initial=1))
    return np.where(places < ends, places, -1)
