"""Weight normalisation: a weight's length and direction as two parameters."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeVar

from gradpy._tensor import Tensor
from gradpy.core.dtypes import accumulator
from gradpy.core.shapes import wrap_dim
from gradpy.nn.modules.module import Module
from gradpy.nn.parameter import Parameter
from gradpy.nn.utils.normed_weights import make_plain, unhook, weight_to_replace

__all__ = ["WeightNorm", "remove_weight_norm", "weight_norm"]

M = TypeVar("M", bound=Module)


@dataclass
class WeightNorm:
    """The hook that rebuilds the weight `name` before every call."""

    name: str
    dim: int | None

    def __call__(self, module: Module, args: Any = None) -> None:
        length, direction = getattr(module, f"{self.name}_g"), getattr(module, f"{self.name}_v")
        setattr(module, self.name, self.weight(length, direction))

    def weight(self, length: Tensor, direction: Tensor) -> Tensor:
        wide = direction.to(accumulator(direction.dtype))  # the ratio may not fit in 16 bits
        return (wide * (length / self.norms(wide))).to(direction.dtype)

    def norms(self, weight: Tensor) -> Tensor:
        if self.dim in (None, -1):  # in PyTorch, -1 means the whole tensor too
            return weight.norm()
        kept = wrap_dim(self.dim, weight.ndim)
        return weight.norm(2, [d for d in range(weight.ndim) if d != kept], True) if weight.ndim > 1 else weight.abs()


def weight_norm(module: M, name: str = "weight", dim: int | None = 0) -> M:
    """Train the length of each slice along `dim` apart from its direction, as `weight_g` and `weight_v`."""
    weight, hook = weight_to_replace(module, WeightNorm, name).detach(), WeightNorm(name, dim)
    module.register_parameter(f"{name}_g", Parameter(hook.norms(weight)))
    module.register_parameter(f"{name}_v", Parameter(weight))
    delattr(module, name)
    hook(module)
    module.register_forward_pre_hook(hook)
    return module


def remove_weight_norm(module: M, name: str = "weight") -> M:
    """Undo `weight_norm`, keeping the weight's present value."""
    unhook(module, WeightNorm, name)(module)
    make_plain(module, name, "g", "v")
    return module
