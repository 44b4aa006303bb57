"""The models, written once for any library with PyTorch's interface, and their weights and batches."""

import contextlib
from typing import Any

import numpy as np

import gradpy

BATCHES = {"mlp": 64, "cnn": 64, "resnet": 32, "gpt": 16}
STAGES = [(64, 1), (64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), (512, 1)]  # channels and stride
LAYERS, WIDTH, HEADS, CONTEXT, ALPHABET = 4, 128, 4, 64, 65
RATE = 1e-3
PRECISIONS = ("bfloat16", "bfloat16 autocast", "float16 autocast")  # the last has a gradient scaler


def build(lib: Any, name: str) -> Any:
    """Each gives a row of scores for each label."""
    nn = lib.nn
    if name == "mlp":
        layers = [nn.Flatten(), nn.Linear(784, 128), nn.Sigmoid(), nn.Linear(128, 64), nn.Sigmoid(), nn.Linear(64, 10)]
    elif name == "cnn":
        layers = [nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)]
        layers += [nn.Conv2d(16, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(1568, 10)]
    else:
        layers = _resnet18(nn) if name == "resnet" else _gpt(lib, nn)
    return nn.Sequential(*layers)


def _resnet18(nn: Any) -> list[Any]:
    """With the 3 x 3 stem that is usual for 32 x 32 images."""

    def normed(ins: int, outs: int, size: int, stride: int) -> Any:
        return nn.Sequential(nn.Conv2d(ins, outs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outs))

    class Block(nn.Module):
        def __init__(self, ins: int, outs: int, stride: int) -> None:
            super().__init__()
            self.first, self.second = normed(ins, outs, 3, stride), normed(outs, outs, 3, 1)
            self.shortcut = normed(ins, outs, 1, stride) if stride > 1 else nn.Identity()

        def forward(self, x: Any) -> Any:
            return (self.second(self.first(x).relu()) + self.shortcut(x)).relu()

    blocks = [Block(ins, *stage) for (ins, _), stage in zip(STAGES[:1] + STAGES, STAGES)]
    return [normed(3, 64, 3, 1), nn.ReLU(), *blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 10)]


def _gpt(lib: Any, nn: Any) -> list[Any]:
    class Embed(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.tokens, self.places = nn.Embedding(ALPHABET, WIDTH), nn.Parameter(lib.zeros(CONTEXT, WIDTH))

        def forward(self, x: Any) -> Any:
            return self.tokens(x) + self.places

    class Block(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.norm, self.qkv, self.out = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
            wide = 4 * WIDTH
            self.mlp = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, wide), nn.GELU(), nn.Linear(wide, WIDTH))

        def forward(self, x: Any) -> Any:
            parts = self.qkv(self.norm(x)).split(WIDTH, 2)
            q, k, v = (each.view(len(x), CONTEXT, HEADS, -1).transpose(1, 2) for each in parts)
            mixed = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
            x = x + self.out(mixed.transpose(1, 2).reshape(x.shape))
            return x + self.mlp(x)

    blocks = [Block() for _ in range(LAYERS)]
    return [Embed(), *blocks, nn.LayerNorm(WIDTH), nn.Linear(WIDTH, ALPHABET), nn.Flatten(0, 1)]


def weights(name: str) -> dict[str, np.ndarray]:
    gradpy.manual_seed(0)
    with gradpy.device("cpu"):
        return {key: value.numpy() for key, value in build(gradpy, name).state_dict().items()}


def batch(name: str, scale: int = 1) -> tuple[np.ndarray, np.ndarray]:
    rng, size = np.random.default_rng(1), BATCHES[name] * scale
    if name == "gpt":
        return rng.integers(0, ALPHABET, (size, CONTEXT)), rng.integers(0, ALPHABET, size * CONTEXT)
    shape = (3, 32, 32) if name == "resnet" else (1, 28, 28)
    return rng.standard_normal((size, *shape), np.float32), rng.integers(0, 10, size)


def training_step(lib: Any, device: str, name: str, compiled: bool = False, scale: int = 1, precision: str = "") -> Any:
    """Uploads a batch, takes an Adam step and reads the loss. `precision` is one of `PRECISIONS`, or empty."""
    model = build(lib, name)
    model.load_state_dict({key: lib.from_numpy(value) for key, value in weights(name).items()})
    low, mixed = getattr(lib, precision.partition(" ")[0] or "float32"), precision.endswith("autocast")
    stored = lib.float32 if mixed else low
    scaler = lib.GradScaler(init_scale=1024.0, enabled=low is lib.float16)
    optimizer = lib.optim.Adam(model.to(device, stored).parameters(), lr=RATE)
    data = batch(name, scale)

    def step(inputs: Any, labels: Any) -> Any:
        optimizer.zero_grad()
        with lib.autocast("cuda", low) if mixed else contextlib.nullcontext():
            loss = lib.nn.functional.cross_entropy(model(inputs if name == "gpt" else inputs.to(stored)), labels)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        return loss

    run = lib.compile(step) if compiled else step
    return lambda: run(*(lib.from_numpy(each).to(device) for each in data)).item()
