"""Ops that are translated whole, because ONNX has them, or because the primitives that serve them depend on sizes.

Each has the signature of its op. Where one gives up, the op's primitives stand.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from gradpy._tensor import Tensor
from gradpy.core import dtypes, shapes
from gradpy.core.layout import Layout
from gradpy.nn import functional as F
from gradpy.nn.functional.windows import per_dimension
from gradpy.onnx.graph import END, Graph, UntranslatableError, Value, widened
from gradpy.onnx.translations.products import operands
from gradpy.onnx.translations.reductions import top
from gradpy.ops.exports import flip, roll, topk


def _only_if(condition: object) -> None:
    if not condition:
        raise UntranslatableError("is left to its primitives")


def _images(g: Graph, out: Layout, input: Value, rank: int) -> Value:
    _only_if(input.rank == rank + 2 and input.dtype.is_floating_point)
    return operands(g, out, input)[0]


def _conv(
    g: Graph,
    out: Layout,
    input: Value,
    weight: Value,
    bias: Value | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Value:
    size, rank = weight.shape[2:], weight.rank - 2
    steps, gaps, margin = per_dimension("conv", rank, stride, dilation, 0 if isinstance(padding, str) else padding)
    reaches = [gap * (taps - 1) for gap, taps in zip(gaps, size)]
    pads = [(reach + side) // 2 for side in (0, 1) for reach in reaches] if padding == "same" else margin * 2
    inputs = _images(g, out, input, rank), *operands(g, out, weight, bias)
    return g.op("Conv", *inputs, kernel_shape=size, strides=steps, pads=pads, dilations=gaps, group=int(groups))


def _conv_transpose(
    g: Graph,
    out: Layout,
    input: Value,
    weight: Value,
    bias: Value | None = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: int = 1,
    dilation: Any = 1,
) -> Value:
    steps, margin, extra, gaps = per_dimension("conv", weight.rank - 2, stride, padding, output_padding, dilation)
    inputs = _images(g, out, input, weight.rank - 2), *operands(g, out, weight, bias)
    how: dict[str, Any] = {"strides": steps, "pads": margin * 2, "dilations": gaps, "group": int(groups)}
    return g.op("ConvTranspose", *inputs, kernel_shape=weight.shape[2:], output_padding=extra, **how)


def _batch_norm(
    g: Graph,
    out: Layout,
    input: Value,
    running_mean: Value,
    running_var: Value,
    weight: Value | None = None,
    bias: Value | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Value:
    _only_if(not training and input.rank > 1)
    factors = [each or g.filled(input.shape[1:2], value, input.dtype) for each, value in ((weight, 1), (bias, 0))]
    inputs = [input, *factors, running_mean, running_var]
    _only_if(all(each.rank == 1 for each in inputs[1:]))
    dtype = input.dtype if all(each.dtype is dtypes.float16 for each in inputs) else widened(input.dtype)
    return g.op("BatchNormalization", *[g.cast(each, dtype) for each in inputs], epsilon=float(eps))


# Pooling.


def _window(rank: int, kernel_size: Any, stride: Any, padding: Any, ceil_mode: bool) -> dict[str, Any]:
    size, steps, margin = per_dimension("pool", rank, kernel_size, stride or kernel_size, padding)
    return {"kernel_shape": size, "strides": steps, "pads": margin * 2, "ceil_mode": int(ceil_mode)}


def _max_pool(
    rank: int,
    g: Graph,
    out: Layout,
    input: Value,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Value | list[Value]:
    x, window = _images(g, out, input, rank), _window(rank, kernel_size, stride, padding, ceil_mode)
    (window["dilations"],) = per_dimension("pool", rank, dilation)
    if not return_indices:
        return g.op("MaxPool", x, **window)
    values, places = g.several("MaxPool", [x.dtype, dtypes.int64], x, **window)  # these count over all the planes
    return [values, g.op("Mod", places, g.constant(math.prod(input.shape[2:])))]


def _avg_pool(
    rank: int,
    g: Graph,
    out: Layout,
    input: Value,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Value:
    _only_if(divisor_override is None)
    x, window = _images(g, out, input, rank), _window(rank, kernel_size, stride, padding, ceil_mode)
    if not (any(window["pads"]) and count_include_pad):
        return g.op("AveragePool", x, **window)
    if ceil_mode:  # runtimes disagree on whether what hangs over the padding counts
        g.require(19)
    return g.op("AveragePool", x, count_include_pad=1, **window)


def _is_global(output_size: Any) -> bool:
    return all(each == 1 for each in (output_size if isinstance(output_size, Sequence) else [output_size]))


def _adaptive_max_pool(
    rank: int, g: Graph, out: Layout, input: Value, output_size: Any, return_indices: bool = False
) -> Value:
    _only_if(_is_global(output_size) and not return_indices)
    return g.op("GlobalMaxPool", _images(g, out, input, rank))


def _adaptive_avg_pool(rank: int, g: Graph, out: Layout, input: Value, output_size: Any) -> Value:
    """Each axis is multiplied by a matrix of the windows, which suits any size."""
    if _is_global(output_size) and input.rank == rank + 2:
        return g.op("GlobalAveragePool", _images(g, out, input, rank))
    x = g.cast(input, widened(input.dtype))
    turn = [*range(x.rank - rank), *range(x.rank - rank + 1, x.rank), x.rank - rank]
    for length, count in zip(input.shape[-rank:], out.shape[-rank:]):
        # Element `i` is in window `j` if `j * length < (i + 1) * count` and `i * count < (j + 1) * length`.
        gaps = g.addresses((length, count), (count, -length))
        above, below = (
            g.op("Less", *pair, dtype=dtypes.bool_) for pair in ((g.constant(-count), gaps), (gaps, g.constant(length)))
        )
        inside = g.cast(g.op("And", above, below), x.dtype)
        x = g.op("Div", g.op("MatMul", g.transpose(x, turn), inside), g.along("ReduceSum", inside, [0]))
    return x


# Resizing.


def _interpolate(
    g: Graph,
    out: Layout,
    input: Value,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Value:
    rank, lengths, counts = input.rank - 2, input.shape[2:], out.shape[2:]
    if mode == "area":
        return _adaptive_avg_pool(rank, g, out, input, counts)
    factors = scale_factor if isinstance(scale_factor, Sequence) else [scale_factor] * rank
    _only_if(not any(isinstance(each, Value) for each in factors))
    by_scale = scale_factor is not None and not recompute_scale_factor and not align_corners
    scales = [float(each) for each in factors] if by_scale else []
    how: dict[str, Any] = {"coordinate_transformation_mode": "align_corners" if align_corners else "half_pixel"}
    if mode.startswith("nearest"):
        if not (scales and all(each.is_integer() for each in scales)):
            return _nearest(g, input, counts, scales, mode == "nearest-exact")
        how = {"mode": "nearest", "coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    else:
        _only_if(input.dtype.is_floating_point and not antialias)
        how["mode"] = "cubic" if mode == "bicubic" else "linear"
    x, nothing = g.cast(input, widened(input.dtype)), g.constant([], dtypes.float32) if g.opset < 13 else None
    if not scales:
        return g.op("Resize", x, nothing, nothing, g.constant(out.shape), **how)
    for length, count, scale in zip(lengths, counts, scales):  # ONNX rounds in float32, and resizes every axis
        _only_if(int(np.float32(length) * np.float32(scale)) == count and (scale == 1 or count != length))
    return g.op("Resize", x, nothing, g.constant([1, 1, *scales], dtypes.float32), **how)


def _nearest(g: Graph, x: Value, counts: Sequence[int], scales: Sequence[float], exact: bool) -> Value:
    """`Resize` rounds otherwise, and would now and then take the neighbouring pixel."""
    real = dtypes.float32
    for axis, (length, count) in enumerate(zip(x.shape[2:], counts)):
        ratio = g.op("Div", g.cast(g.constant(length), real), g.cast(g.constant(count), real))
        centres = g.op("Add", g.cast(g.range(count), real), g.constant(0.5 * exact, real))
        places = g.op("Mul", centres, g.constant(1 / scales[axis], real) if scales else ratio)
        last = g.cast(g.constant(length - 1), real)
        x = g.op("Gather", x, g.cast(g.op("Min", places, last), dtypes.int64), axis=2 + axis)
    return x


def _topk(
    g: Graph, out: Layout, input: Value, k: Any, dim: int = -1, largest: bool = True, sorted: bool = True
) -> list[Value]:
    _only_if(input.rank)
    return top(g, input, out.shape[dim], dim, largest)


def _flip(g: Graph, out: Layout, input: Value, *args: Any, dims: Any = None) -> Value:
    _only_if(input.rank)
    for dim in shapes.integers(args if dims is None else (dims,)):
        input = g.slice(input, dim, -1, -END, -1)
    return input


def _roll(g: Graph, out: Layout, input: Value, shifts: Any, dims: Any = None) -> Value:
    _only_if(dims is not None and input.rank and out.numel)
    x = input
    for shift, dim in zip(shapes.integers((shifts,)), shapes.integers((dims,))):
        size = input.shape[dim]
        x = g.op("Gather", x, g.op("Mod", g.op("Sub", g.range(size), g.constant(shift)), g.constant(size)), axis=dim)
    return x


# The ops that these are composed of must be seen, as some are above.
COMPOSED = (F.lp_pool1d, F.lp_pool2d, F.lp_pool3d, F.upsample, F.upsample_bilinear, F.upsample_nearest)

LAYERS: dict[Callable[..., Any], Callable[..., Any]] = {
    F.batch_norm: _batch_norm,
    F.interpolate: _interpolate,
    flip: _flip,
    Tensor.flip: _flip,
    roll: _roll,
    Tensor.roll: _roll,
    topk: _topk,
    Tensor.topk: _topk,
}
for _rank in 1, 2, 3:
    LAYERS |= {
        getattr(F, f"conv{_rank}d"): _conv,
        getattr(F, f"conv_transpose{_rank}d"): _conv_transpose,
        getattr(F, f"max_pool{_rank}d"): partial(_max_pool, _rank),
        getattr(F, f"avg_pool{_rank}d"): partial(_avg_pool, _rank),
        getattr(F, f"adaptive_max_pool{_rank}d"): partial(_adaptive_max_pool, _rank),
        getattr(F, f"adaptive_avg_pool{_rank}d"): partial(_adaptive_avg_pool, _rank),
    }
