"""Per-sample gradients of the example's CNN beside a plain step of it, and other uses of the transforms."""

from collections.abc import Callable
from typing import Any

import models
import numpy as np
from kernels import Kernel

PLAIN, PER_SAMPLE = "cnn, plain step", "cnn, per-sample gradients"


def seeded(lib: Any, model: Any, device: Any) -> Any:
    """The model with weights that are the same in every library."""
    rng = np.random.default_rng(4)
    for each in model.parameters():
        each.data = lib.from_numpy(rng.standard_normal(tuple(each.shape), np.float32) / 10)
    return model.to(device)


def of_cnn(function: Callable[..., Callable[[], Any]]) -> Callable[..., Callable[[], Any]]:
    def make(lib: Any, images: Any) -> Callable[[], Any]:
        labels = lib.arange(len(images), device=images.device) % 10
        return function(lib, seeded(lib, models.build(lib, "cnn"), images.device), images, labels)

    return make


def detached(model: Any) -> dict[str, Any]:
    return {name: each.detach() for name, each in model.named_parameters()}


def plain_step(lib: Any, model: Any, images: Any, labels: Any) -> Callable[[], Any]:
    """The rate is 0, so that each run gives the same result."""
    optimizer = lib.optim.SGD(model.parameters(), 0)

    def step() -> Any:
        optimizer.zero_grad()
        lib.nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()
        return model[0].weight.grad

    return step


def per_sample(lib: Any, model: Any, images: Any, labels: Any) -> Callable[[], Any]:
    def loss(parameters: Any, image: Any, label: Any) -> Any:
        return lib.nn.functional.cross_entropy(lib.func.functional_call(model, parameters, image[None]), label[None])

    gradients, parameters = lib.func.vmap(lib.func.grad(loss), (None, 0, 0)), detached(model)
    return lambda: gradients(parameters, images, labels)["0.weight"]


def hessian_product(lib: Any, model: Any, images: Any, labels: Any) -> Callable[[], Any]:
    def loss(parameters: Any) -> Any:
        return lib.nn.functional.cross_entropy(lib.func.functional_call(model, parameters, images), labels)

    parameters = detached(model)
    return lambda: lib.func.jvp(lib.func.grad(loss), (parameters,), (parameters,))[1]["0.weight"]


def hessians(lib: Any, points: Any) -> Callable[[], Any]:
    """At each point, as a physics-informed network needs them."""
    nn = lib.nn
    model = nn.Sequential(nn.Linear(3, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, 1))
    mapped = lib.func.vmap(lib.func.hessian(seeded(lib, model, points.device).requires_grad_(False)))
    return lambda: mapped(points)


def table(hardware: bool) -> dict[str, Kernel]:
    """A hardware GPU gets more points, which can fill it. The CNN keeps the example's batch."""
    images = [(models.BATCHES["cnn"], 1, 28, 28)]
    return {
        PLAIN: Kernel(of_cnn(plain_step), images),
        PER_SAMPLE: Kernel(of_cnn(per_sample), images),
        "cnn, Hessian-vector product": Kernel(of_cnn(hessian_product), images),
        "Hessians of an MLP": Kernel(hessians, [(1024 * (16 if hardware else 1), 3)]),
    }
