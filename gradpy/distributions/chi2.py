"""The chi-squared distribution."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy.distributions import constraints
from gradpy.distributions.gamma import Gamma
from gradpy.distributions.utils import broadcast_all

__all__ = ["Chi2"]


class Chi2(Gamma):
    """The sum of the squares of `df` standard normal numbers."""

    arg_constraints = {"df": constraints.positive}  # noqa: RUF012

    def __init__(self, df: Tensor | float, validate_args: bool | None = None) -> None:
        (self.df,) = broadcast_all(df / 2 * 2)  # as a float
        super().__init__(self.df / 2, 0.5, validate_args)
