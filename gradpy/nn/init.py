"""Ways to fill a parameter. Each writes in place, records no gradient, and returns the tensor."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy.core.dtypes import accumulator
from gradpy.engine.grad_mode import no_grad
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import formula
from gradpy.ops.creation import eye
from gradpy.ops.generator import Generator
from gradpy.ops.linalg.factors import qr
from gradpy.ops.random import rand_like
from gradpy.primitives.pointwise import apply

__all__ = [
    "calculate_gain", "constant_", "dirac_", "eye_", "kaiming_normal_", "kaiming_uniform_", "normal_", "ones_",
    "orthogonal_", "sparse_", "trunc_normal_", "uniform_", "xavier_normal_", "xavier_uniform_", "zeros_",
]  # fmt: skip


@overridable
@no_grad()
def constant_(tensor: Tensor, val: float) -> Tensor:
    """Fill with `val`."""
    return tensor.fill_(val)


def zeros_(tensor: Tensor) -> Tensor:
    """Fill with zeros."""
    return constant_(tensor, 0)


def ones_(tensor: Tensor) -> Tensor:
    """Fill with ones."""
    return constant_(tensor, 1)


@no_grad()
def eye_(tensor: Tensor) -> Tensor:
    """Fill a matrix so that a linear layer passes its input on."""
    rows, columns = _matrix_shape("eye_", tensor)
    return tensor.copy_(eye(rows, columns, device=tensor.device))


@no_grad()
def dirac_(tensor: Tensor, groups: int = 1) -> Tensor:
    """Fill filters so that each group of a convolution passes its input on."""
    if tensor.ndim not in (3, 4, 5):
        raise ValueError(f"dirac_: expected 3, 4 or 5 dimensions, got shape {list(tensor.shape)}")
    filters, channels, *window = tensor.shape
    if filters % groups:
        raise ValueError(f"dirac_: groups={groups} must divide the {filters} filters")
    centres = tensor.zero_()[(..., *(size // 2 for size in window))]
    centres.unflatten(0, (groups, filters // groups)).copy_(eye(filters // groups, channels, device=tensor.device))
    return tensor


@overridable
@no_grad()
def uniform_(tensor: Tensor, a: float = 0.0, b: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Fill with numbers drawn uniformly between `a` and `b`."""
    return tensor.uniform_(a, b, generator=generator)


