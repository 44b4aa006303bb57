"""Weight and spectral normalisation. Each replaces a parameter by others, and rebuilds it before every call."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeVar

from gradpy._tensor import Tensor
from gradpy.core.shapes import wrap_dim
from gradpy.engine.grad_mode import no_grad
from gradpy.nn.modules.module import Module
from gradpy.nn.parameter import Parameter

M = TypeVar("M", bound=Module)


@dataclass
class _WeightNorm:
    name: str
    dim: int | None

    def __call__(self, module: Module, args: Any = None) -> None:
        length, direction = getattr(module, f"{self.name}_g"), getattr(module, f"{self.name}_v")
        setattr(module, self.name, direction * (length / self.norms(direction)))

    def norms(self, weight: Tensor) -> Tensor:
        if self.dim in (None, -1):  # in PyTorch, -1 means the whole tensor too
            return weight.norm()
        kept = wrap_dim(self.dim, weight.ndim)
        return weight.norm(2, [d for d in range(weight.ndim) if d != kept], True) if weight.ndim > 1 else weight.abs()


@dataclass
class _SpectralNorm:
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
        return vector / vector.norm().clamp(min=self.eps)


def output_dim(module: Module, dim: int | None) -> int:
    """`dim`, or else where the weight has its outputs. A transposed convolution's starts with its inputs."""
    if dim is None:
        return 1 if getattr(module, "transposed", False) else 0
    return dim


def _hook_ids(module: Module, kind: type, name: str) -> list[int]:
    hooks = module._forward_pre_hooks.items()
    return [key for key, function in hooks if isinstance(function, kind) and vars(function)["name"] == name]


def _weight(module: Module, kind: type, name: str) -> Parameter:
    if _hook_ids(module, kind, name):
        raise RuntimeError(f"cannot normalise the parameter {name!r} twice")
    return module.get_parameter(name)


def _unhook(module: Module, kind: type, name: str) -> Any:
    if not (found := _hook_ids(module, kind, name)):
        raise ValueError(f"{name!r} of {module} has no such normalisation to remove")
    return module._forward_pre_hooks.pop(found[0])


def _make_plain(module: Module, name: str, *suffixes: str) -> None:
    for suffix in suffixes:
        delattr(module, f"{name}_{suffix}")
    setattr(module, name, Parameter(getattr(module, name).detach()))


def weight_norm(module: M, name: str = "weight", dim: int | None = 0) -> M:
    """Train the length of each slice along `dim` apart from its direction, as `weight_g` and `weight_v`."""
    weight, hook = _weight(module, _WeightNorm, name).detach(), _WeightNorm(name, dim)
    module.register_parameter(f"{name}_g", Parameter(hook.norms(weight)))
    module.register_parameter(f"{name}_v", Parameter(weight))
    delattr(module, name)
    hook(module)
    module.register_forward_pre_hook(hook)
    return module


def remove_weight_norm(module: M, name: str = "weight") -> M:
    """Undo `weight_norm`, keeping the weight's present value."""
    _unhook(module, _WeightNorm, name)(module)
    _make_plain(module, name, "g", "v")
    return module


def spectral_norm(
    module: M, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> M:
    """Divide the weight by its largest singular value, whose estimate each call in training improves.

    `dim` is the weight's dimension of outputs. The trained parameter is `weight_orig`.
    """
    if n_power_iterations < 1:
        raise ValueError(f"spectral_norm: n_power_iterations must be positive, got {n_power_iterations}")
    weight = _weight(module, _SpectralNorm, name)
    hook = _SpectralNorm(name, n_power_iterations, eps, output_dim(module, dim))
    for suffix, size in zip("uv", hook.matrix(weight).shape):
        module.register_buffer(f"{name}_{suffix}", hook.unit(weight.new_empty(size).normal_()))
    delattr(module, name)
    module.register_parameter(f"{name}_orig", weight)
    setattr(module, name, weight.detach())  # so that an initialiser that writes `weight` still takes effect
    module.register_forward_pre_hook(hook)
    return module


def remove_spectral_norm(module: M, name: str = "weight") -> M:
    """Undo `spectral_norm`, keeping the weight's present value."""
    _unhook(module, _SpectralNorm, name).rebuild(module, 0)
    _make_plain(module, name, "orig", "u", "v")
    return module
