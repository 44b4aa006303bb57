"""The cases for each kernel family. A new family, or a new path through one, is a new row.

Sizes are odd where they can be, so that tiles have edges. After a sum, functions are smooth: at a kink,
a rounding error would change the gradient.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import gradpy
import gradpy.nn.functional as F
from gradpy import Tensor, nn
from gradpy.check.case import Case, integers, normal

attention = F.scaled_dot_product_attention


def in_place(x: Tensor, y: Tensor) -> Tensor:
    x = x.clone()
    x[1::2].mul_(y)
    x.T[3].add_(1)
    return x


def adam(*tensors: Tensor) -> list[nn.Parameter]:
    """Each parameter is followed by its gradient."""
    parameters = [nn.Parameter(each) for each in tensors[::2]]
    optimizer = gradpy.optim.AdamW(parameters, lr=0.1)
    for scale in (1, -3):
        for parameter, grad in zip(parameters, tensors[1::2]):
            parameter.grad = scale * grad
        nn.utils.clip_grad_value_(parameters, 2.0)
        optimizer.step()
    return parameters


def replayed(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """The first call is only recorded. It has other values, or the memory that it frees would hold the answer."""

    def call(first: Tensor, *others: Tensor) -> Tensor:
        compiled = gradpy.compile(function)
        compiled(-first, *others)
        return compiled(first, *others)

    return call


def cast(dtype: gradpy.dtype, function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *tensors: function(*(each.to(dtype) for each in tensors))


def moments(draw: Callable[[int], Tensor]) -> list[Tensor]:
    """Each device draws other numbers, so only their statistics can agree, and that a seed repeats them."""
    gradpy.manual_seed(1)
    x = draw(2**19 + 1)
    gradpy.manual_seed(1)
    terms = [x, x * x, x[1:] * x[:-1], x[4:] * x[:-4], x < 0.25]
    return [gradpy.stack([each.float().mean() for each in terms]), (draw(len(x)) == x).all()]


def on_pairs(function: Callable[..., Any]) -> Callable[..., list[Tensor]]:
    """Its arguments and its results are complex, and a case's are pairs of real numbers."""
    return lambda *pairs: [gradpy.view_as_real(each) for each in function(*map(gradpy.view_as_complex, pairs))]


def lstm(x: Tensor) -> list[Any]:
    with gradpy.device("cpu"):  # so that both runs draw the same weights
        layer = nn.LSTM(8, 12)
    return list(layer.to(x.device)(x))


