"""Losses for predicting numbers."""

from __future__ import annotations

import math

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy.core.errors import warn
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr, with_grad
from gradpy.formula.formula import Formula
from gradpy.nn.functional.distance import floored
from gradpy.nn.functional.loss.reduction import chosen_reduction, reduced
from gradpy.ops.checks import refuse
from gradpy.ops.precision import in_float32
from gradpy.primitives.pointwise import apply

__all__ = ["gaussian_nll_loss", "huber_loss", "l1_loss", "mse_loss", "poisson_nll_loss", "smooth_l1_loss"]


@with_grad(lambda g, out, gap, width: g * s.where(s.abs(gap) >= width, s.sign(gap), gap / width))
def _rounded_abs(gap: Expr, width: Expr) -> Expr:
    return s.where(s.abs(gap) < width, 0.5 * gap * gap / width, s.abs(gap) - 0.5 * width)


_SQUARED = Formula("mse_loss", lambda a, b: (gap := a - b) * gap, 2, "floating")
_ABSOLUTE = Formula("l1_loss", lambda a, b: s.abs(a - b), 2, "numeric")
_SMOOTH = Formula("smooth_l1_loss", lambda a, b, beta: _rounded_abs(a - b, beta), 3, "floating")
_HUBER = Formula("huber_loss", lambda a, b, delta: delta * _rounded_abs(a - b, delta), 3, "floating")


def _errors(formula: Formula, input: Tensor, target: Tensor, weight: Tensor | None, *settings: float) -> Tensor:
    name, shape = formula.name, list(input.shape)
    if input.shape != target.shape:
        warn(
            f"{name}: input of shape {shape} and target of shape {list(target.shape)} differ. "
            "Broadcasting them is probably a mistake."
        )
    errors = apply(formula, input, target, *settings)
    if weight is None:
        return errors
    if weight.shape != errors.shape:
        raise ValueError(f"{name}: weight of shape {list(weight.shape)} does not match input of shape {shape}")
    return errors * weight


@overridable
@in_float32
def mse_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """Return the squared difference of `input` and `target`. `weight` scales each element."""
    return reduced(_errors(_SQUARED, input, target, weight), chosen_reduction(size_average, reduce, reduction), weight)


@overridable
@in_float32
def l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """Return the absolute difference of `input` and `target`. `weight` scales each element."""
    return reduced(_errors(_ABSOLUTE, input, target, weight), chosen_reduction(size_average, reduce, reduction), weight)


@overridable
@in_float32
def smooth_l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    beta: float = 1.0,
) -> Tensor:
    """Like `l1_loss`, but with a parabola for the corner, where the difference is less than `beta`."""
    if beta < 0:
        raise RuntimeError(f"smooth_l1_loss: beta cannot be negative, got {beta}")
    errors = _errors(_SMOOTH, input, target, None, beta) if beta else _errors(_ABSOLUTE, input, target, None)
    return reduced(errors, chosen_reduction(size_average, reduce, reduction))


@overridable
@in_float32
def huber_loss(
    input: Tensor, target: Tensor, reduction: str = "mean", delta: float = 1.0, weight: Tensor | None = None
) -> Tensor:
    """Return half the squared difference up to `delta`, and a straight line from there.

    `weight` scales each element, but the mean still divides by their number.
    """
    if delta <= 0:
        raise RuntimeError(f"huber_loss: delta must be positive, got {delta}")
    return reduced(_errors(_HUBER, input, target, weight, delta), reduction)


_POISSON = Formula("poisson_nll_loss", lambda rate, k, eps: rate - k * s.log(rate + eps), 3, "to_float")
_POISSON_OF_LOG = Formula("poisson_nll_loss", lambda log, k: s.exp(log) - k * log, 2, "to_float")


def _stirling(count: Expr) -> Expr:
    k = s.where(count > 1, count, 1)  # keeps log(0) out of the gradient
    return s.where(count > 1, k * s.log(k) - k + 0.5 * s.log(2 * math.pi * k), 0)


_STIRLING = Formula("poisson_nll_loss", _stirling, 1, "to_float")


@overridable
@in_float32
def poisson_nll_loss(
    input: Tensor,
    target: Tensor,
    log_input: bool = True,
    full: bool = False,
    size_average: bool | None = None,
    eps: float = 1e-8,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return minus the log-likelihood of the counts `target`, given Poisson rates or their logarithms.

    `full` adds Stirling's estimate of the term that does not depend on the rates.
    """
    losses = apply(_POISSON_OF_LOG, input, target) if log_input else apply(_POISSON, input, target, eps)
    losses = losses + apply(_STIRLING, target) if full else losses
    return reduced(losses, chosen_reduction(size_average, reduce, reduction))


def _gaussian(mean: Expr, x: Expr, var: Expr, eps: Expr, constant: Expr) -> Expr:
    var, gap = floored(var, eps), mean - x
    return 0.5 * (s.log(var) + gap * gap / var + constant)


_GAUSSIAN = Formula("gaussian_nll_loss", _gaussian, 5, "floating")


@overridable
@in_float32
def gaussian_nll_loss(
    input: Tensor, target: Tensor, var: Tensor | float, full: bool = False, eps: float = 1e-6, reduction: str = "mean"
) -> Tensor:
    """Return minus the log-likelihood of `target` under normal distributions of mean `input` and variance `var`,
    which is taken to be at least `eps`. `full` adds the constant term."""
    negative = "gaussian_nll_loss: var cannot be negative"
    if isinstance(var, Tensor):
        var = var.unsqueeze(-1) if input.ndim and var.shape == input.shape[:-1] else var
        if var.ndim != input.ndim or any(size not in (1, whole) for size, whole in zip(var.shape, input.shape)):
            raise ValueError(
                f"gaussian_nll_loss: var of shape {list(var.shape)} does not match input of shape {list(input.shape)}"
            )
        refuse(var < 0, negative)
    elif var < 0:
        raise ValueError(f"{negative}, got {var}")
    return reduced(apply(_GAUSSIAN, input, target, var, eps, math.log(2 * math.pi) if full else 0.0), reduction)
