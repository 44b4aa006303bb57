"""The work that is timed. A backward pass counts as twice its forward pass."""

from __future__ import annotations

from collections.abc import Callable

import gradpy
import gradpy.nn.functional as F
from gradpy import Tensor, nn
from gradpy.check import peak
from gradpy.check.workload import Timing, Workload


def matmul(n: int) -> Workload:
    a, b = gradpy.randn(n, n), gradpy.randn(n, n)
    return Workload(f"{n} x {n} x {n}", lambda: a @ b, flops=2 * n**3)


def conv(images: int) -> Workload:
    x, w = gradpy.randn(images, 64, 16, 16), gradpy.randn(64, 64, 3, 3)
    queue = _both_ways(lambda x, w: F.conv2d(x, w, padding=1), x, w)
    return Workload(f"{images} x 64 x 16 x 16, 64 filters of 3 x 3", queue, flops=6 * x.numel() * w[0].numel())


def attention(heads: int) -> Workload:
    q, k, v = (gradpy.randn(heads, 256, 64) for _ in range(3))
    queue = _both_ways(F.scaled_dot_product_attention, q, k, v)
    return Workload(f"{heads} x 256 x 64", queue, flops=12 * q.numel() * 256)


def training_step(batch: int) -> Workload:
    model = nn.Sequential(nn.Linear(512, 512), nn.ReLU(), nn.Linear(512, 512), nn.ReLU(), nn.Linear(512, 512))
    optimizer = gradpy.optim.Adam(model.parameters())
    x, y = gradpy.randn(batch, 512), gradpy.randint(512, (batch,))

    def step() -> None:
        optimizer.zero_grad()
        F.cross_entropy(model(x), y).backward()
        optimizer.step()

    products = 3 * 3 - 1  # the input needs no gradient
    return Workload(f"3 layers of 512, Adam, batch {batch}", step, flops=products * 2 * batch * 512**2)


def _both_ways(function: Callable[..., Tensor], *inputs: Tensor) -> Callable[[], object]:
    """The result has the shape of the first input."""
    upstream, leaves = gradpy.randn_like(inputs[0]), [each.requires_grad_() for each in inputs]
    return lambda: gradpy.autograd.grad(function(*leaves), leaves, upstream)


PEAK = Timing("peak multiply-adds", peak.fma, (32, 128, 512, 2048, 8192, 32768))

TIMINGS = [
    PEAK,
    Timing("peak copy", peak.copy, (512, 4096, 32768)),
    Timing("matmul", matmul, (256, 512, 1024, 2048, 4096)),
    Timing("conv, both ways", conv, (4, 16, 64, 256, 1024)),
    Timing("attention, both ways", attention, (2, 8, 32, 128, 512)),
    Timing("training step", training_step, (64, 256, 1024, 4096, 16384)),
]
