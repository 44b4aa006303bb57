"""The cases for mistakes that drivers and shader compilers are known to make."""

from __future__ import annotations

from functools import partial
from math import inf, nan

import gradpy
from gradpy import Tensor
from gradpy.backends.registry import gpu_backend
from gradpy.check.case import Case, UnsuitableError, integers, normal

exact = partial(Case, tolerance=0.0)
precise = partial(Case, tolerance=1e-5, relative=True)

_SPECIAL = [nan, inf, -inf, 0.0, -1.0, 2.0]
# Halfway between two float16 or two bfloat16 values, just past that, subnormal in float16, and too large for it.
_TIES = [1 + 2**-11, 1 + 3 * 2**-11, 1 + 2**-8, 1 + 3 * 2**-8, 1 + 2**-11 + 2**-23, 2**-25, 3 * 2**-25, 65519, 65520]
_MOST_BYTES = 2**28  # that a check should take from a GPU which also drives the screen


def counting(stop: int) -> Tensor:
    return gradpy.arange(1, stop + 1, dtype=gradpy.float32)


def long_loops(ones: Tensor) -> list[Tensor]:
    return [ones.sum(), ones.cumsum(0), ones[None] @ ones[:, None]]


def interleaved(dtype: gradpy.dtype, values: Tensor) -> Tensor:
    """Neighbours that share a word are written by different threads."""
    target = gradpy.zeros(len(values), 3, dtype=dtype)
    target[:, 0] = values[:, 0]
    target[:, 1:] = values
    target[gradpy.arange(0, len(values), 2), 1] = 1
    return target


def recycled_uploads() -> list[Tensor]:
    """Each upload gets the buffer of the one before, which a queued kernel has yet to read."""
    return [gradpy.tensor([float(turn)] * 1000) + 1 for turn in range(20)]


def bad_index(x: Tensor, index: Tensor) -> list[Tensor]:
    try:
        x[index].tolist()
    except IndexError:
        return [gradpy.tensor(True), x + 1]  # and the device is still usable
    return [gradpy.tensor(False), x + 1]


def past_one_binding(row: Tensor) -> list[Tensor]:
    limits = gpu_backend().limits
    rows = limits.binding_bytes // row.nbytes + 8
    if limits.binding_bytes > _MOST_BYTES or rows * row.nbytes > limits.buffer_bytes:
        raise UnsuitableError(f"one binding holds {limits.binding_bytes >> 20:,} MiB")
    large = counting(rows)[:, None] + row
    return [large.amax(1), large[gradpy.tensor([0, rows - 9, rows - 8, rows - 1])]]


TRAPS = [
    exact("loops past 65,535 turns", lambda: long_loops(gradpy.ones(200_000))),
    exact("NaN and infinity, tests", lambda x: (x != x, x.isnan(), x.isinf(), x > 0), _SPECIAL),
    exact("NaN and infinity, arithmetic", lambda x: (x * 0, x - x, 1 / x, x.relu(), x.clamp(-1, 1)), _SPECIAL),
    exact("NaN and infinity, order", lambda x: (x.amax(), x.argmax(), x.sum(), x.sort()), _SPECIAL[::-1]),
    precise("NaN and infinity, functions", lambda x: (x.exp(), x.log(), x.sqrt(), x[2:].softmax(0)), _SPECIAL),
    precise("pow of a negative", gradpy.pow, [-2.0, -2.0, -2.0, -0.5, 0.0], [2.0, 3.0, 0.5, -3.0, 0.0]),
    precise("tanh, tiny and huge", gradpy.tanh, [1e-20, 1e-6, -1e-3, 0.5, 45.0, -100.0, 1e30]),
    precise("exp near overflow", lambda x: (x.exp(), x.sigmoid()), [88.0, 88.7, 88.8, 1e4, -80.0, -1e4]),
    precise("sin of a large number", lambda x: (x.sin(), x.cos()), [1e-6, 4.0, 100.0, -1000.0, 12345.0]),
    exact("signed remainder", lambda a, b: (a % b, a.fmod(b), a // b, a.int() % b.int()), [7, -7] * 2, [3, 3, -3, -3]),
    exact("exact quotients", lambda: (counting(1000) / counting(1000), (gradpy.arange(1681) / 41)[::41])),
    exact("exact square roots", lambda: counting(4096).square().sqrt()),
    exact("racing byte writes", partial(interleaved, gradpy.uint8), integers(0, 256, 20_001, 2)),
    exact("racing 16-bit writes", partial(interleaved, gradpy.float16), integers(0, 2048, 20_001, 2)),
    exact("16-bit rounding", lambda x: (x.half(), x.bfloat16(), x.half().float()), [*_TIES, *_SPECIAL]),
    exact("int64 past 32 bits", lambda x: (x * x * x, (x * x).sum(), x * x // 7, x * x > 0), [3, -70_000, 2**20 + 1]),
    exact("int64 from the host", lambda x: (x + 1, x.amax(), x.float()), [2**40, -(2**33), 2**32 - 1]),
    exact("upload into a recycled buffer", recycled_uploads),
    exact("bad index", bad_index, normal(5), [1, 5]),
    exact("past 65,535 workgroups", lambda x, i: x[i[:, None], i], normal(64, 64), integers(0, 64, 4101)),
    exact("past one binding", past_one_binding, normal(4096)),
]
