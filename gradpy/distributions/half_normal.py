"""The half-normal distribution."""

from __future__ import annotations

import math

from gradpy._tensor import Tensor
from gradpy.distributions.folded import Folded
from gradpy.distributions.normal import Normal

__all__ = ["HalfNormal"]


class HalfNormal(Folded):
    """The magnitude of a `Normal(0, scale)` sample."""

    def __init__(self, scale: Tensor | float, validate_args: bool | None = None) -> None:
        super().__init__(Normal(0, scale, validate_args), validate_args)

    @property
    def mean(self) -> Tensor:
        return self.scale * math.sqrt(2 / math.pi)

    @property
    def variance(self) -> Tensor:
        return self.scale.square() * (1 - 2 / math.pi)
