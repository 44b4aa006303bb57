"""Counts an optimizer's steps, and works out the numbers that depend on the count, such as a bias correction.

That is the host's work, unless a flag on the GPU may cancel the step, which is how `GradScaler` avoids waiting. Then
the count is kept on the device, and the kernel works out the rest. An optimizer writes those numbers once, for floats
and expressions alike. A list has one value for each parameter, and anything else serves them all.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr, as_expr
from gradpy.formula.formula import Formula
from gradpy.ops.from_data import tensor
from gradpy.optim.optimizer import State
from gradpy.primitives.memory import cells_of

Rates = Callable[..., tuple[Any, ...]]  # takes the step's number, and then any others


class Stage(NamedTuple):
    """The arguments of `update_each`."""

    formula: Formula
    targets: list[list[Tensor]]
    operands: Sequence[Any]


def unbiased(gain: Any, step: Any) -> Any:
    """The weight that a running mean has gathered after `step` steps: `1 - (1 - gain) ** step`."""
    if isinstance(step, Expr):
        return -s.expm1(step * s.log1p(-gain))  # in float32, the subtraction would cancel
    return 1 - (1 - gain) ** step


def root(value: Any) -> Any:
    return s.sqrt(value) if isinstance(value, Expr) else math.sqrt(max(value, 0))


def power(base: Any, exponent: Any) -> Any:
    return s.pow(base, exponent) if isinstance(base, Expr) else base**exponent


def choose(condition: Any, if_so: Any, otherwise: Any) -> Any:
    return s.where(condition, if_so, otherwise) if isinstance(condition, Expr) else if_so if condition else otherwise


def _next(step: Any) -> Any:
    return step + 1


class Step:
    """One step of some parameters, while the optimizer plans it."""

    def __init__(self, state: Mapping[Tensor, State], params: list[Tensor]) -> None:
        self.params, self._state = params, state
        self._states: list[State] = []
        self.counts: list[Stage] = []  # those that are left to the device

    @property
    def states(self) -> list[State]:
        """Asking for them creates them."""
        self._states = self._states or list(map(self._state.__getitem__, self.params))
        return self._states

    def count(
        self, name: str = "step", start: float = 0, change: Callable[..., Any] = _next, *others: Any, late: bool = False
    ) -> Any:
        """Replace a number in each parameter's state with `change(number, *others)`, and return that.

        With `late`, that is for the next step, and this one gets the number as it was.
        """
        cells = cells_of([state.get(name) for state in self.states])
        if len(cells) < len(self.params):
            cells = cells_of([_on_host(state, name, start) for state in self.states])
        old = list(map(np.ndarray.item, cells))
        alike = old.count(old[0]) == len(old) and list not in map(type, others)
        new = [change(old[0], *others)] * len(old) if alike else map(change, old, *map(_listed, others))
        for cell, value in zip(cells, new):
            cell[0] = value
        if late:
            return old[0] if alike else old
        return cells[0].item() if alike else [each.item() for each in cells]  # as rounded

    def rates(self, rates: Rates, *numbers: Any) -> Sequence[Any]:
        """A formula's last operands: `rates(*numbers)`."""
        if list not in map(type, numbers):
            return rates(*numbers)
        return [list(each) for each in zip(*map(rates, *map(_listed, numbers)))]

    def stages(self, update: Stage) -> list[Stage]:
        return [update]


def _listed(value: Any) -> Any:
    return value if type(value) is list else itertools.repeat(value)


def _on_host(state: State, name: str, start: float) -> Tensor:
    """On cpu, reading it never waits."""
    value = state.get(name, start)
    if not (isinstance(value, Tensor) and value.is_cpu):
        value = state[name] = tensor(float(value), dtype=dtypes.float32, device="cpu")
    return value


class SkippableStep(Step):
    """A step that changes nothing if `skip` is not zero."""

    def __init__(self, state: Mapping[Tensor, State], params: list[Tensor], skip: Tensor) -> None:
        super().__init__(state, params)
        self._skip = skip
        self._late: list[Stage] = []
        self._rates: tuple[Rates, int] | None = None

    def count(
        self, name: str = "step", start: float = 0, change: Callable[..., Any] = _next, *others: Any, late: bool = False
    ) -> Any:
        for param, state in zip(self.params, self.states):
            value = state.get(name, start)
            if not (isinstance(value, Tensor) and value.device == param.device):
                state[name] = param.new_full((), float(value), dtype=dtypes.accumulator(param.dtype))
        counts = [state[name] for state in self.states]
        formula = gated(_traced(change, 1 + len(others)), 0, 1 + len(others))
        (self._late if late else self.counts).append(Stage(formula, [counts], (counts, *others, self._skip)))
        return counts

    def rates(self, rates: Rates, *numbers: Any) -> Sequence[Any]:
        self._rates = rates, len(numbers)
        return numbers

    def stages(self, update: Stage) -> list[Stage]:
        formula, targets, operands = update
        formula = gated(formula, 1, len(operands), self._rates) if targets else formula
        return [*self.counts, Stage(formula, targets, (*operands, self._skip)), *self._late]


@cache
def _traced(change: Callable[..., Any], arity: int) -> Formula:
    return Formula("count", change, arity)


@cache
def gated(formula: Formula, first: int, arity: int, rates: tuple[Rates, int] | None = None) -> Formula:
    """With one more operand. Where that is true, the results are the operands from `first` on."""

    def unless(*given: Expr) -> tuple[Expr, ...]:
        *operands, skip = given
        if rates:
            operands[-rates[1] :] = map(as_expr, rates[0](*operands[-rates[1] :]))
        return tuple(s.where(skip, old, new) for old, new in zip(given[first:], formula(*operands)))

    return Formula(formula.name, unless, arity + 1)
