"""Spectral normalisation: a weight divided by its largest singular value."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeVar

from gradpy._tensor import Tensor
from gradpy.core.dtypes import accumulator
from gradpy.engine.grad_mode import no_grad
from gradpy.nn.modules.module import Module
from gradpy.nn.utils.normed_weights import make_plain, unhook, weight_to_replace

__all__ = ["SpectralNorm", "remove_spectral_norm", "spectral_norm"]

M = TypeVar("M", bound=Module)


@dataclass
class SpectralNorm:
    """The hook that rebuilds the weight `name` before every call."""

    name: str
    iterations: int
    eps: float
    dim: int

    def __call__(self, module: Module, args: Any = None) -> None:
        self.rebuild(module, self.iterations if module.training else 0)

    def rebuild(self, module: Module, iterations: int) -> None:
        weight, u, v = (getattr(module, f"{self.name}_{suffix}") for suffix in ("orig", "u", "v"))
        matrix = self.matrix(weight)
        with no_grad():
            for _ in range(iterations):
                v.copy_(self.unit(u @ matrix))
                u.copy_(self.unit(matrix @ v))
        # The copies let a GAN call its discriminator twice before one backward pass.
        setattr(module, self.name, weight / u.clone().dot(matrix @ v.clone()))

    def matrix(self, weight: Tensor) -> Tensor:
        return weight.movedim(self.dim, 0).reshape(weight.shape[self.dim], -1)

    def unit(self, vector: Tensor) -> Tensor:
        wide = vector.to(accumulator(vector.dtype))  # float16 would round `eps` to zero
        return (wide / wide.norm().clamp(min=self.eps)).to(vector.dtype)


def output_dim(module: Module, dim: int | None) -> int:
    """`dim`, or else where the weight has its outputs. A transposed convolution's starts with its inputs."""
    if dim is None:
        return 1 if getattr(module, "transposed", False) else 0
    return dim


def spectral_norm(
    module: M, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> M:
    """Divide the weight by its largest singular value, whose estimate each call in training improves.

    `dim` is the weight's dimension of outputs. The trained parameter is `weight_orig`.
    """
    if n_power_iterations < 1:
        raise ValueError(f"spectral_norm: n_power_iterations must be positive, got {n_power_iterations}")
    weight = weight_to_replace(module, SpectralNorm, name)
    hook = SpectralNorm(name, n_power_iterations, eps, output_dim(module, dim))
    for suffix, size in zip("uv", hook.matrix(weight).shape):
        module.register_buffer(f"{name}_{suffix}", hook.unit(weight.new_empty(size).normal_()))
    delattr(module, name)
    module.register_parameter(f"{name}_orig", weight)
    setattr(module, name, weight.detach())  # so that an initialiser that writes `weight` still takes effect
    module.register_forward_pre_hook(hook)
    return module


def remove_spectral_norm(module: M, name: str = "weight") -> M:
    """Undo `spectral_norm`, keeping the weight's present value."""
    unhook(module, SpectralNorm, name).rebuild(module, 0)
    make_plain(module, name, "orig", "u", "v")
    return module
