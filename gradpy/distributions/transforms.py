"""Invertible elementwise functions that know their derivatives, for `TransformedDistribution`."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy.distributions import constraints
from gradpy.distributions.constraints import widened
from gradpy.distributions.utils import broadcast_all, inside_unit, sum_last
from gradpy.nn.functional import logsigmoid

__all__ = ["AffineTransform", "ComposeTransform", "ExpTransform", "SigmoidTransform", "TanhTransform", "Transform"]


class Transform:
    """A subclass defines `_call`, `_inverse` and `log_abs_det_jacobian`.

    With `cache_size=1`, the inverse of the last result is its very input, even where the function has saturated.
    """

    bijective = False
    domain = codomain = constraints.real

    def __init__(self, cache_size: int = 0) -> None:
        if cache_size not in (0, 1):
            raise ValueError(f"cache_size must be 0 or 1, got {cache_size}")
        self._cache_size = cache_size
        self._last: tuple[Tensor, Tensor] | None = None

    def __call__(self, x: Tensor) -> Tensor:
        return self._last[1] if self._last and self._last[0] is x else self._remember(x, self._call(x))[1]

    @property
    def inv(self) -> Transform:
        """The inverse function."""
        return _Inverse(self)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        """Return the logarithm of how much the function stretches at `x`, whose result is `y`."""
        raise NotImplementedError(f"{type(self).__name__} does not define log_abs_det_jacobian")

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def _caching(self) -> Transform:
        """This transform if it has a cache, or else a copy that has one."""
        if self._cache_size:
            return self
        twin = copy.copy(self)
        twin._cache_size = 1
        return twin

    def _undo(self, y: Tensor) -> Tensor:
        return self._last[0] if self._last and self._last[1] is y else self._remember(self._inverse(y), y)[0]

    def _remember(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        if self._cache_size:
            self._last = x, y
        return x, y

    def _call(self, x: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} does not define _call")

    def _inverse(self, y: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} does not define _inverse")


class _Inverse(Transform):
    def __init__(self, original: Transform) -> None:
        super().__init__()
        self._original, self.bijective = original, original.bijective
        self.domain, self.codomain = original.codomain, original.domain

    def _call(self, x: Tensor) -> Tensor:
        return self._original._undo(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return self._original(y)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return -self._original.log_abs_det_jacobian(y, x)


class ComposeTransform(Transform):
    """Applies `parts` in order."""

    def __init__(self, parts: Sequence[Transform], cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.parts = [each._caching() if cache_size else each for each in parts]
        self.bijective = all(each.bijective for each in parts)
        if parts:
            dims = max(each.domain.event_dim for each in parts)
            self.domain, self.codomain = widened(parts[0].domain, dims), widened(parts[-1].codomain, dims)

    def _call(self, x: Tensor) -> Tensor:
        for each in self.parts:
            x = each(x)
        return x

    def _inverse(self, y: Tensor) -> Tensor:
        for each in reversed(self.parts):
            y = each._undo(y)
        return y

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        dims = self.domain.event_dim
        total = x.new_zeros(x.shape[: x.ndim - dims])
        for number, each in enumerate(self.parts, 1):
            x, before = y if number == len(self.parts) else each(x), x
            total = total + sum_last(each.log_abs_det_jacobian(before, x), dims - each.domain.event_dim)
        return total


class AffineTransform(Transform):
    """`loc + scale * x`. The last `event_dim` dimensions count as one event."""

    bijective = True

    def __init__(self, loc: Tensor | float, scale: Tensor | float, event_dim: int = 0, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.loc, self.scale = loc, scale
        self.domain = self.codomain = widened(constraints.real, event_dim)

    def _call(self, x: Tensor) -> Tensor:
        return x * self.scale + self.loc

    def _inverse(self, y: Tensor) -> Tensor:
        return (y - self.loc) / self.scale

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return sum_last(broadcast_all(x, self.scale)[1].abs().log(), self.domain.event_dim)


class ExpTransform(Transform):
    """`exp(x)`."""

    bijective, codomain = True, constraints.positive

    def _call(self, x: Tensor) -> Tensor:
        return x.exp()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return x


class SigmoidTransform(Transform):
    """`sigmoid(x)`, kept just inside 0 and 1."""

    bijective, codomain = True, constraints.unit_interval

    def _call(self, x: Tensor) -> Tensor:
        return inside_unit(x.sigmoid())

    def _inverse(self, y: Tensor) -> Tensor:
        return inside_unit(y).logit()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return logsigmoid(x) + logsigmoid(-x)


class TanhTransform(Transform):
    """`tanh(x)`. It reaches 1 in float32, so use `cache_size=1`."""

    bijective, codomain = True, constraints.interval(-1.0, 1.0)

    def _call(self, x: Tensor) -> Tensor:
        return x.tanh()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.atanh()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return math.log(4) + logsigmoid(2 * x) + logsigmoid(-2 * x)  # log(1 - y * y) would reach log(0)
