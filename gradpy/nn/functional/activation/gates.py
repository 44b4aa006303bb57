"""Activations that bend or gate their input. Each is one formula: one kernel forward, and one backward."""

from __future__ import annotations

import math

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy.core import dtypes
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr, Value, with_grad
from gradpy.formula.formula import Formula
from gradpy.ops.checks import require_float
from gradpy.ops.unary import sigmoid, tanh
from gradpy.primitives.pointwise import apply, apply_

__all__ = [
    "gelu", "glu", "hardsigmoid", "hardswish", "hardtanh", "hardtanh_", "logsigmoid", "mish", "relu6", "sigmoid",
    "silu", "softplus", "softsign", "tanh",
]  # fmt: skip


def activate(formula: Formula, input: Tensor, *settings: float, inplace: bool = False) -> Tensor:
    if formula.kind == "floating":  # checked first, as a float setting would promote integers
        require_float(formula.name, input)
    return (apply_ if inplace else apply)(formula, input, *settings)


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


@overridable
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
    return activate(_HARDTANH, input, min_val, max_val, inplace=inplace)


@overridable
def hardtanh_(input: Tensor, min_val: float = -1.0, max_val: float = 1.0) -> Tensor:
    """In-place `hardtanh`."""
    return hardtanh(input, min_val, max_val, True)


@overridable
def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """Limit each element to the range from 0 to 6."""
    return hardtanh(input, 0.0, 6.0, inplace)


@overridable
def hardsigmoid(input: Tensor, inplace: bool = False) -> Tensor:
    """Return `relu6(x + 3) / 6` for each element."""
    return activate(_HARDSIGMOID, input, inplace=inplace)


@overridable
def hardswish(input: Tensor, inplace: bool = False) -> Tensor:
    """Return `x * hardsigmoid(x)` for each element."""
    return activate(_HARDSWISH, input, inplace=inplace)


@with_grad(lambda g, out, a: g * s.sigmoid(a))
def soft_relu(a: Expr) -> Expr:
    """`log(1 + exp(a))`, without its overflow."""
    return s.maximum(a, 0) + s.log1p(s.exp(-s.abs(a)))


@with_grad(lambda g, out, a, beta, threshold: s.where(a * beta > threshold, g, g * s.sigmoid(a * beta)))
def _scaled_softplus(a: Expr, beta: Expr, threshold: Expr) -> Expr:
    return s.where(a * beta > threshold, a, soft_relu(a * beta) / beta)


_SOFTPLUS = Formula("softplus", _scaled_softplus, 3, "floating")
_LOGSIGMOID = Formula("logsigmoid", lambda a: -soft_relu(-a), 1, "floating")


@overridable
def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    """Return `log(1 + exp(beta * x)) / beta`, or just x where `beta * x` is above `threshold`."""
    return activate(_SOFTPLUS, input, beta, threshold)


@overridable
def logsigmoid(input: Tensor) -> Tensor:
    """Return the logarithm of `sigmoid`, without its underflow."""
    return activate(_LOGSIGMOID, input.contiguous())


# The next four multiply x by a gate that rises from 0 to 1. Their gradients multiply x by the gate's slope
# first: the chain rule would start with `g * x`, which can overflow where that slope is zero.


def _silu_grad(g: Expr, out: Expr, a: Expr) -> Expr:
    gate = s.sigmoid(a)
    return g * (gate + a * (gate * (1 - gate)))


def _mish_grad(g: Expr, out: Expr, a: Expr) -> Expr:
    gate = s.tanh(soft_relu(a))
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
_MISH = Formula("mish", with_grad(_mish_grad)(lambda a: a * s.tanh(soft_relu(a))), 1, "floating")
_GELUS = {
    "none": Formula("gelu", with_grad(_gelu_grad)(lambda a: a * _normal_cdf(a)), 1, "floating"),
    "tanh": Formula("gelu", with_grad(_tanh_gelu_grad)(lambda a: a * _tanh_cdf(a)), 1, "floating"),
}


@overridable
def silu(input: Tensor, inplace: bool = False) -> Tensor:
    """Return `x * sigmoid(x)` for each element."""
    return activate(_SILU, input, inplace=inplace)


@overridable
def mish(input: Tensor, inplace: bool = False) -> Tensor:
    """Return `x * tanh(softplus(x))` for each element."""
    return activate(_MISH, input, inplace=inplace)


@overridable
def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    """Multiply each element by the chance that a standard normal number is below it, or by its "tanh" estimate."""
    if approximate not in _GELUS:
        raise RuntimeError(f"gelu: approximate must be 'none' or 'tanh', got {approximate!r}")
    return activate(_GELUS[approximate], input)


_SOFTSIGN = Formula("softsign", lambda a: a / (1 + s.abs(a)), 1, "to_float")
_GLU = Formula("glu", lambda a, gate: a * s.sigmoid(gate), 2, "floating")


@overridable
def softsign(input: Tensor) -> Tensor:
    """Return `x / (1 + abs(x))` for each element."""
    return apply(_SOFTSIGN, input)


@overridable
def glu(input: Tensor, dim: int = -1) -> Tensor:
    """Multiply the first half along `dim` by the `sigmoid` of the second."""
    if not input.ndim or input.size(dim) % 2:
        raise RuntimeError(f"glu: dimension {dim} of shape {list(input.shape)} cannot be halved")
    return apply(_GLU, *input.chunk(2, dim))
