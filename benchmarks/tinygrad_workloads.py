"""The same workloads in tinygrad, on its WebGPU backend."""

import os
import platform
import sys
from importlib.resources import files

import numpy as np
import workloads
from workloads import Work

_suffix = {"win32": ".dll", "darwin": f"_{platform.machine()}.dylib"}.get(sys.platform, f"_{platform.machine()}.so")
os.environ.setdefault("WEBGPU_PATH", str(files("pydawn") / "lib" / f"libwebgpu_dawn{_suffix}"))
os.environ.setdefault("DEV", "WEBGPU")

from tinygrad import Context, Tensor, TinyJit, nn  # noqa: E402  (it reads the environment on import)


def training_step(model: str, jit: bool) -> Work:
    parameters = [Tensor(each).realize() for each in workloads.weights(model)]
    w1, b1, w2, b2, w3, b3 = parameters
    optimizer = nn.optim.Adam(parameters, lr=workloads.RATE)
    images, labels = workloads.batch()

    def update(x: Tensor, y: Tensor) -> Tensor:
        if model == "mlp":
            x = x.flatten(1).linear(w1.T, b1).sigmoid().linear(w2.T, b2).sigmoid()
        else:
            x = x.conv2d(w1, b1, padding=1).relu().max_pool2d().conv2d(w2, b2, padding=1).relu().max_pool2d()
        optimizer.zero_grad()
        loss = x.flatten(1).linear(w3.T, b3).log_softmax(1).nll_loss(y).backward()
        return loss.realize(*optimizer.schedule_step())

    run = TinyJit(update) if jit else update

    def step() -> float:
        with Context(TRAINING=1):
            return run(Tensor(images).realize(), Tensor(labels.astype(np.int32)).realize()).item()

    return step


def matmul() -> Work:
    a, b = (Tensor(each).realize() for each in workloads.matrices())
    return lambda: (a @ b).realize()[-1, -1].item()
