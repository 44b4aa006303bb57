"""Transforms of each element by itself."""

from __future__ import annotations

import math

from gradpy._tensor import Tensor
from gradpy.core.shapes import Shape, Size, broadcast
from gradpy.distributions import constraints
from gradpy.distributions.distribution import Distribution
from gradpy.distributions.transforms.base import Transform
from gradpy.distributions.utils import broadcast_all, inside_unit, sum_last
from gradpy.nn.functional import logsigmoid, softplus


class AffineTransform(Transform):
    """`loc + scale * x`. The last `event_dim` dimensions count as one event."""

    bijective, _defined_by = True, ("loc", "scale", "_event_dim")

    def __init__(self, loc: Tensor | float, scale: Tensor | float, event_dim: int = 0, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.loc, self.scale, self._event_dim = loc, scale, event_dim
        self.domain = self.codomain = constraints.widened(constraints.real, event_dim)

    @property
    def sign(self) -> Tensor | int:
        return self.scale.sign() if isinstance(self.scale, Tensor) else int(self.scale > 0) - int(self.scale < 0)

    def _call(self, x: Tensor) -> Tensor:
        return x * self.scale + self.loc

    def _inverse(self, y: Tensor) -> Tensor:
        return (y - self.loc) / self.scale

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return sum_last(broadcast_all(x, self.scale)[1].abs().log(), self._event_dim)

    def forward_shape(self, shape: Shape) -> Shape:
        return Size(broadcast("AffineTransform", shape, *(getattr(x, "shape", ()) for x in (self.loc, self.scale))))

    inverse_shape = forward_shape


class PowerTransform(Transform):
    """`x ** exponent`, for positive `x`."""

    bijective, domain, codomain, _defined_by = True, constraints.positive, constraints.positive, ("exponent",)

    def __init__(self, exponent: Tensor | float, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.exponent = exponent

    @property
    def sign(self) -> Tensor | int:
        return AffineTransform(0, self.exponent).sign

    def _call(self, x: Tensor) -> Tensor:
        return x**self.exponent

    def _inverse(self, y: Tensor) -> Tensor:
        return y ** (1 / self.exponent)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return (self.exponent * y / x).abs().log()

    def forward_shape(self, shape: Shape) -> Shape:
        return Size(broadcast("PowerTransform", shape, getattr(self.exponent, "shape", ())))

    inverse_shape = forward_shape


class AbsTransform(Transform):
    """`abs(x)`. Its inverse picks the positive input."""

    codomain, _defined_by = constraints.positive, ()

    def _call(self, x: Tensor) -> Tensor:
        return x.abs()

    def _inverse(self, y: Tensor) -> Tensor:
        return y


class _Rising(Transform):
    bijective, sign = True, 1


class ExpTransform(_Rising):
    """`exp(x)`."""

    codomain, _defined_by = constraints.positive, ()

    def _call(self, x: Tensor) -> Tensor:
        return x.exp()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return x


class SoftplusTransform(_Rising):
    """`log(1 + exp(x))`."""

    codomain, _defined_by = constraints.positive, ()

    def _call(self, x: Tensor) -> Tensor:
        return softplus(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return y + (-(-y).expm1()).log()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return logsigmoid(x)


class SigmoidTransform(_Rising):
    """`sigmoid(x)`, kept just inside 0 and 1."""

    codomain, _defined_by = constraints.unit_interval, ()

    def _call(self, x: Tensor) -> Tensor:
        return inside_unit(x.sigmoid())

    def _inverse(self, y: Tensor) -> Tensor:
        return inside_unit(y).logit()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return logsigmoid(x) + logsigmoid(-x)


class TanhTransform(_Rising):
    """`tanh(x)`. It reaches 1 in float32, so use `cache_size=1`."""

    codomain, _defined_by = constraints.interval(-1.0, 1.0), ()

    def _call(self, x: Tensor) -> Tensor:
        return x.tanh()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.atanh()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return log_tanh_slope(x)


def log_tanh_slope(x: Tensor) -> Tensor:
    return math.log(4) + logsigmoid(2 * x) + logsigmoid(-2 * x)  # log(1 - tanh(x) ** 2) would reach log(0)


class CumulativeDistributionTransform(_Rising):
    """`distribution.cdf(x)`, which makes that distribution's samples uniform."""

    codomain, _defined_by = constraints.unit_interval, ("distribution",)

    def __init__(self, distribution: Distribution, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.distribution, self.domain = distribution, distribution.support or constraints.real

    def _call(self, x: Tensor) -> Tensor:
        return self.distribution.cdf(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return self.distribution.icdf(y)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return self.distribution.log_prob(x)
