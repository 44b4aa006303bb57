"""Batch normalisation."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.core.shapes import Shape
from gradpy.engine.grad_mode import no_grad
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import Formula
from gradpy.ops import placement
from gradpy.ops.base import op, require_float
from gradpy.ops.elementwise import Operand, apply, update
from gradpy.ops.record import record_jointly, tracked

__all__ = ["batch_norm"]


def _standard(x: Expr, mean: Expr, var: Expr, eps: Expr) -> Expr:
    return (x - mean) * s.rsqrt(var + eps)


def _input_grad(
    g: Expr, x: Expr, mean: Expr, var: Expr, eps: Expr, weight: Expr, d_weight: Expr, d_bias: Expr, share: Expr
) -> Expr:
    """What is left of `g` once the parts that would only move the mean and the variance are taken out."""
    return (g - share * (d_bias + d_weight * _standard(x, mean, var, eps))) * (weight * s.rsqrt(var + eps))


def _blend(old_mean: Expr, old_var: Expr, mean: Expr, var: Expr, rate: Expr, unbias: Expr) -> tuple[Expr, Expr]:
    return (1 - rate) * old_mean + rate * mean, (1 - rate) * old_var + rate * (var * unbias)


_SQUARED_GAP = Formula("batch_norm_variance", lambda x, mean: (gap := x - mean) * gap, 2)
_NORMALIZE = Formula("batch_norm", lambda x, mean, var, eps, w, b: _standard(x, mean, var, eps) * w + b, 6)
_WEIGHT_TERMS = Formula("batch_norm_backward", lambda g, x, mean, var, eps: g * _standard(x, mean, var, eps), 5)
_INPUT_GRAD = Formula("batch_norm_backward", _input_grad, 9)
_RUNNING = Formula("batch_norm_running", _blend, 6)


@op
def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float | Tensor = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Standardise each channel of a (batch, channels, ...) input, then scale by `weight` and add `bias`.

    Training uses the batch's own mean and variance, and moves the running ones toward them by `momentum`.
    Otherwise the running ones are used.
    """
    if input.shape == (0,):  # no samples of no channels
        return batch_norm(input.view(0, 0), running_mean, running_var, weight, bias, training, momentum, eps).view(0)
    _check(input, training, eps, running_mean=running_mean, running_var=running_var, weight=weight, bias=bias)
    x, weight, bias, old_mean, old_var = placement.together(
        "batch_norm", input, weight, bias, running_mean, running_var
    )
    column = (1, x.shape[1], *[1] * (x.ndim - 2))
    scale = 1.0 if weight is None else weight.reshape(column)
    shift = 0.0 if bias is None else bias.reshape(column)
    if not training:
        if tracked(x, scale):  # a training pass may move the statistics before `backward` reads them
            old_mean, old_var = old_mean.clone(), old_var.clone()
        return apply(_NORMALIZE, x, old_mean.reshape(column), old_var.reshape(column), eps, scale, shift)

    count = _per_channel(x)
    with no_grad():
        mean, var = _moments(x)
        result = apply(_NORMALIZE, x, mean, var, eps, scale, shift)
        if running_mean is not None and running_var is not None and count and not x.is_meta:
            running, shape = [running_mean, running_var], running_mean.shape
            update(_RUNNING, running, *running, mean.view(shape), var.view(shape), momentum, count / (count - 1))
    return record_jointly("batch_norm", result, (x, scale, shift), _grads, x, mean, var, eps, scale)


def _across_batch(x: Tensor) -> Shape:
    return (0, *range(2, x.ndim))


def _per_channel(x: Tensor) -> int:
    return x.shape[0] * math.prod(x.shape[2:])


def _moments(x: Tensor) -> tuple[Tensor, Tensor]:
    """Each channel's mean and biased variance. It takes two passes: the mean of squares would cancel."""
    dims = _across_batch(x)
    mean = x.mean(dims, True)
    return mean, apply(_SQUARED_GAP, x, mean).mean(dims, True)


def _grads(
    grad: Tensor, wanted: Sequence[bool], x: Tensor, mean: Tensor, var: Tensor, eps: float, weight: Operand
) -> tuple[Tensor | None, Tensor, Tensor]:
    """The two sums that the input's gradient needs are the gradients of the weight and the bias."""
    if tracked(x):  # a second derivative must see how the statistics depend on x
        mean, var = _moments(x)
    dims = _across_batch(x)
    d_weight, d_bias = apply(_WEIGHT_TERMS, grad, x, mean, var, eps).sum(dims, True), grad.sum(dims, True)
    if not wanted[0]:
        return None, d_weight, d_bias
    share = 1 / max(_per_channel(x), 1)
    return apply(_INPUT_GRAD, grad, x, mean, var, eps, weight, d_weight, d_bias, share), d_weight, d_bias


def _check(input: Tensor, training: bool, eps: float, **per_channel: Tensor | None) -> None:
    shape, running = list(input.shape), (per_channel["running_mean"], per_channel["running_var"])
    require_float("batch_norm", input)
    if len(shape) < 2:
        raise RuntimeError(f"batch_norm: expected an input of shape (batch, channels, ...), got {shape}")
    if training and _per_channel(input) == 1:
        raise ValueError(f"batch_norm: Expected more than 1 value per channel when training, got input size {shape}")
    if eps < 0 or (training and eps == 0):
        raise ValueError(f"batch_norm: eps must be {'positive in training' if training else 'non-negative'}, got {eps}")
    for name, each in per_channel.items():
        if each is not None and each.numel() != shape[1]:
            raise RuntimeError(
                f"batch_norm: {name} of shape {list(each.shape)} does not match the {shape[1]} channels of "
                f"an input of shape {shape}"
            )
    missing = sum(each is None for each in running)
    if missing and not training:
        raise RuntimeError("batch_norm: running_mean and running_var must be defined in evaluation mode")
    if missing == 1:
        raise ValueError("batch_norm: give both running_mean and running_var, or neither")
    if tracked(*running):
        raise RuntimeError("batch_norm is not differentiable with respect to the running statistics: detach() them")
