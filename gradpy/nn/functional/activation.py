"""Activations. Each is one formula: one kernel forward, and one backward."""

from __future__ import annotations

import math
import warnings

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr, Value, with_grad
from gradpy.formula.formula import Formula
from gradpy.ops.base import op, require_float
from gradpy.ops.elementwise import apply, apply_
from gradpy.ops.pointwise import relu_, sigmoid, tanh

__all__ = [
    "elu", "elu_", "gelu", "hardsigmoid", "hardswish", "hardtanh", "hardtanh_", "leaky_relu", "leaky_relu_",
    "log_softmax", "logsigmoid", "mish", "relu", "relu6", "relu_", "selu", "selu_", "sigmoid", "silu", "softmax",
    "softplus", "tanh",
]  # fmt: skip


def _activate(formula: Formula, input: Tensor, *settings: float, inplace: bool = False) -> Tensor:
    if formula.kind == "floating":  # checked first, as a float setting would promote integers
        require_float(formula.name, input)
    return (apply_ if inplace else apply)(formula, input, *settings)


@op
def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """Return `max(x, 0)` for each element."""
    return input.relu_() if inplace else input.relu()


def _leak(a: Expr, slope: Expr) -> Expr:
    return s.where(a > 0, a, a * slope)


def _elu(a: Expr, alpha: Expr, scale: Expr) -> Expr:
    return scale * s.where(a > 0, a, alpha * s.expm1(a))


def _elu_grad(g: Expr, out: Expr, a: Expr, alpha: Expr, scale: Expr) -> Expr:
    # The inner `where` keeps an overflow in the unused branch out of the second derivative.
    return g * scale * s.where(a > 0, 1, alpha * s.exp(s.where(a > 0, 0, a)))


_LEAKY_RELU = Formula("leaky_relu", with_grad(lambda g, out, a, k: s.where(a > 0, g, g * k))(_leak), 2, "floating")
_ELU = Formula("elu", with_grad(_elu_grad)(_elu), 3, "floating")

# Where the result has the sign of the input, it gives the gradient, so an in-place op need not copy the input.
_LEAKY_RELU_IN_PLACE = Formula(
    "leaky_relu", with_grad(lambda g, out, a, k: s.where(out > 0, g, g * k))(_leak), 2, "floating"
)
_ELU_IN_PLACE = Formula(
    "elu",
    with_grad(lambda g, out, a, alpha, scale: g * s.where(out > 0, scale, out + alpha * scale))(_elu),
    3,
    "floating",
)


@op
def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """Multiply each negative element by `negative_slope`."""
    formula = _LEAKY_RELU_IN_PLACE if inplace and negative_slope >= 0 else _LEAKY_RELU
    return _activate(formula, input, negative_slope, inplace=inplace)


def leaky_relu_(input: Tensor, negative_slope: float = 0.01) -> Tensor:
    """In-place `leaky_relu`."""
    return leaky_relu(input, negative_slope, True)


@op
def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """Replace each negative element with `alpha * (exp(x) - 1)`."""
    return _activate(_ELU_IN_PLACE if inplace and alpha >= 0 else _ELU, input, alpha, 1.0, inplace=inplace)


def elu_(input: Tensor, alpha: float = 1.0) -> Tensor:
    """In-place `elu`."""
    return elu(input, alpha, True)


@op
def selu(input: Tensor, inplace: bool = False) -> Tensor:
    """Return `elu`, scaled so that a mean of 0 and a variance of 1 pass from layer to layer."""
    alpha, scale = 1.6732632423543772, 1.0507009873554805
    return _activate(_ELU_IN_PLACE if inplace else _ELU, input, alpha, scale, inplace=inplace)


def selu_(input: Tensor) -> Tensor:
    """In-place `selu`."""
    return selu(input, True)


# Unlike `clamp`, this gives no gradient to an element that lies on a bound.
@with_grad(lambda g, out, a, low, high: s.where((a <= low) | (a >= high), 0, g))
def _clip(a: Expr, low: Value, high: Value) -> Expr:
    return s.minimum(s.maximum(a, low), high)


@with_grad(lambda g, out, a: s.where((a > -3) & (a < 3), g / 6, 0))
def _hardsigmoid(a: Expr) -> Expr:
    return _clip(a + 3, 0, 6) / 6


@with_grad(lambda g, out, a: s.where(a <= -3, 0, s.where(a < 3, g * (a / 3 + 0.5), g)))
def _hardswish(a: Expr) -> Expr:
    return s.where(a >= 3, a, a * _hardsigmoid(a))


_HARDTANH = Formula("hardtanh", _clip, 3, "numeric")
_HARDSIGMOID = Formula("hardsigmoid", _hardsigmoid, 1, "floating")
_HARDSWISH = Formula("hardswish", _hardswish, 1, "floating")


@op
def hardtanh(input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False) -> Tensor:
    """Limit each element to the range from `min_val` to `max_val`."""
    if min_val > max_val:
        raise ValueError(f"hardtanh: min_val {min_val} cannot be greater than max_val {max_val}")
    if input.dtype is dtypes.bool_:
        raise NotImplementedError("hardtanh is not implemented for bool")
    if not input.dtype.is_floating_point:
        min_val, max_val = int(min_val), int(max_val)
        limits = dtypes.iinfo(input.dtype)
        if min_val < limits.min or max_val > limits.max:
            raise RuntimeError(f"hardtanh: the bounds {min_val} and {max_val} do not fit {input.dtype}")
    return _activate(_HARDTANH, input, min_val, max_val, inplace=inplace)


