"""The workloads, written once for any library with PyTorch's interface."""

from collections.abc import Callable
from typing import Any

import numpy as np

Work = Callable[[], Any]  # does the work, waits for it, and returns a value to check

BATCH, RATE, SIZE = 64, 3e-3, 512
WEIGHTS = {
    "mlp": [(128, 784), (128,), (64, 128), (64,), (10, 64), (10,)],
    "cnn": [(16, 1, 3, 3), (16,), (32, 16, 3, 3), (32,), (10, 1568), (10,)],
}


def weights(model: str) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    return [rng.uniform(-0.05, 0.05, shape).astype(np.float32) for shape in WEIGHTS[model]]


def batch() -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(1)
    return rng.standard_normal((BATCH, 1, 28, 28), np.float32), rng.integers(0, 10, BATCH)


def matrices() -> np.ndarray:
    return np.random.default_rng(2).random((2, SIZE, SIZE), np.float32)


def training_step(lib: Any, device: str, model: str, compiled: bool = False) -> Work:
    """Upload a batch, take an Adam step and read the loss, with the models of the MNIST example."""
    nn = lib.nn
    if model == "mlp":
        layers = [nn.Flatten(), nn.Linear(784, 128), nn.Sigmoid(), nn.Linear(128, 64), nn.Sigmoid(), nn.Linear(64, 10)]
    else:
        layers = [nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)]
        layers += [nn.Conv2d(16, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(1568, 10)]
    net = nn.Sequential(*layers, nn.LogSoftmax(1)).to(device)
    net.load_state_dict(dict(zip(net.state_dict(), map(lib.from_numpy, weights(model)))))
    optimizer = lib.optim.Adam(net.parameters(), lr=RATE)
    data = batch()

    def step(images: Any, labels: Any) -> Any:
        optimizer.zero_grad()
        loss = nn.functional.nll_loss(net(images), labels)
        loss.backward()
        optimizer.step()
        return loss

    run = lib.compile(step) if compiled else step
    return lambda: run(*(lib.from_numpy(each).to(device) for each in data)).item()


def matmul(lib: Any, device: str) -> Work:
    a, b = (lib.from_numpy(each).to(device) for each in matrices())
    return lambda: (a @ b)[-1, -1].item()
