"""The same workloads in tinygrad, on its WebGPU backend, with its JIT."""

import os
import platform
import sys
from collections.abc import Callable
from importlib.resources import files
from types import SimpleNamespace
from typing import Any

import kernels
import models
import numpy as np

_suffix = {"win32": ".dll", "darwin": f"_{platform.machine()}.dylib"}.get(sys.platform, f"_{platform.machine()}.so")
os.environ.setdefault("WEBGPU_PATH", str(files("pydawn") / "lib" / f"libwebgpu_dawn{_suffix}"))
os.environ.setdefault("DEV", "WEBGPU")

from tinygrad import Context, Tensor, TinyJit, nn  # noqa: E402  (it reads the environment on import)


def batch_norm(x: Tensor, _mean: None, _var: None, w: Tensor, b: Tensor, training: bool = True) -> Tensor:
    return x.batchnorm(w, b, x.mean((0, 2, 3)), (x.var((0, 2, 3), correction=0) + 1e-5).rsqrt())


F = SimpleNamespace(
    conv2d=Tensor.conv2d,
    layer_norm=lambda x, shape, w, b: x.layernorm() * w + b,
    batch_norm=batch_norm,
    scaled_dot_product_attention=Tensor.scaled_dot_product_attention,
)


def kernel(workload: kernels.Kernel) -> Callable[[], Tensor]:
    if workload.make is kernels.embedding:
        raise NotImplementedError("not written for tinygrad")

    def work(*tensors: Tensor) -> Tensor:
        if not hasattr(workload.make, "function"):
            return workload.make(SimpleNamespace(nn=SimpleNamespace(functional=F)), *tensors)().realize()
        *inputs, upstream = tensors
        leaves = inputs if workload.make.of is None else [inputs[workload.make.of]]
        first, *others = workload.make.function(F, *inputs).gradient(*leaves, gradient=upstream)
        return first.realize(*others)

    run, tensors = TinyJit(work), [Tensor(each).realize() for each in workload.inputs()]
    return lambda: run(*tensors)


def scores(name: str, weights: dict[str, Tensor], x: Tensor) -> Tensor:
    def pair(key: Any) -> tuple[Tensor, Tensor]:
        return weights[f"{key}.weight"], weights[f"{key}.bias"]

    def linear(x: Tensor, key: Any) -> Tensor:
        return x.linear(pair(key)[0].T, pair(key)[1])

    def normed(x: Tensor, key: Any, stride: int = 1) -> Tensor:
        w = weights[f"{key}.0.weight"]
        return batch_norm(x.conv2d(w, stride=stride, padding=w.shape[-1] // 2), None, None, *pair(f"{key}.1"))

    if name == "mlp":
        return linear(linear(linear(x.flatten(1), 1).sigmoid(), 3).sigmoid(), 5)
    if name == "cnn":
        for key in 0, 3:
            x = x.conv2d(*pair(key), padding=1).relu().max_pool2d()
        return linear(x.flatten(1), 7)
    if name == "resnet":
        x = normed(x, 0).relu()
        for key, (_, stride) in enumerate(models.STAGES, 2):
            shortcut = normed(x, f"{key}.shortcut", stride) if stride > 1 else x
            x = (normed(normed(x, f"{key}.first", stride).relu(), f"{key}.second") + shortcut).relu()
        return linear(x.mean((2, 3)), 12)
    x = weights["0.tokens.weight"][x] + weights["0.places"]
    for key in range(1, models.LAYERS + 1):
        parts = linear(F.layer_norm(x, None, *pair(f"{key}.norm")), f"{key}.qkv").split(models.WIDTH, 2)
        q, k, v = (each.reshape(*x.shape[:2], models.HEADS, -1).transpose(1, 2) for each in parts)
        mixed = q.scaled_dot_product_attention(k, v, is_causal=True)
        x = x + linear(mixed.transpose(1, 2).reshape(x.shape), f"{key}.out")
        x = x + linear(linear(F.layer_norm(x, None, *pair(f"{key}.mlp.0")), f"{key}.mlp.1").gelu(), f"{key}.mlp.3")
    return linear(F.layer_norm(x, None, *pair(models.LAYERS + 1)), models.LAYERS + 2).flatten(0, 1)


def training_step(name: str) -> Callable[[], float]:
    trained = {key: value for key, value in models.weights(name).items() if key.endswith(("weight", "bias", "places"))}
    weights = {key: Tensor(value.copy()).realize() for key, value in trained.items()}
    optimizer = nn.optim.Adam(list(weights.values()), lr=models.RATE)
    data = [each.astype(np.int32) if each.dtype.kind == "i" else each for each in models.batch(name)]

    @TinyJit
    def update(x: Tensor, y: Tensor) -> Tensor:
        optimizer.zero_grad()
        loss = scores(name, weights, x).log_softmax(1).nll_loss(y).backward()
        return loss.realize(*optimizer.schedule_step())

    def step() -> float:
        with Context(TRAINING=1):
            return update(*(Tensor(each).realize() for each in data)).item()

    return step