@overridable
@no_grad()
def normal_(tensor: Tensor, mean: float = 0.0, std: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Fill with numbers drawn from a normal distribution."""
    return tensor.normal_(mean, std, generator=generator)


@formula("floating")
def _inverse_erf(y: Expr) -> Expr:
    """Winitzki's estimate, refined by Newton's method. Unlike `erfinv` it is finite at -1, which a draw can be."""
    size = s.minimum(s.abs(y), 1 - 2**-24)
    log = s.log1p(-size * size)
    middle = 2 / (math.pi * 0.147) + log / 2
    x = s.sqrt(s.maximum(s.sqrt(middle * middle - log / 0.147) - middle, 0))
    for _ in range(2):
        x = x - (s.erf(x) - size) * (math.sqrt(math.pi) / 2) * s.exp(x * x)
    return x * s.sign(y)


@no_grad()
def trunc_normal_(
    tensor: Tensor,
    mean: float = 0.0,
    std: float = 1.0,
    a: float = -2.0,
    b: float = 2.0,
    generator: Generator | None = None,
) -> Tensor:
    """Fill with numbers drawn from the part of a normal distribution that lies between `a` and `b`."""
    if not a - 2 * std <= mean <= b + 2 * std:
        warnings.warn("trunc_normal_: mean is more than 2 std from [a, b], so the draws are coarse", stacklevel=3)
    width = std * math.sqrt(2)
    draws = tensor.to(accumulator(tensor.dtype))  # 16 bits are too coarse near 1 to reach the tails
    draws.uniform_(math.erf((a - mean) / width), math.erf((b - mean) / width), generator=generator)
    return tensor.copy_(apply(_inverse_erf, draws) * width + mean).clamp_(a, b)


_GAINS = {"linear": 1.0, "sigmoid": 1.0, "tanh": 5 / 3, "relu": math.sqrt(2), "selu": 0.75}
_GAINS |= {f"{kind}{rank}d": 1.0 for kind in ("conv", "conv_transpose") for rank in (1, 2, 3)}


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """Return how much larger weights should be to make up for a nonlinearity. `param` is a leaky slope."""
    if nonlinearity == "leaky_relu":
        if isinstance(param, bool) or not isinstance(param, int | float | None):
            raise ValueError(f"negative_slope {param!r} is not a valid number")
        return math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    if nonlinearity not in _GAINS:
        raise ValueError(f"Unsupported nonlinearity {nonlinearity!r}")
    return _GAINS[nonlinearity]


def _calculate_fan_in_and_fan_out(tensor: Tensor) -> tuple[int, int]:
    """How many inputs feed one output, and the reverse. Scripts call it by this name."""
    if tensor.ndim < 2:
        raise ValueError(f"fan in and fan out need at least 2 dimensions, got shape {list(tensor.shape)}")
    taps = math.prod(tensor.shape[2:])
    return tensor.shape[1] * taps, tensor.shape[0] * taps


def _xavier_std(tensor: Tensor, gain: float) -> float:
    return gain * math.sqrt(2 / max(sum(_calculate_fan_in_and_fan_out(tensor)), 1))


def _calculate_correct_fan(tensor: Tensor, mode: str) -> int:
    """The fan that `mode` names. Scripts call it by this name."""
    fans = dict(zip(("fan_in", "fan_out"), _calculate_fan_in_and_fan_out(tensor)))
    if mode.lower() not in fans:
        raise ValueError(f"mode must be 'fan_in' or 'fan_out', got {mode!r}")
    return fans[mode.lower()]


def _kaiming_std(tensor: Tensor, a: float, mode: str, nonlinearity: str) -> float:
    return calculate_gain(nonlinearity, a) / math.sqrt(max(_calculate_correct_fan(tensor, mode), 1))


def _uniform_with_std(tensor: Tensor, std: float, generator: Generator | None) -> Tensor:
    return uniform_(tensor, -math.sqrt(3) * std, math.sqrt(3) * std, generator)


def xavier_uniform_(tensor: Tensor, gain: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Fill with uniform numbers of variance `2 * gain**2 / (fan_in + fan_out)`."""
    return _uniform_with_std(tensor, _xavier_std(tensor, gain), generator)


def xavier_normal_(tensor: Tensor, gain: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Fill with normal numbers of variance `2 * gain**2 / (fan_in + fan_out)`."""
    return normal_(tensor, 0.0, _xavier_std(tensor, gain), generator)


@overridable
def kaiming_uniform_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """Fill with uniform numbers of variance `calculate_gain(nonlinearity, a)**2` over the fan that `mode` names."""
    return _uniform_with_std(tensor, _kaiming_std(tensor, a, mode, nonlinearity), generator)


def kaiming_normal_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """Fill with normal numbers of variance `calculate_gain(nonlinearity, a)**2` over the fan that `mode` names."""
    return normal_(tensor, 0.0, _kaiming_std(tensor, a, mode, nonlinearity), generator)


@no_grad()
def orthogonal_(tensor: Tensor, gain: float = 1, generator: Generator | None = None) -> Tensor:
    """Fill with a random matrix whose rows, or columns if they are fewer, are orthogonal and of length `gain`."""
    if tensor.ndim < 2:
        raise ValueError(f"orthogonal_: expected at least 2 dimensions, got shape {list(tensor.shape)}")
    rows, columns = tensor.shape[0], math.prod(tensor.shape[1:])
    draws = tensor.new_empty(min(rows, columns), max(rows, columns), dtype=accumulator(tensor.dtype))
    q, r = qr(draws.normal_(generator=generator).T)
    basis = q.where(r.diagonal().real >= 0, -q) * gain  # QR's own signs would favour some directions
    return tensor.copy_((basis.T if rows <= columns else basis).reshape(tensor.shape))


@no_grad()
def sparse_(tensor: Tensor, sparsity: float, std: float = 0.01, generator: Generator | None = None) -> Tensor:
    """Fill a matrix with normal numbers, then zero the share `sparsity` of each column."""
    rows, _ = _matrix_shape("sparse_", tensor)
    draws = rand_like(tensor, dtype=accumulator(tensor.dtype), generator=generator)  # ties would favour some rows
    dropped = draws.argsort(dim=0) < math.ceil(sparsity * rows)
    return tensor.normal_(0.0, std, generator=generator).masked_fill_(dropped, 0)


def _matrix_shape(name: str, tensor: Tensor) -> tuple[int, ...]:
    if tensor.ndim != 2:
        raise ValueError(f"{name}: expected a matrix, got shape {list(tensor.shape)}")
    return tensor.shape


def __getattr__(name: str) -> Callable[..., Any]:
    """Older scripts leave out the underscore."""
    if f"{name}_" not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def deprecated(*args: Any, **kwargs: Any) -> Any:  # libraries list them all, so only a call warns
        warnings.warn(f"nn.init.{name} is deprecated: use nn.init.{name}_", FutureWarning, stacklevel=2)
        return globals()[f"{name}_"](*args, **kwargs)

    return deprecated
