"""Gamma and Dirichlet samples, with gradients that move a sample so that its `cdf` stays the same.

For a density `p(u)` with a parameter `a`, that is `du/da = ∫ (d log p(t) / da) p(t) / p(u) dt`, from `u` to either end.
Here `u` is the logarithm or the logit of the sample, in which the density falls away smoothly on both sides. So one
rule with a fixed number of nodes serves every parameter, nothing waits for the GPU, and there are higher derivatives.
"""

from __future__ import annotations

from typing import Any

from gradpy._tensor import Tensor
from gradpy.autograd import Function
from gradpy.core.shapes import Shape
from gradpy.distributions.utils import inside_unit, precise
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import Formula, formula
from gradpy.ops.creation import arange
from gradpy.primitives.pointwise import apply

_TRIES = 6  # each is accepted 95 times in 100 or more, so a fixed number serves
_NODES = 48
_SCRATCH = 2**24  # the most terms of integrals that are held at once


def _marsaglia_tsang(concentration: Expr, boost: Expr, *noise: Expr) -> Expr:
    """`boost` is exponential, and `noise` has a normal number for each try, and then an exponential one for each."""
    d = concentration + 2 / 3  # the method needs a concentration of 1 or more. So add 1, which `boost` takes away.
    chosen: Expr | float = 0
    for normal, exponential in zip(noise[:_TRIES], noise[_TRIES:]):
        e = normal * s.rsqrt(9 * d)
        log_cube = 3 * s.log1p(s.maximum(e, -1))
        accepted = (e > -1) & (-exponential < normal * normal / 2 + d * (log_cube - e * (3 + e * (3 + e))))
        chosen = s.where(accepted, log_cube, chosen)
    return s.log(d) + chosen - boost / concentration


_LOG_GAMMA = Formula("gamma", _marsaglia_tsang, 2 + 2 * _TRIES)


def log_gamma_sample(concentration: Tensor, shape: Shape) -> Tensor:
    """Logarithms of samples with a rate of 1, with no gradient. The samples themselves can underflow."""
    a = precise(concentration.detach())
    boost, *exponentials = a.new_empty(1 + _TRIES, *shape).exponential_()
    return apply(_LOG_GAMMA, a, boost, *a.new_empty(_TRIES, *shape).normal_(), *exponentials)


def log_gamma_rsample(concentration: Tensor, shape: Shape) -> Tensor:
    return _LogGamma.apply(log_gamma_sample(concentration, shape), precise(concentration).expand(shape))


def dirichlet_rsample(concentration: Tensor, shape: Shape) -> Tensor:
    drawn = inside_unit(log_gamma_sample(concentration, shape).softmax(-1))
    return _Dirichlet.apply(drawn, precise(concentration).expand(shape))


class _Drawn(Function):
    """Gives a sample that has been drawn its gradient."""

    @staticmethod
    def forward(sample: Tensor, concentration: Tensor) -> Tensor:
        return sample.clone()

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.save_for_backward(output, inputs[1])
        ctx.save_for_forward(output, inputs[1])


class _LogGamma(_Drawn):
    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor]:
        return None, grad * log_gamma_slope(*ctx.saved_tensors)

    @staticmethod
    def jvp(ctx: Any, unused: Tensor, tangent: Tensor) -> Tensor:
        return tangent * log_gamma_slope(*ctx.saved_tensors)


class _Dirichlet(_Drawn):
    """Each element moves as its own beta distribution says, and the others make room in proportion."""

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor]:
        x, a = ctx.saved_tensors
        return None, _shifts(x, a) * (grad - (x * grad).sum(-1, True))

    @staticmethod
    def jvp(ctx: Any, unused: Tensor, tangent: Tensor) -> Tensor:
        x, a = ctx.saved_tensors
        moves = tangent * _shifts(x, a)
        return moves - x * moves.sum(-1, True)


def _shifts(x: Tensor, a: Tensor) -> Tensor:
    others = (a.sum(-1, True) - a).clamp(min=1e-7 * a.detach())  # rounding may have lost them
    return x * logit_beta_slope(x, a, others)