def hardtanh_(input: Tensor, min_val: float = -1.0, max_val: float = 1.0) -> Tensor:
    """In-place `hardtanh`."""
    return hardtanh(input, min_val, max_val, True)


def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """Limit each element to the range from 0 to 6."""
    return hardtanh(input, 0.0, 6.0, inplace)


@op
def hardsigmoid(input: Tensor, inplace: bool = False) -> Tensor:
    """Return `relu6(x + 3) / 6` for each element."""
    return _activate(_HARDSIGMOID, input, inplace=inplace)


@op
def hardswish(input: Tensor, inplace: bool = False) -> Tensor:
    """Return `x * hardsigmoid(x)` for each element."""
    return _activate(_HARDSWISH, input, inplace=inplace)


@with_grad(lambda g, out, a: g * s.sigmoid(a))
def _softplus(a: Expr) -> Expr:
    """`log(1 + exp(a))`, without its overflow."""
    return s.maximum(a, 0) + s.log1p(s.exp(-s.abs(a)))


@with_grad(lambda g, out, a, beta, threshold: s.where(a * beta > threshold, g, g * s.sigmoid(a * beta)))
def _scaled_softplus(a: Expr, beta: Expr, threshold: Expr) -> Expr:
    return s.where(a * beta > threshold, a, _softplus(a * beta) / beta)


_SOFTPLUS = Formula("softplus", _scaled_softplus, 3, "floating")
_LOGSIGMOID = Formula("logsigmoid", lambda a: -_softplus(-a), 1, "floating")


@op
def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    """Return `log(1 + exp(beta * x)) / beta`, or just x where `beta * x` is above `threshold`."""
    return _activate(_SOFTPLUS, input, beta, threshold)


@op
def logsigmoid(input: Tensor) -> Tensor:
    """Return the logarithm of `sigmoid`, without its underflow."""
    return _activate(_LOGSIGMOID, input)


# The next four multiply x by a gate that rises from 0 to 1. Their gradients multiply x by the gate's slope
# first: the chain rule would start with `g * x`, which can overflow where that slope is zero.


def _silu_grad(g: Expr, out: Expr, a: Expr) -> Expr:
    gate = s.sigmoid(a)
    return g * (gate + a * (gate * (1 - gate)))


def _mish_grad(g: Expr, out: Expr, a: Expr) -> Expr:
    gate = s.tanh(_softplus(a))
    return g * (gate + a * (s.sigmoid(a) * (1 - gate * gate)))


def _normal_cdf(a: Expr) -> Expr:
    return 0.5 * (1 + s.erf(a * math.sqrt(0.5)))


def _gelu_grad(g: Expr, out: Expr, a: Expr) -> Expr:
    return g * (_normal_cdf(a) + a * (s.exp(-0.5 * a * a) * (2 * math.pi) ** -0.5))


_STEEPNESS, _CUBIC = math.sqrt(8 / math.pi), 0.044715


def _tanh_cdf(a: Expr) -> Expr:
    return s.sigmoid(_STEEPNESS * a * (1 + _CUBIC * a * a))  # (1 + tanh(u)) / 2 is sigmoid(2u), which never cancels


def _tanh_gelu_grad(g: Expr, out: Expr, a: Expr) -> Expr:
    a = _clip(a, -30, 30)  # the gate is flat by then, and the cube would overflow later
    gate = _tanh_cdf(a)
    return g * (gate + a * gate * (1 - gate) * _STEEPNESS * (1 + 3 * _CUBIC * a * a))


_SILU = Formula("silu", with_grad(_silu_grad)(lambda a: a * s.sigmoid(a)), 1, "floating")
_MISH = Formula("mish", with_grad(_mish_grad)(lambda a: a * s.tanh(_softplus(a))), 1, "floating")
_GELUS = {
    "none": Formula("gelu", with_grad(_gelu_grad)(lambda a: a * _normal_cdf(a)), 1, "floating"),
    "tanh": Formula("gelu", with_grad(_tanh_gelu_grad)(lambda a: a * _tanh_cdf(a)), 1, "floating"),
}


@op
def silu(input: Tensor, inplace: bool = False) -> Tensor:
    """Return `x * sigmoid(x)` for each element."""
    return _activate(_SILU, input, inplace=inplace)


@op
def mish(input: Tensor, inplace: bool = False) -> Tensor:
    """Return `x * tanh(softplus(x))` for each element."""
    return _activate(_MISH, input, inplace=inplace)


@op
def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    """Multiply each element by the chance that a standard normal number is below it, or by its "tanh" estimate."""
    if approximate not in _GELUS:
        raise RuntimeError(f"gelu: approximate must be 'none' or 'tanh', got {approximate!r}")
    return _activate(_GELUS[approximate], input)


def _implicit_dim(name: str, input: Tensor, stacklevel: int) -> int:
    dim = 0 if input.ndim in (0, 1, 3) else 1
    warnings.warn(f"{name} without dim is deprecated: pass dim={dim} to keep this result", stacklevel=stacklevel + 1)
    return dim


@op
def softmax(input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: dtypes.dtype | None = None) -> Tensor:
    """Return `exp(input)`, scaled to sum to 1 along `dim`."""
    return input.softmax(_implicit_dim("softmax", input, _stacklevel) if dim is None else dim, dtype)


@op
def log_softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: dtypes.dtype | None = None
) -> Tensor:
    """Return the logarithm of `softmax`, without its overflow and underflow."""
    return input.log_softmax(_implicit_dim("log_softmax", input, _stacklevel) if dim is None else dim, dtype)
