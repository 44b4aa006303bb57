"""Convolution. Its three passes are each other's gradients, so it has derivatives of every order."""

from __future__ import annotations

import operator
from typing import NamedTuple

from gradpy.backends.base import ConvPass
from gradpy.core import dtypes, shapes
from gradpy.core.shapes import Dims, Shape
from gradpy.core.window import Window
from gradpy.ops import placement, rearrange
from gradpy.ops.aliasing import standalone
from gradpy.ops.base import Tensor, allocate, backend_of, op
from gradpy.ops.record import record

__all__ = ["conv2d"]


class Geometry(NamedTuple):
    """The shapes in `y = conv(x, w)`."""

    x: Shape
    w: Shape
    y: Shape
    window: Window
    groups: int


def _run(which: ConvPass, geometry: Geometry, bias: Tensor | None = None, **given: Tensor) -> Tensor:
    """Compute whichever of x, w and y is not given."""
    (missing,) = {"x", "w", "y"} - given.keys()
    some = next(iter(given.values()))
    result = allocate(backend_of(some), some.dtype, getattr(geometry, missing))
    arrays = {name: each.contiguous()._array for name, each in given.items()} | {missing: result._array}
    added = None if bias is None else bias.contiguous()._array
    backend_of(some).conv(which, arrays["x"], arrays["w"], arrays["y"], added, geometry.window, geometry.groups)
    return result


def forward(x: Tensor, w: Tensor, geometry: Geometry, bias: Tensor | None = None) -> Tensor:
    return record(
        "convolution",
        _run("forward", geometry, bias, x=x, w=w),
        (x, input_grad, w, geometry),
        (w, weight_grad, x, geometry),
        (bias, lambda g: g.sum((0, 2, 3))),
    )


def input_grad(y: Tensor, w: Tensor, geometry: Geometry) -> Tensor:
    result = _run("input_grad", geometry, y=y, w=w)
    return record(
        "convolution_input_grad", result, (y, forward, w, geometry), (w, lambda g, y: weight_grad(y, g, geometry), y)
    )


def weight_grad(y: Tensor, x: Tensor, geometry: Geometry) -> Tensor:
    return record(
        "convolution_weight_grad",
        _run("weight_grad", geometry, y=y, x=x),
        (y, lambda g, x: forward(x, g, geometry), x),
        (x, lambda g, y: input_grad(y, g, geometry), y),
    )


@op
def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Dims = 1,
    padding: Dims | str = 0,
    dilation: Dims = 1,
    groups: int = 1,
) -> Tensor:
    """Slide filters of shape (out, in / groups, height, width) over images of shape ([batch,] in, height, width).

    `padding` may also be "valid" or "same".
    """
    x, w, groups = input._array.layout.shape, weight._array.layout.shape, operator.index(groups)

    def refuse(reason: str) -> RuntimeError:
        return RuntimeError(f"conv2d: {reason}; got input of shape {list(x)} and weight of shape {list(w)}")

    if len(x) not in (3, 4) or len(w) != 4:
        raise refuse("expected a 3-D or 4-D input and a 4-D weight")
    if groups <= 0 or w[0] % groups or not w[0]:
        raise refuse(f"groups={groups} must be positive and divide the number of filters")
    if x[-3] != w[1] * groups:
        raise refuse(f"with groups={groups}, expected input to have {w[1] * groups} channels, not {x[-3]}")
    if bias is not None and bias.shape != w[:1]:
        raise refuse(f"expected a bias of shape [{w[0]}], not {list(bias.shape)}")
    if input.dtype is dtypes.bool_:
        raise NotImplementedError("conv2d is not implemented for bool")
    input, weight, bias = placement.together("conv2d", input, weight, bias)
    images = input if len(x) == 4 else input.unsqueeze(0)

    steps, gaps = shapes.pair(stride, "conv2d", "stride"), shapes.pair(dilation, "conv2d", "dilation")
    window = Window((w[2], w[3]), steps, (0, 0), gaps)
    if min(*window.size, *steps, *gaps) <= 0:
        raise refuse(f"kernel size, stride {list(steps)} and dilation {list(gaps)} must be positive")
    if padding == "same":
        if steps != (1, 1):
            raise RuntimeError("conv2d: padding='same' is not supported for strided convolutions")
        needed = [window.extent(axis) - 1 for axis in (0, 1)]
        if any(each % 2 for each in needed):  # the odd pixel goes after the image
            images = rearrange.pad(images, [(0, each % 2) for each in needed])
        padding = [each // 2 for each in needed]
    elif isinstance(padding, str):
        if padding != "valid":
            raise RuntimeError(f"conv2d: invalid padding string {padding!r}; expected 'valid' or 'same'")
        padding = 0
    window = window._replace(padding=shapes.pair(padding, "conv2d", "padding"))
    if min(window.padding) < 0:
        raise RuntimeError(f"conv2d: negative padding is not supported, got {list(window.padding)}")

    padded = images._array.layout.shape
    y = (padded[0], w[0], window.fits(0, padded[2]), window.fits(1, padded[3]))
    if min(y[2:]) <= 0 or (0 in x[-2:] and y[0]):
        raise refuse(f"the kernel can't be larger than the input with padding {list(window.padding)}")
    result = forward(images, weight, Geometry(padded, w, y, window, groups), bias)
    return result if len(x) == 4 else standalone(result.squeeze(0))
