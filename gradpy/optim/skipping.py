"""Steps that a flag on the GPU may cancel, which is how `GradScaler` avoids waiting.

The host then cannot count the steps. So the count is kept on the device too, and the numbers that depend on it, such
as a bias correction, are worked out in the kernel. An optimizer writes those once, for floats and expressions alike.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr, as_expr
from gradpy.formula.formula import Formula
from gradpy.primitives.pointwise import Operand

Call = tuple[Sequence[Tensor], Sequence[Operand]]  # what a formula writes, and what it reads
Stage = tuple[Formula, list[Call]]
Rates = Callable[..., tuple[Any, ...]]  # takes the step's number, and then any others


def unbiased(gain: Any, step: Any) -> Any:
    """The weight that a running mean has gathered after `step` steps: `1 - (1 - gain) ** step`."""
    if isinstance(step, Expr):
        return -s.expm1(step * s.log1p(-gain))  # in float32, the subtraction would cancel
    return 1 - (1 - gain) ** step


def root(value: Any) -> Any:
    return s.sqrt(value) if isinstance(value, Expr) else math.sqrt(max(value, 0))


def choose(condition: Any, if_so: Any, otherwise: Any) -> Any:
    return s.where(condition, if_so, otherwise) if isinstance(condition, Expr) else if_so if condition else otherwise


class SkippableStep:
    """Collects one group's step while the optimizer plans it."""

    def __init__(self) -> None:
        self._tallies: dict[Formula, list[Call]] = {}
        self._rates: tuple[Rates, int] | None = None

    def tally(self, state: dict[str, Any], name: str, param: Tensor, start: float, change: Any, *others: Any) -> Tensor:
        """A number in a parameter's state, which becomes `change(number, *others)` before the parameter's update."""
        value = state.get(name, start)
        if not (isinstance(value, Tensor) and value.device == param.device):
            value = state[name] = param.new_full((), float(value), dtype=dtypes.accumulator(param.dtype))
        self._tallies.setdefault(_traced(change, 1 + len(others)), []).append(([value], (value, *others)))
        return value

    def defer(self, rates: Rates, numbers: tuple[Any, ...]) -> tuple[Any, ...]:
        """The last operands, in place of `rates(*numbers)`."""
        self._rates = rates, len(numbers)
        return numbers

    def stages(self, update: Stage, skip: Tensor) -> list[Stage]:
        stages: list[Stage] = []
        for formula, calls in (*self._tallies.items(), update):
            if calls:
                targets, operands = calls[0]
                places = tuple(next(i for i, x in enumerate(operands) if x is target) for target in targets)
                gated = _gated(formula, places, len(operands), self._rates if formula is update[0] else None)
                stages.append((gated, [(written, (*read, skip)) for written, read in calls]))
        return stages


@cache
def _traced(change: Callable[..., Any], arity: int) -> Formula:
    return Formula("count", change, arity)


@cache
def _gated(formula: Formula, places: tuple[int, ...], arity: int, rates: tuple[Rates, int] | None) -> Formula:
    """With one more operand. Where that is true, each result is the operand at its place."""

    def gated(*given: Expr) -> tuple[Expr, ...]:
        *operands, skip = given
        if rates:
            operands[-rates[1] :] = map(as_expr, rates[0](*operands[-rates[1] :]))
        return tuple(s.where(skip, given[place], new) for place, new in zip(places, formula(*operands)))

    return Formula(formula.name, gated, arity + 1)
