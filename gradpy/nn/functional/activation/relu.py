"""`relu`, and the activations that differ from it only below zero."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy.core import dtypes
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr, with_grad
from gradpy.formula.formula import Formula
from gradpy.nn.functional.activation.gates import activate
from gradpy.ops.checks import require_float
from gradpy.ops.declare import FUNCTIONS
from gradpy.ops.random import rand_like
from gradpy.primitives.pointwise import apply, apply_

__all__ = [
    "celu", "celu_", "elu", "elu_", "leaky_relu", "leaky_relu_", "prelu", "relu", "relu_", "rrelu", "rrelu_", "selu",
    "selu_",
]  # fmt: skip


relu_ = FUNCTIONS["relu_"]


@overridable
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


@overridable
def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """Multiply each negative element by `negative_slope`."""
    formula = _LEAKY_RELU_IN_PLACE if inplace and negative_slope >= 0 else _LEAKY_RELU
    return activate(formula, input, negative_slope, inplace=inplace)


@overridable
def leaky_relu_(input: Tensor, negative_slope: float = 0.01) -> Tensor:
    """In-place `leaky_relu`."""
    return leaky_relu(input, negative_slope, True)


_PRELU = Formula("prelu", _leak, 2, "floating")
_RRELU = Formula("rrelu", lambda a, u, low, span: _leak(a, low + u * span), 4, "floating")


@overridable
def prelu(input: Tensor, weight: Tensor) -> Tensor:
    """Multiply each negative element by `weight`: one slope, or one for each channel along dimension 1."""
    require_float("prelu", input)
    if not dtypes.alike(weight.dtype, input.dtype):
        raise RuntimeError(f"prelu: expected a weight of {input.dtype}, got {weight.dtype}")
    channels = input.shape[1] if input.ndim > 1 else 1
    if weight.ndim > 1 or weight.numel() not in (1, channels):
        raise RuntimeError(
            f"prelu: weight of shape {list(weight.shape)} does not match the channels of input {list(input.shape)}"
        )
    if weight.ndim != input.ndim:
        weight = weight.reshape(() if weight.numel() == 1 else (channels, *[1] * (input.ndim - 2)))
    return apply(_PRELU, input, weight)


@overridable
def rrelu(
    input: Tensor, lower: float = 1 / 8, upper: float = 1 / 3, training: bool = False, inplace: bool = False
) -> Tensor:
    """`leaky_relu` with random slopes from `lower` to `upper` in training, and with their mean otherwise."""
    if lower > upper:
        raise RuntimeError(f"rrelu: lower {lower} cannot be greater than upper {upper}")
    if not training:
        return leaky_relu(input, (lower + upper) / 2, inplace)
    return (apply_ if inplace else apply)(_RRELU, input, rand_like(input), lower, upper - lower)


@overridable
def rrelu_(input: Tensor, lower: float = 1 / 8, upper: float = 1 / 3, training: bool = False) -> Tensor:
    """In-place `rrelu`."""
    return rrelu(input, lower, upper, training, True)


@overridable
def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """Replace each negative element with `alpha * (exp(x) - 1)`."""
    return activate(_ELU_IN_PLACE if inplace and alpha >= 0 else _ELU, input, alpha, 1.0, inplace=inplace)


@overridable
def elu_(input: Tensor, alpha: float = 1.0) -> Tensor:
    """In-place `elu`."""
    return elu(input, alpha, True)


@overridable
def selu(input: Tensor, inplace: bool = False) -> Tensor:
    """Return `elu`, scaled so that a mean of 0 and a variance of 1 pass from layer to layer."""
    alpha, scale = 1.6732632423543772, 1.0507009873554805
    return activate(_ELU_IN_PLACE if inplace else _ELU, input, alpha, scale, inplace=inplace)


@overridable
def selu_(input: Tensor) -> Tensor:
    """In-place `selu`."""
    return selu(input, True)


# The inner `where` keeps an overflow in the unused branch out of the gradient.
_CELU = Formula("celu", lambda a, k: s.where(a > 0, a, k * s.expm1(s.where(a > 0, 0, a) / k)), 2, "floating")


@overridable
def celu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """Replace each negative element with `alpha * (exp(x / alpha) - 1)`."""
    if alpha == 0:
        raise RuntimeError("celu: alpha cannot be 0")
    return activate(_CELU, input, alpha, inplace=inplace)


@overridable
def celu_(input: Tensor, alpha: float = 1.0) -> Tensor:
    """In-place `celu`."""
    return celu(input, alpha, True)
