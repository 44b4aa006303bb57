"""Single ops, written once for any library with PyTorch's interface."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

Shape = tuple[int, ...]


class Kernel(NamedTuple):
    """`make(lib, *tensors)` does any set-up, and returns the work to time, which returns a tensor."""

    make: Callable[..., Callable[[], Any]]
    shapes: list[Shape]
    flops: float = 0
    nbytes: float = 0  # that must be read and written

    def inputs(self) -> list[np.ndarray]:
        rng = np.random.default_rng(2)
        return [rng.standard_normal(shape, np.float32) for shape in self.shapes]


def plain(function: Callable[..., Any]) -> Callable[..., Callable[[], Any]]:
    return lambda lib, *tensors: lambda: function(lib.nn.functional, *tensors)


def gradient(function: Callable[..., Any], of: int | None = None) -> Callable[..., Callable[[], Any]]:
    """Times one input's gradient alone, or by default the op and all its gradients. The last tensor is upstream."""

    def make(lib: Any, *tensors: Any) -> Callable[[], Any]:
        *inputs, upstream = tensors
        leaves = [each.requires_grad_() for each in (inputs if of is None else [inputs[of]])]
        if of is None:
            return lambda: lib.autograd.grad(function(lib.nn.functional, *inputs), leaves, upstream)[0]
        result = function(lib.nn.functional, *inputs)
        return lambda: lib.autograd.grad(result, leaves, upstream, retain_graph=True)[0]

    make.function, make.of = function, of  # for libraries with another autograd
    return make


def embedding(lib: Any, table: Any, upstream: Any) -> Callable[[], Any]:
    rows = lib.from_numpy(np.random.default_rng(3).integers(0, len(table), len(upstream))).to(table.device)
    return gradient(lambda F, table: F.embedding(rows, table), 0)(lib, table, upstream)


def table(hardware: bool) -> dict[str, Kernel]:
    """A hardware GPU gets larger problems, which can fill it."""
    grow = 16 if hardware else 1
    found = {}
    products = {
        "512³": (512, 512, 512),
        "500×513×511": (500, 513, 511),
        "thin 4096×1024×16": (4096, 1024, 16),
        "vector 1×2048×2048": (1, 2048, 2048),
        **({"4096³": (4096, 4096, 4096)} if hardware else {}),
    }
    for name, (m, k, n) in products.items():
        found[f"matmul {name}"] = Kernel(plain(lambda F, a, b: a @ b), [(m, k), (k, n)], 2 * m * k * n)
    found["matmul 512³, Aᵀ"] = Kernel(plain(lambda F, a, b: a.T @ b), [(512, 512)] * 2, 2 * 512**3)
    found["matmul 512³, Bᵀ"] = Kernel(plain(lambda F, a, b: a @ b.T), [(512, 512)] * 2, 2 * 512**3)
    found["matmul batched 64³"] = Kernel(plain(lambda F, a, b: a @ b), [(256 * grow, 64, 64)] * 2, 512 * grow * 64**3)

    def conv(F: Any, x: Any, w: Any) -> Any:
        return F.conv2d(x, w, padding=1)

    for images, ins, outs, side in (64 * grow, 16, 32, 14), (8 * grow, 64, 64, 32):
        shapes = [(images, ins, side, side), (outs, ins, 3, 3), (images, outs, side, side)]
        flops, name = 18 * ins * math.prod(shapes[2]), f"conv 3×3 {ins}→{outs}"
        found[f"{name} forward"] = Kernel(plain(conv), shapes[:2], flops)
        found[f"{name} input gradient"] = Kernel(gradient(conv, 0), shapes, flops)
        found[f"{name} weight gradient"] = Kernel(gradient(conv, 1), shapes, flops)

    matrix = (4096 * grow, 1024)
    size = 4 * math.prod(matrix)
    found["add"] = Kernel(plain(lambda F, a, b: a + b), [matrix] * 2, nbytes=3 * size)
    found["add a row"] = Kernel(plain(lambda F, a, b: a + b), [matrix, matrix[1:]], nbytes=2 * size)
    found["relu"] = Kernel(plain(lambda F, a: a.relu()), [matrix], nbytes=2 * size)
    found["exp"] = Kernel(plain(lambda F, a: a.exp()), [matrix], nbytes=2 * size)
    found["sum"] = Kernel(plain(lambda F, a: a.sum()), [matrix], nbytes=size)
    found["sum of rows"] = Kernel(plain(lambda F, a: a.sum(1)), [matrix], nbytes=size)
    found["sum of columns"] = Kernel(plain(lambda F, a: a.sum(0)), [matrix], nbytes=size)
    found["softmax"] = Kernel(plain(lambda F, a: a.softmax(1)), [matrix], nbytes=2 * size)

    def layer_norm(F: Any, x: Any, w: Any, b: Any) -> Any:
        return F.layer_norm(x, w.shape, w, b)

    def batch_norm(F: Any, x: Any, w: Any, b: Any) -> Any:
        return F.batch_norm(x, None, None, w, b, training=True)

    def attention(F: Any, q: Any, k: Any, v: Any) -> Any:
        return F.scaled_dot_product_attention(q, k, v, is_causal=True)

    rows, maps, heads = (4096 * grow, 256), (32 * grow, 64, 32, 32), (16 * grow, 4, 128, 32)
    found["layer norm and gradients"] = Kernel(gradient(layer_norm), [rows, (256,), (256,), rows])
    found["batch norm and gradients"] = Kernel(gradient(batch_norm), [maps, (64,), (64,), maps])
    found["attention and gradients"] = Kernel(gradient(attention), [heads] * 4)
    found["embedding gradient"] = Kernel(embedding, [(4096, 128), (8192 * grow, 128)])
    return found
