"""Orthogonal weights, and weight and spectral normalisation with the state-dict keys of their newer form."""

from __future__ import annotations

from typing import Any, TypeVar

from gradpy._tensor import Tensor
from gradpy.engine.grad_mode import no_grad
from gradpy.nn.modules.module import Module
from gradpy.nn.utils.orthogonal import MAPS, _Orthogonal
from gradpy.nn.utils.parametrize import register_parametrization
from gradpy.nn.utils.spectral_norm import SpectralNorm, output_dim
from gradpy.nn.utils.weight_norm import WeightNorm

__all__ = ["orthogonal", "spectral_norm", "weight_norm"]

M = TypeVar("M", bound=Module)

_FIRST_ITERATIONS = 15  # so that the estimate is good even if the module is never trained


class _WeightNorm(Module):
    def __init__(self, dim: int | None) -> None:
        super().__init__()
        self._rule = WeightNorm("", dim)

    def forward(self, length: Tensor, direction: Tensor) -> Tensor:
        return self._rule.weight(length, direction)

    def right_inverse(self, weight: Tensor) -> tuple[Tensor, Tensor]:
        return self._rule.norms(weight), weight


class _SpectralNorm(Module):
    def __init__(self, weight: Tensor, iterations: int, eps: float, dim: int) -> None:
        super().__init__()
        self._rule = rule = SpectralNorm("", iterations, eps, dim)
        if weight.ndim > 1:
            matrix = rule.matrix(weight.detach())
            for name, size in zip(("_u", "_v"), matrix.shape):
                self.register_buffer(name, rule.unit(weight.new_empty(size).normal_()))
            self._improve(matrix, _FIRST_ITERATIONS)

    def forward(self, weight: Tensor) -> Tensor:
        if weight.ndim == 1:
            return self._rule.unit(weight)
        matrix = self._rule.matrix(weight)
        self._improve(matrix, self._rule.iterations if self.training else 0)
        return weight / self._u.clone().dot(matrix @ self._v.clone())  # copies, as the next call writes to these

    def right_inverse(self, weight: Tensor) -> Tensor:
        return weight

    @no_grad()
    def _improve(self, matrix: Tensor, iterations: int) -> None:
        for _ in range(iterations):
            self._u.copy_(self._rule.unit(matrix @ self._v))
            self._v.copy_(self._rule.unit(self._u @ matrix))


def weight_norm(module: M, name: str = "weight", dim: int | None = 0) -> M:
    """Train the length of each slice along `dim` apart from its direction. The older form's state dicts load too."""

    def rename(state: dict[str, Any], prefix: str, *rest: Any) -> None:
        for number, suffix in enumerate("gv"):
            if (old := f"{prefix}{name}_{suffix}") in state:
                state[f"{prefix}parametrizations.{name}.original{number}"] = state.pop(old)

    register_parametrization(module, name, _WeightNorm(dim), unsafe=True)._register_load_state_dict_pre_hook(rename)
    return module


def spectral_norm(
    module: M, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> M:
    """Divide the weight by its largest singular value, whose estimate each use in training improves."""
    weight = getattr(module, name, None)
    if not isinstance(weight, Tensor) or n_power_iterations < 1:
        raise ValueError(f"spectral_norm needs a tensor named {name!r}, and a positive n_power_iterations")
    dim = output_dim(module, dim)
    return register_parametrization(module, name, _SpectralNorm(weight, n_power_iterations, eps, dim))


def orthogonal(
    module: M, name: str = "weight", orthogonal_map: str | None = None, *, use_trivialization: bool = True
) -> M:
    """Keep the columns of a matrix, or of each in a batch, orthonormal. For a wide one, that is its rows.

    `orthogonal_map` is "matrix_exp", the default for a square or complex matrix, "cayley" or "householder".
    """
    weight = getattr(module, name, None)
    if not isinstance(weight, Tensor) or weight.ndim < 2:
        raise ValueError(f"orthogonal needs a matrix, or a batch of them, named {name!r}")
    if orthogonal_map is None:
        orthogonal_map = "matrix_exp" if weight.shape[-2] == weight.shape[-1] or weight.is_complex() else "householder"
    if orthogonal_map not in MAPS:
        raise ValueError(f"orthogonal_map must be one of {', '.join(MAPS)}, got {orthogonal_map!r}")
    function = _Orthogonal(weight, orthogonal_map, use_trivialization=use_trivialization)
    return register_parametrization(module, name, function, unsafe=True)
