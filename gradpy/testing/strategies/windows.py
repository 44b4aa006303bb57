"""Strategies for the geometry of convolution and pooling."""

from __future__ import annotations

from typing import Any, NamedTuple

from hypothesis import strategies as st

from gradpy.core.shapes import Shape


class ConvGeometry(NamedTuple):
    """The shapes and keyword arguments of a valid `conv2d(input, weight, **options)`."""

    input: Shape
    weight: Shape
    options: dict[str, Any]


class PoolGeometry(NamedTuple):
    """The shape and keyword arguments of a valid `max_pool2d(input, **options)`."""

    input: Shape
    options: dict[str, Any]


@st.composite
def _axes(draw: st.DrawFn, max_kernel: int, pooling: bool) -> tuple[int, ...]:
    """The image's length and the kernel size, stride, padding and dilation along one axis."""
    size, stride, dilation = draw(st.integers(1, max_kernel)), draw(st.integers(1, 3)), draw(st.integers(1, 2))
    padding = draw(st.integers(0, size // 2 if pooling else 2))
    # A pooling window must not step over the whole image, or it would hold only padding.
    shortest = max(dilation * (size - 1) + 1 - 2 * padding, dilation if pooling else 1)
    return shortest + draw(st.integers(0, 4)), size, stride, padding, dilation


@st.composite
def conv_geometries(draw: st.DrawFn, *, max_kernel: int = 3, max_channels: int = 3) -> ConvGeometry:
    """Draw a small convolution, with stride, padding, dilation and groups. `max_channels` is for each group."""
    image, kernel, stride, padding, dilation = zip(*(draw(_axes(max_kernel, pooling=False)) for _ in range(2)))
    batch, groups, ins, outs = (draw(st.integers(1, most)) for most in (3, 3, max_channels, max_channels))
    options = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    return ConvGeometry((batch, groups * ins, *image), (groups * outs, ins, *kernel), options)


@st.composite
def pool_geometries(draw: st.DrawFn, *, max_kernel: int = 3, max_channels: int = 3) -> PoolGeometry:
    """Draw a small pooling, with stride, padding, dilation and `ceil_mode`."""
    image, kernel, stride, padding, dilation = zip(*(draw(_axes(max_kernel, pooling=True)) for _ in range(2)))
    batch, channels = draw(st.integers(1, 3)), draw(st.integers(1, max_channels))
    options = {"kernel_size": kernel, "stride": stride, "padding": padding, "dilation": dilation}
    return PoolGeometry((batch, channels, *image), options | {"ceil_mode": draw(st.booleans())})
