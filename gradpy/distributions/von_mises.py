"""The von Mises distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gradpy import special
from gradpy._tensor import Tensor
from gradpy.distributions import constraints
from gradpy.distributions.distribution import Distribution
from gradpy.distributions.utils import broadcast_all, precise
from gradpy.engine.grad_mode import no_grad
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import formula
from gradpy.primitives.pointwise import apply

__all__ = ["VonMises"]

_TRIES = 20  # each is accepted 65 times in 100 or more, so a fixed number serves and nothing waits for the GPU


@formula()
def _von_mises(angle: Expr, concentration: Expr, u: Expr, v: Expr) -> Expr:
    """One try of Best and Fisher's method, which replaces `angle` if it is accepted.

    It is written in half angles, as the usual cosines would round to 1 where the concentration is high.
    """
    least = 0.5 + 0.5 / (s.hypot(1, 2 * concentration) + 2 * concentration)
    tangent = s.sqrt(least / (least + 2 * concentration)) * s.tan(math.pi * (u - 0.5))
    c = least + 2 * concentration * (tangent * tangent / (1 + tangent * tangent))
    return s.where(v <= c * s.exp(1 - c), 2 * s.atan(tangent), angle)


class VonMises(Distribution):
    """An angle from -pi to pi, which `concentration` gathers around `loc`."""

    arg_constraints = {"loc": constraints.real, "concentration": constraints.positive}  # noqa: RUF012
    support = constraints.real

    def __init__(self, loc: Tensor | float, concentration: Tensor | float, validate_args: bool | None = None) -> None:
        self.loc, self.concentration = broadcast_all(loc, concentration)
        super().__init__(self.loc.shape, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        """The circular mean."""
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        """The circular variance, from 0 to 1."""
        return 1 - special.i1e(self.concentration) / special.i0e(self.concentration)

    @no_grad()
    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        concentration = precise(self.concentration)
        angle = concentration.new_zeros(self._extended_shape(sample_shape))
        for _ in range(_TRIES):
            angle = apply(_von_mises, angle, concentration, *angle.new_empty(2, *angle.shape).uniform_())
        return ((angle + self.loc + math.pi) % math.tau - math.pi).to(self.loc.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        fall = 2 * self.concentration * ((value - self.loc) / 2).sin().square()
        return -fall - (math.tau * special.i0e(self.concentration)).log()
