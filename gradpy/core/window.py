"""The geometry of a window that slides over images, shared by convolution and pooling."""

from __future__ import annotations

from typing import NamedTuple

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
