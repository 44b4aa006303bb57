"""What a training step costs the host, as a multiple of what it costs PyTorch: the floor under its time on any GPU.

gradpy plans as for hardware and dispatches no workgroups. The models are so narrow that PyTorch, on one core, also
spends its time on dispatch. A figure is the calling thread's processor time, with the upload and the read of the loss.
"""

import dataclasses
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

import gradpy
from gradpy.backends.gpu.runtime import binding
from gradpy.backends.gpu.runtime.stream import Stream
from gradpy.backends.registry import gpu_backend

TARGETS = {"eager": 1.5, "compiled step": 0.3}  # for the geometric mean
STEPS, ROUNDS = 25, 9


def layers_of(nn: Any, name: str) -> list[Any]:
    """Each takes (batch, 16, 4) and gives 64 numbers a sample."""

    class Outputs(nn.GRU):
        def forward(self, x: Any) -> Any:
            return super().forward(x)[0]

    match name:
        case "mlp":
            return [nn.Flatten(), nn.Linear(64, 16), nn.ReLU(), nn.Linear(16, 64), nn.ReLU()]
        case "convolutional":
            blocks = [(nn.Conv2d(4, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU()) for _ in range(10)]
            return [nn.Flatten(), nn.Unflatten(1, (4, 4, 4)), *(each for block in blocks for each in block)]
        case "transformer":
            return [nn.TransformerEncoderLayer(4, 1, 8, 0.0, batch_first=True) for _ in range(4)]
    return [Outputs(4, 4, num_layers=2, batch_first=True)]


def training_step(lib: Any, name: str, how: str) -> Callable[[], float]:
    model = lib.nn.Sequential(*layers_of(lib.nn, name), lib.nn.Flatten(), lib.nn.Linear(64, 10))
    optimizer = lib.optim.Adam(model.parameters(), foreach=True)
    forward = lib.compile(model) if how == "compiled model" else model
    batch = np.zeros((2, 16, 4), np.float32), np.zeros(2, np.int64)

    def step(x: Any, y: Any) -> Any:
        optimizer.zero_grad()
        (loss := lib.nn.functional.cross_entropy(forward(x), y)).backward()
        optimizer.step()
        return loss

    run = lib.compile(step) if how == "compiled step" else step
    return lambda: run(*map(lib.tensor, batch)).item()


def without_kernels() -> None:
    gpu, dispatches = gpu_backend(), binding._dispatches
    gpu.limits = dataclasses.replace(gpu.limits, software=False, subgroup=1, texture_bytes=0)
    Stream.__init__(gpu.stream, gpu.driver, gpu.limits)
    binding._dispatches = lambda *args: tuple((params, 0, work) for params, _, work in dispatches(*args))


def seconds(step: Callable[[], float]) -> float:
    start = time.thread_time()
    for _ in range(STEPS):
        step()
    return (time.thread_time() - start) / STEPS


def main() -> None:
    torch.set_num_threads(1)
    without_kernels()
    ways, rows = ("eager", "compiled model", "compiled step"), []
    print(f"{'':16}{'PyTorch, ms':>16}" + "".join(f"{each:>16}" for each in ways))
    for name in "mlp", "convolutional", "transformer", "recurrent":
        steps = [training_step(torch, name, "eager"), *(training_step(gradpy, name, how) for how in ways)]
        theirs, *ours = map(statistics.median, zip(*[list(map(seconds, steps)) for _ in range(ROUNDS)]))
        rows.append([each / theirs for each in ours])
        print(f"{name:16}{1000 * theirs:16.2f}" + "".join(f"{each:16.2f}" for each in rows[-1]), flush=True)
    means = dict(zip(ways, map(statistics.geometric_mean, zip(*rows))))
    print(f"{'geometric mean':32}" + "".join(f"{each:16.2f}" for each in means.values()))
    print(f"{'target':32}" + "".join(f"{TARGETS.get(each, ''):>16}" for each in ways))
    sys.exit(any(means[how] > most for how, most in TARGETS.items()))


if __name__ == "__main__":
    main()