KERNELS = [
    Case("pointwise, broadcast", lambda a, b, c: a * b + c.T, (37, 53), (53,), (53, 37)),
    Case("pointwise, wide loads", lambda a, b: gradpy.where(a > b, a * b, a), (100_003,), (100_003,)),
    Case("pointwise, functions", lambda x: (F.gelu(x), x.sigmoid(), x.sin(), x.abs().log()), (1001,)),
    Case("pointwise, in place", in_place, (10, 13), (13,)),
    Case("pointwise, int64", lambda a, b: (a * b - a, a // b, a & b), integers(-999, 999, 99), integers(1, 99, 99)),
    Case("pointwise, concatenation", lambda a, b: gradpy.cat([a, b.T], 1), (9, 5), (7, 9)),
    Case("concat", lambda *parts: gradpy.cat(parts, 1), (9, 5), (9, 1), (9, 7)),
    Case("pad", lambda x: (F.pad(x, (1, 2, 3, 0), value=7), F.pad(x, (2, 1, 0, 4), "reflect")), (2, 5, 6)),
    Case("optimizer", adam, *[normal(size) for size in (5, 5, 33, 33, 2048, 2048, 4096, 4096)]),
    Case("reduce, sums", lambda x: (x.sum(0), x.mean(1), x.var(1)), (67, 132)),
    Case("reduce, extremes", lambda x: (x.amax(0), x.min(1), x.argmax()), (67, 131)),
    Case("reduce, in passes", lambda x: ((x + 1).sum(), x.amax(), x.sum(0)), (40_001, 8)),
    Case("reduce, odd rows", lambda x: (x.sum(1), x.argmax(1)), (1500, 49)),
    Case("reduce, integers", lambda x: (x.sum(1), (x > 8).any(0), (x > -9).all(1)), integers(-9, 10, 33, 35)),
    Case("scan", lambda x: (x.cumsum(0), (x / 9 + 1).cumprod(1)), (19, 23)),
    Case("scan, in passes", lambda x: (x.cumsum(0), x.cumsum(1)), integers(-9, 99, 3, 20_001)),
    Case("sort", lambda x: x.sort(1), (5, 1001)),
    Case("sort, ties", lambda x: x.sort(descending=True, stable=True), integers(0, 50, 5003)),
    Case("sort, radix", lambda x: x.sort(stable=True), integers(-999, 999, 3, 11_003)),
    Case("select", lambda x: (x.topk(9), x.median(1)), (3, 9001)),
    Case("select, few", lambda x: x.topk(3), (1500, 11)),
    Case("histogram", lambda x: x.histc(50, 0, 50), integers(0, 50, 9001)),
    Case("gather and scatter, rows", F.embedding, integers(0, 50, 7, 41), (50, 24)),
    Case("gather and scatter, elements", lambda x, i: x.gather(1, i), (31, 17), integers(0, 17, 31, 29)),
    Case(
        "gather and scatter, collisions", lambda x, i, v: x.index_add(0, i, v), (7,), integers(0, 7, 70_001), (70_001,)
    ),
    Case(
        "gather and scatter, sorted", lambda x, i, v: x.index_add(0, i, v), (99_999,), integers(0, 999, 9001), (9001,)
    ),
    Case("gather and scatter, assignment", lambda x, i, v: x.index_put((i,), v), (9, 5), [7, 0, -1], (3, 5)),
    Case("random, uniform", partial(moments, gradpy.rand), tolerance=0.01),
    Case("random, normal", partial(moments, gradpy.randn), tolerance=0.03),
    Case("random, integers", partial(moments, lambda n: gradpy.randint(10, (n,)) / 10), tolerance=0.01),
    Case("softmax", lambda x: (x.softmax(1), x.log_softmax(0)), (13, 37)),
    Case("softmax, long rows", lambda x: x.log_softmax(1), (3, 5000)),
    Case("softmax, in pieces", lambda x: (x.softmax(1), x.log_softmax(0)), (2, 33_001)),
    Case("cross entropy", partial(F.cross_entropy, ignore_index=3), (67, 10), integers(0, 10, 67)),
    Case("max pool", lambda x: F.max_pool2d(x, 2), (3, 5, 12, 16)),
    Case("max pool, overlapping", lambda x: F.max_pool2d(x, 3, 2, 1), (3, 5, 13, 11)),
    Case("resample", lambda x: F.interpolate(x, (13, 6), mode="bilinear"), (2, 3, 7, 9)),
    Case("grid sample", partial(F.grid_sample, align_corners=False), (2, 3, 7, 9), (2, 5, 11, 2)),
    Case("normalize, in pieces", F.instance_norm, (1, 2, 33_001)),
    Case("normalize, layer", lambda x, w, b: F.layer_norm(x, (96,), w, b), (37, 96), (96,), (96,)),
    Case("normalize, batch", lambda x, w, b: F.batch_norm(x, None, None, w, b, True), (6, 5, 9, 7), (5,), (5,)),
    Case("matmul, small", gradpy.matmul, (17, 23), (23, 13)),
    Case("matmul, linear layer", F.linear, (64, 200), (72, 200), (72,)),
    Case("matmul, batched", gradpy.matmul, (3, 1, 33, 20), (4, 20, 18)),
    Case("matmul, vector", gradpy.matmul, (300,), (300, 256)),
    Case("matmul, split sum", gradpy.matmul, (9, 9001), (9001, 7)),
    Case("matmul, padded rows", gradpy.matmul, normal(257, 259), normal(259, 261)),
    Case("matmul, large tiles", gradpy.matmul, normal(2052, 24), normal(24, 2056)),
    Case("matmul, integers", gradpy.matmul, integers(-99, 99, 17, 23), integers(-99, 99, 23, 13)),
    Case("matmul, compiled epilogue", replayed(lambda a, b: F.gelu(a @ b) + 1), normal(40, 48), normal(48, 56)),
    Case("matmul, side by side", replayed(lambda a, b: gradpy.cat([a @ b, b @ a])), normal(40, 40), normal(40, 40)),
    Case("reduce, compiled", replayed(lambda a, b: (a - b).square().mean(1).sqrt()), normal(40, 48), normal(40, 48)),
    Case("conv", partial(F.conv2d, padding=1), (4, 8, 14, 14), (16, 8, 3, 3), (16,)),
    Case("conv, sliding", partial(F.conv2d, padding=1), normal(8, 16, 32, 16), normal(16, 16, 3, 3)),
    Case("conv, 1 x 1", F.conv2d, (2, 8, 6, 6), (12, 8, 1, 1)),
    Case("conv, strided", partial(F.conv2d, stride=2, padding=1), (2, 3, 12, 10), (5, 3, 3, 3)),
    Case("conv, depthwise and dilated", partial(F.conv2d, dilation=2, groups=6), (2, 6, 11, 9), (6, 1, 3, 2)),
    Case("conv, large tiles", partial(F.conv2d, padding=1), normal(8, 3, 64, 64), normal(128, 3, 3, 3)),
    Case("attention, causal", partial(attention, is_causal=True), *[(2, 3, 37, 16)] * 3),
    Case("attention, long cache", attention, (2, 1, 16), (2, 700, 16), (2, 700, 16)),
    Case("attention, wide and masked", attention, (2, 19, 64), (2, 45, 64), (2, 45, 64), normal(19, 45)),
    Case("lstm", lstm, (5, 3, 8)),
    Case("complex, pointwise", on_pairs(lambda a, b: (a * b + 2j, (a / b.exp()).sqrt())), (37, 5, 2), (5, 2)),
    Case("complex, sums", on_pairs(lambda a, b: (a @ b, a.sum(0), a.cumsum(1))), (17, 23, 2), (23, 13, 2)),
    Case("fft", on_pairs(lambda z: [gradpy.fft.fft2(z)]), (3, 7, 320, 2)),
    Case("fft, real and prime", lambda x: gradpy.fft.irfft(gradpy.fft.rfft(x, 101)), (5, 97)),
    Case("float16", cast(gradpy.float16, lambda a, b: (a @ b).softmax(1)), (17, 8), (8, 13), tolerance=1e-2),
    Case("bfloat16", cast(gradpy.bfloat16, lambda a, b: (a * b).sum(0)), (33, 35), (35,), tolerance=3e-2),
    Case("int8", cast(gradpy.int8, lambda x: (x * x, x.amax(1), x.T.contiguous())), integers(-128, 128, 9, 11)),
]
