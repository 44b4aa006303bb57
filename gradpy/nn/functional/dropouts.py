"""Dropout."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.ops.base import op, require_float
from gradpy.ops.elementwise import apply, apply_
from gradpy.ops.random import rand_like

__all__ = ["dropout"]

_DROPOUT = Formula("dropout", lambda a, noise, p, scale: a * s.where(noise < p, 0, scale), 4)


def check_probability(p: float) -> None:
    if not 0 <= p <= 1:
        raise ValueError(f"dropout probability has to be between 0 and 1, but got {p}")


@op
def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """In training, zero each element with probability `p`, and scale the others by `1 / (1 - p)`."""
    check_probability(p)
    if not training or p == 0:
        return input
    require_float("dropout", input)
    return (apply_ if inplace else apply)(_DROPOUT, input, rand_like(input), p, 1 / (1 - p) if p < 1 else 0.0)
