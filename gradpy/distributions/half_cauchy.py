"""The half-Cauchy distribution."""

from __future__ import annotations

import math

from gradpy._tensor import Tensor
from gradpy.distributions.cauchy import Cauchy
from gradpy.distributions.folded import Folded

__all__ = ["HalfCauchy"]


class HalfCauchy(Folded):
    """The magnitude of a `Cauchy(0, scale)` sample."""

    def __init__(self, scale: Tensor | float, validate_args: bool | None = None) -> None:
        super().__init__(Cauchy(0, scale, validate_args), validate_args)

    @property
    def mean(self) -> Tensor:
        return self.scale.new_full(self.batch_shape, math.inf)

    @property
    def variance(self) -> Tensor:
        return self.mean