def log_gamma_slope(log_x: Tensor, a: Tensor) -> Tensor:
    """The derivative of a gamma sample's logarithm with respect to its concentration."""
    x, gap = log_x.exp(), apply(_gamma_gap, log_x, a)
    return _integral(_gamma_term, apply(_gamma_near, x, a), apply(_gamma_far, x, a), x, a, gap)


def logit_beta_slope(x: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """The derivative of a beta sample's logit with respect to `a`."""
    return _integral(
        _beta_term, apply(_beta_near, x, a, b), apply(_beta_far, x, a, b), x, a, b, apply(_beta_gap, x, a, b)
    )


def _integral(term: Formula, near: Tensor, far: Tensor, *operands: Tensor) -> Tensor:
    """`near` is the shortest distance over which the integrand changes, with the sign of the way to go. By
    `abs(near) * far` it has vanished. `term` takes a node's number, and then all the rest."""
    nodes = arange(_NODES, dtype=near.dtype, device=near.device).view(-1, *[1] * near.ndim)
    passes = nodes.split(max(_SCRATCH // max(near.numel(), 1), 1))
    first, *others = (apply(term, each, near.detach(), far.detach(), *operands).sum(0) for each in passes)
    return sum(others, first)


def _offset(node: Expr, near: Expr, far: Expr) -> Expr:
    t = node * _spacing(far) - 3
    return near * s.exp(t - s.exp(-t))


def _weight(node: Expr, far: Expr, offset: Expr) -> Expr:
    """With `_offset`, this is the trapezoid rule after a change of variable that crowds the nodes near the start."""
    return offset * (1 + s.exp(3 - node * _spacing(far))) * _spacing(far)


def _spacing(far: Expr) -> Expr:
    return (s.log(far) + 3) / (_NODES - 1)


def _log_less_digamma(a: Expr) -> Expr:
    """By its series for a large `a`, where the two would cancel."""
    z = 1 / s.maximum(a, 10)
    return s.where(a > 10, z * (1 / 2 + z * (1 / 12 - z * z * (1 / 120 - z * z / 252))), s.log(a) - s.digamma(a))


@formula()
def _gamma_near(x: Expr, a: Expr) -> Expr:
    return s.where(x < a + 1, -1, 1) / (s.abs(a - x) + s.sqrt(x) + 1)


@formula()
def _gamma_far(x: Expr, a: Expr) -> Expr:
    return 40 + s.where(x < a + 1, -30 / (a * _gamma_near(x, a)[0]), 0)


@formula()
def _gamma_gap(log_x: Expr, a: Expr) -> Expr:
    return log_x - s.log(a) + _log_less_digamma(a)


@formula()
def _gamma_term(node: Expr, near: Expr, far: Expr, x: Expr, a: Expr, gap: Expr) -> Expr:
    v = _offset(node, near, far)
    return _weight(node, far, v) * (gap + v) * s.exp(a * v - x * s.expm1(v))


@formula()
def _beta_near(x: Expr, a: Expr, b: Expr) -> Expr:
    fall, curve = a * (1 - x) - b * x, (a + b) * x * (1 - x)
    return s.where(x * (b + 1) < (1 - x) * (a + 1), -1, 1) / (s.abs(fall) + s.sqrt(curve) + 1)


@formula()
def _beta_far(x: Expr, a: Expr, b: Expr) -> Expr:
    (near,) = _beta_near(x, a, b)
    return 40 + 30 / (s.where(near < 0, -a, b) * near)


@formula()
def _beta_gap(x: Expr, a: Expr, b: Expr) -> Expr:
    return s.log(x) + s.log1p(b / a) + (_log_less_digamma(a) - _log_less_digamma(a + b))


@formula()
def _beta_term(node: Expr, near: Expr, far: Expr, x: Expr, a: Expr, b: Expr, gap: Expr) -> Expr:
    # Written from the nearer end of the interval, as `1 - x` has lost the digits of a small `x`.
    v, low = _offset(node, near, far), x < 0.5
    w = s.where(low, v, -v)
    growth = s.log1p(s.where(low, x, 1 - x) * s.expm1(s.minimum(w, 60))) + s.maximum(w - 60, 0)
    score = gap + s.where(low, v, 0) - growth
    return _weight(node, far, v) * score * s.exp(s.where(low, a, b) * w - (a + b) * growth)
