"""Convolution of signals and images, and its transpose."""

from __future__ import annotations

import operator
from functools import lru_cache
from typing import cast

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy._tensor.tensor import standalone
from gradpy.core import dtypes
from gradpy.core.shapes import Dims, Shape
from gradpy.core.window import Pair, Window, spanned
from gradpy.nn.functional.windows import CACHED_SHAPES, per_axis
from gradpy.primitives import placement
from gradpy.primitives.conv import Geometry, conv_input_grad, convolve
from gradpy.primitives.pad import padded
from gradpy.primitives.reshape import operand_view

__all__ = ["conv1d", "conv2d", "conv_tbc", "conv_transpose1d", "conv_transpose2d"]


@overridable
def conv1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Dims = 1,
    padding: Dims | str = 0,
    dilation: Dims = 1,
    groups: int = 1,
) -> Tensor:
    """Slide filters of shape (out, in / groups, width) along signals of shape ([batch,] in, width).

    `padding` may also be "valid" or "same".
    """
    return _convolve("conv1d", 1, input, weight, bias, stride, padding, dilation, groups)


@overridable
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
    return _convolve("conv2d", 2, input, weight, bias, stride, padding, dilation, groups)


@overridable
def conv_transpose1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Dims = 1,
    padding: Dims = 0,
    output_padding: Dims = 0,
    groups: int = 1,
    dilation: Dims = 1,
) -> Tensor:
    """Like `conv_transpose2d`, for signals, with filters of shape (in, out / groups, width)."""
    extra = per_axis("conv_transpose1d", 1, "output_padding", output_padding, 0)
    return _convolve("conv_transpose1d", 1, input, weight, bias, stride, padding, dilation, groups, extra)


@overridable
def conv_transpose2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Dims = 1,
    padding: Dims = 0,
    output_padding: Dims = 0,
    groups: int = 1,
    dilation: Dims = 1,
) -> Tensor:
    """Spread each pixel through filters of shape (in, out / groups, height, width): the transpose of `conv2d`.

    A strided `conv2d` maps several sizes to one. `output_padding` chooses among them.
    """
    extra = per_axis("conv_transpose2d", 2, "output_padding", output_padding, 0)
    return _convolve("conv_transpose2d", 2, input, weight, bias, stride, padding, dilation, groups, extra)


@overridable
def conv_tbc(input: Tensor, weight: Tensor, bias: Tensor, pad: int = 0) -> Tensor:
    """`conv1d` of a (time, batch, channels) input, with filters of shape (width, in, out)."""
    return conv1d(input.permute(1, 2, 0), weight.permute(2, 1, 0), bias, padding=pad).permute(2, 0, 1).contiguous()


def _convolve(
    name: str,
    rank: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Dims,
    padding: Dims | str,
    dilation: Dims,
    groups: int,
    extra: Pair | None = None,
) -> Tensor:
    """Any convolution, as one over a batch of images. `extra` is the output padding of a transposed one."""
    x, w = input._array.layout.shape, weight._array.layout.shape
    b = None if bias is None else bias._array.layout.shape
    steps, gaps = per_axis(name, rank, "stride", stride), per_axis(name, rank, "dilation", dilation)
    margin = (
        padding if isinstance(padding, str) and not extra else per_axis(name, rank, "padding", cast(Dims, padding), 0)
    )
    geometry, odd = _geometry(name, rank, x, w, b, steps, margin, gaps, operator.index(groups), extra)
    if input.dtype is dtypes.bool_:
        raise NotImplementedError(f"{name} is not implemented for bool")
    input, weight, bias = placement.together(name, input, weight, bias)
    batched = len(x) == rank + 2
    if rank == 1:
        input, weight = input.unsqueeze(-2), operand_view(weight, geometry.w)
    if not batched:
        input = input.unsqueeze(0)
    if odd != (0, 0):
        input = padded(input, [(0, each) for each in odd])
    result = (conv_input_grad if extra else convolve)(input, weight, geometry, bias)
    if rank == 1:
        result = standalone(result.squeeze(-2))
    return result if batched else standalone(result.squeeze(0))


