"""What the normalisations share: a mean and a variance over some dimensions, then a scale and a shift."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from gradpy._tensor import Tensor
from gradpy.core.shapes import Shape
from gradpy.engine.grad_mode import no_grad
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import Formula
from gradpy.ops import normalizing
from gradpy.ops.elementwise import Operand, apply
from gradpy.ops.record import record_jointly, tracked


class Grouping(NamedTuple):
    """The dimensions that one mean and variance cover, by whether the scale and shift change along them."""

    constant: Shape = ()
    varying: Shape = ()
    centred: bool = True  # if not, the mean is taken to be zero

    def count(self, x: Tensor) -> int:
        shape = x.shape
        return math.prod([shape[dim] for dim in self.constant + self.varying])


def _standard(x: Expr, mean: Expr, var: Expr, eps: Expr) -> Expr:
    return (x - mean) * s.rsqrt(var + eps)


def _input_grad(
    g: Expr, x: Expr, mean: Expr, var: Expr, eps: Expr, before: Expr, after: Expr, slope: Expr, level: Expr, share: Expr
) -> Expr:
    """What is left of `g` once the parts that would only move the mean and the variance are taken out."""
    return (g * before - share * (level + slope * _standard(x, mean, var, eps))) * (after * s.rsqrt(var + eps))


_SQUARED_GAP = Formula("variance", lambda x, mean: (gap := x - mean) * gap, 2)
_STANDARDIZE = Formula("standardize", lambda x, mean, var, eps, w, b: _standard(x, mean, var, eps) * w + b, 6)
_SCALE_TERMS = Formula("standardize_backward", lambda g, x, mean, var, eps: g * _standard(x, mean, var, eps), 5)
_INPUT_GRAD = Formula("standardize_backward", _input_grad, 10)


def by_given_moments(
    x: Tensor, mean: Operand, var: Tensor, eps: float, weight: Tensor | None, bias: Tensor | None
) -> Tensor:
    return apply(_STANDARDIZE, x, mean, var, eps, 1.0 if weight is None else weight, 0.0 if bias is None else bias)


def by_own_moments(
    name: str, x: Tensor, grouping: Grouping, eps: float, weight: Tensor | None, bias: Tensor | None
) -> tuple[Tensor, Operand, Tensor]:
    """The result of the op `name`, and the mean and the variance that it used."""
    with no_grad():
        fused = normalizing.run(name, x, grouping.constant, grouping.varying, grouping.centred, eps, weight, bias)
        if fused:
            kernel, result, mean, var = fused
        else:
            kernel, (mean, var) = None, _moments(x, grouping)
            result = by_given_moments(x, mean, var, eps, weight, bias)
    saved = x, mean, var, eps, weight, grouping, kernel
    return record_jointly(name, result, (x, weight, bias), _grads, *saved), mean, var


def _moments(x: Tensor, grouping: Grouping) -> tuple[Operand, Tensor]:
    """The mean and the biased variance. It takes two passes: the mean of squares would cancel."""
    dims = grouping.constant + grouping.varying
    mean = x.mean(dims, True) if grouping.centred else 0.0
    return mean, apply(_SQUARED_GAP, x, mean).mean(dims, True)


def _grads(
    grad: Tensor,
    wanted: Sequence[bool],
    x: Tensor,
    mean: Operand,
    var: Tensor,
    eps: float,
    weight: Tensor | None,
    grouping: Grouping,
    kernel: normalizing.Kernel | None,
) -> tuple[Tensor | None, Tensor, Tensor]:
    """The two sums that the input's gradient needs start as the gradients of the weight and the bias do."""
    if kernel and wanted[0] and not tracked(grad, x, weight):
        return normalizing.gradients(kernel, grad, x, mean, var, weight)
    if tracked(x):  # a second derivative must see how the statistics depend on x
        mean, var = _moments(x, grouping)
    d_weight, d_bias = (_sum(each, grouping.constant) for each in (apply(_SCALE_TERMS, grad, x, mean, var, eps), grad))
    if not wanted[0]:
        return None, d_weight, d_bias
    scale = 1.0 if weight is None else weight
    before, after = (scale, 1.0) if grouping.varying else (1.0, scale)  # a constant scale moves out of the sums
    slope = _sum(d_weight, grouping.varying, weight)
    level = _sum(d_bias, grouping.varying, weight) if grouping.centred else 0.0
    share = 1 / max(grouping.count(x), 1)
    return apply(_INPUT_GRAD, grad, x, mean, var, eps, before, after, slope, level, share), d_weight, d_bias


def _sum(terms: Tensor, dims: Shape, weight: Tensor | None = None) -> Tensor:
    if not dims:
        return terms
    if weight is not None and weight.ndim == 1:  # one pass, where a product and its sum would take three
        return terms @ weight.unsqueeze(1)
    return (terms if weight is None else terms * weight).sum(dims, True)
