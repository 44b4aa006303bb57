"""Resampling, norms and joins at the sizes of real models, where a poor algorithm would show."""

from collections.abc import Callable
from typing import Any

from kernels import Kernel, Shape, gradient, plain


def warp(F: Any, images: Any, noise: Any) -> Any:
    """A spatial transformer's grid: a rotation and a zoom, with a little flow."""
    theta = images.new_tensor([[[0.9, 0.2, 0.0], [-0.2, 0.9, 0.1]]]).expand(len(images), 2, 3)
    return F.affine_grid(theta, list(images.shape), align_corners=False) + noise / 100


def grid_sample(backward: bool) -> Callable[..., Callable[[], Any]]:
    def make(lib: Any, images: Any, noise: Any, *upstream: Any) -> Callable[[], Any]:
        timed = (gradient if backward else plain)(lambda F, x, grid: F.grid_sample(x, grid, align_corners=False))
        return timed(lib, images, warp(lib.nn.functional, images, noise), *upstream)

    return make


def join(name: str, dim: int) -> Callable[..., Callable[[], Any]]:
    return lambda lib, *tensors: lambda: getattr(lib, name)(tensors, dim)


def table(hardware: bool) -> dict[str, Kernel]:
    """A hardware GPU gets larger batches, which can fill it."""
    n = 16 if hardware else 1
    found = {}

    def add(name: str, function: Callable[..., Any], inputs: list[Shape], result: Shape | None = None) -> None:
        found[name] = Kernel(plain(function), inputs)
        found[f"{name} and gradients"] = Kernel(gradient(function), [*inputs, result or inputs[0]])

    small, large = (4 * n, 64, 64, 64), (4 * n, 64, 128, 128)
    for mode in "nearest", "bilinear", "bicubic":
        add(f"upsample {mode}", lambda F, x, mode=mode: F.interpolate(x, scale_factor=2, mode=mode), [small], large)
    photos, crops = (4 * n, 3, 375, 500), (4 * n, 3, 224, 224)
    add("resize, antialiased", lambda F, x: F.interpolate(x, 224, mode="bilinear", antialias=True), [photos], crops)
    add("average pool 2×2", lambda F, x: F.avg_pool2d(x, 2), [large], small)
    add("average pool 3×3", lambda F, x: F.avg_pool2d(x, 3, 1, 1), [(8 * n, 192, 35, 35)])
    add("adaptive average pool", lambda F, x: F.adaptive_avg_pool2d(x, 6), [small], (*small[:2], 6, 6))
    add("global average pool", lambda F, x: F.adaptive_avg_pool2d(x, 1), [(32 * n, 512, 7, 7)], (32 * n, 512, 1, 1))
    add("max pool 3×3", lambda F, x: F.max_pool2d(x, 3, 2, 1), [large], small)
    add("adaptive max pool", lambda F, x: F.adaptive_max_pool2d(x, 6), [small], (*small[:2], 6, 6))
    for mode in "constant", "reflect":
        add(f"pad, {mode}", lambda F, x, mode=mode: F.pad(x, (1, 1, 1, 1), mode), [small], (*small[:2], 66, 66))

    for images in (16 * n, 3, 128, 128), (4 * n, 32, 64, 64):
        shapes, name = [images, (images[0], *images[2:], 2)], f"grid_sample, {images[1]} channels"
        found[name] = Kernel(grid_sample(False), shapes)
        found[f"{name}, and gradients"] = Kernel(grid_sample(True), [*shapes, images])

    def batch_norm(F: Any, x: Any, w: Any, b: Any) -> Any:
        return F.batch_norm(x, None, None, w, b, training=True)

    add("group norm", lambda F, x, w, b: F.group_norm(x, 8, w, b), [large, (64,), (64,)])
    add("group norm, 32 groups", lambda F, x, w, b: F.group_norm(x, 32, w, b), [(4 * n, 256, 32, 32), (256,), (256,)])
    add("instance norm", lambda F, x, w, b: F.instance_norm(x, None, None, w, b), [(n, 32, 256, 256), (32,), (32,)])
    add("batch norm, 3 channels", batch_norm, [(16 * n, 3, 224, 224), (3,), (3,)])
    add("batch norm of rows", batch_norm, [(16384 * n, 128), (128,), (128,)])
    add("batch norm, 7×7", batch_norm, [(64 * n, 512, 7, 7), (512,), (512,)])

    add("softmax of a vocabulary", lambda F, x: x.softmax(1), [(8, 50257)])
    add("log_softmax of a vocabulary", lambda F, x: x.log_softmax(1), [(64 * n, 50257)])
    add("softmax of 197 tokens", lambda F, x: x.softmax(-1), [(4 * n, 12, 197, 197)])
    add("softmax of columns", lambda F, x: x.softmax(0), [(8192 * n, 128)])
    add("softmax of channels", lambda F, x: x.softmax(1), [(4 * n, 21, 128, 128)])

    found["cat, DenseNet"] = Kernel(join("cat", 1), [(8 * n, 256, 14, 14), *[(8 * n, 32, 14, 14)] * 23])
    found["cat, skip connection"] = Kernel(join("cat", 1), [small] * 2)
    found["cat, key-value cache"] = Kernel(join("cat", 2), [(4 * n, 12, 511, 64), (4 * n, 12, 1, 64)])
    found["stack, time steps"] = Kernel(join("stack", 1), [(64, 256)] * 100)
    return found