@lru_cache(maxsize=CACHED_SHAPES)
def _geometry(
    name: str,
    rank: int,
    x: Shape,
    w: Shape,
    bias: Shape | None,
    stride: Pair,
    padding: Pair | str,
    dilation: Pair,
    groups: int,
    extra: Pair | None,
) -> tuple[Geometry, Pair]:
    """Check a call's shapes. Also returns the zeros to put after the input, where "same" pads by an odd amount."""

    def refuse(reason: str) -> RuntimeError:
        return RuntimeError(f"{name}: {reason}; got input of shape {list(x)} and weight of shape {list(w)}")

    def shown(pair: Pair) -> list[int]:
        return list(pair[-rank:])

    if len(x) - rank not in (1, 2) or len(w) != rank + 2:
        raise refuse(f"expected a {rank + 1}-D or {rank + 2}-D input and a {rank + 2}-D weight")
    if groups <= 0 or w[0] % groups or not w[0]:
        raise refuse(f"groups={groups} must be positive and divide the number of filters")
    ins, outs = (w[0], w[1] * groups) if extra else (w[1] * groups, w[0])
    if x[-rank - 1] != ins:
        raise refuse(f"with groups={groups}, expected input to have {ins} channels, not {x[-rank - 1]}")
    if bias not in (None, (outs,)):
        raise refuse(f"expected a bias of shape [{outs}], not {list(bias or ())}")

    batch = x[0] if len(x) == rank + 2 else 1
    sizes, size = ((each[-2] if rank == 2 else 1, each[-1]) for each in (x, w))
    if min(*size, *stride, *dilation) <= 0:
        raise refuse(f"kernel size, stride {shown(stride)} and dilation {shown(dilation)} must be positive")
    window, odd = _padded(name, Window(size, stride, (0, 0), dilation), padding)
    if min(window.padding) < 0:
        raise RuntimeError(f"{name}: negative padding is not supported, got {shown(window.padding)}")
    if 0 in sizes and batch:
        raise refuse("only the batch may be empty")

    given, filters = (batch, ins, sizes[0] + odd[0], sizes[1] + odd[1]), (*w[:2], *size)
    if not extra:
        counts = window.fits(0, given[2]), window.fits(1, given[3])
        if min(counts) <= 0:
            raise refuse(f"the kernel can't be larger than the input with padding {shown(window.padding)}")
        return Geometry(given, filters, (batch, outs, *counts), window, groups), odd
    if not all(0 <= each < max(step, gap) for each, step, gap in zip(extra, stride, dilation)):
        raise refuse(f"output_padding {shown(extra)} must not be negative, and be smaller than stride or dilation")
    made = [spanned(window, axis, sizes[axis]) + extra[axis] for axis in (0, 1)]
    if min(made) <= 0:
        raise refuse(f"padding {shown(window.padding)} leaves an output of size {made[-rank:]}, which is too small")
    return Geometry((batch, outs, *made), filters, given, window, groups), odd


def _padded(name: str, window: Window, padding: Pair | str) -> tuple[Window, Pair]:
    """The window with its padding, and what "same" needs beyond that."""
    if not isinstance(padding, str):
        return window._replace(padding=padding), (0, 0)
    if padding == "valid":
        return window, (0, 0)
    if padding != "same":
        raise RuntimeError(f"{name}: invalid padding string {padding!r}; expected 'valid' or 'same'")
    if window.stride != (1, 1):
        raise RuntimeError(f"{name}: padding='same' is not supported for strided convolutions")
    halves, odd = zip(*(divmod(window.extent(axis) - 1, 2) for axis in (0, 1)))
    return window._replace(padding=halves), odd
