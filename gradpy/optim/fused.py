"""The base of the built-in optimizers, which update a parameter and its state with one kernel.

Options that switch a term on or off choose the formula. Every number is an operand of it, so that a new
rate compiles nothing. Sums such as `1 - beta` are made on the host, where they have double precision.
"""

from __future__ import annotations

import contextlib
import inspect
import itertools
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

from gradpy._tensor import Tensor
from gradpy.engine import repeat
from gradpy.engine.grad_mode import enable_grad
from gradpy.formula.expr import Expr
from gradpy.formula.formula import Formula
from gradpy.ops.creation import full_like
from gradpy.optim.counting import SkippableStep, Stage, Step
from gradpy.optim.optimizer import ON_HOST, Group, Optimizer, follow
from gradpy.primitives.memory import values_of
from gradpy.primitives.update import update_each


class Update(NamedTuple):
    """The formula takes a gradient, its parameter, the named `state` and the `numbers`. It gives the parameter and
    the state anew. New state is full of `start`, which may give a value for each name."""

    formula: Formula
    state: Sequence[str]
    numbers: Sequence[Any]
    start: float | tuple[float, ...] = 0


class Objective(NamedTuple):
    """The options that say what is minimized, which every optimizer treats alike."""

    maximize: bool
    decays: bool
    decoupled: bool  # the decay shrinks the parameter, instead of adding to its gradient

    @staticmethod
    def of(group: Group) -> tuple[Objective, float]:
        """A group's objective, and the value of its `decay` operand."""
        decay, decoupled = float(group["weight_decay"]), group.get("decoupled_weight_decay", False)
        objective = Objective(group["maximize"], decay != 0, decoupled)
        return objective, 1 - float(group["lr"]) * decay if decoupled else decay

    def apply(self, grad: Expr, param: Expr, decay: Expr) -> tuple[Expr, Expr]:
        """The gradient to descend, and the parameter to start from."""
        if self.maximize:
            grad = -grad
        if not self.decays:
            return grad, param
        return (grad, param * decay) if self.decoupled else (grad + decay * param, param)


class FusedOptimizer(Optimizer):
    """A subclass defines `_check` and `_plan`. `foreach`, `fused` and `capturable` change nothing."""

    _trademark: ClassVar[str]  # an option that unrelated optimizers lack
    _skip: Tensor | None = None  # during a step that is cancelled if this is not zero

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update each parameter that has a gradient. `closure` recomputes the loss first, which is returned."""
        loss = None
        if closure is not None:
            with enable_grad():
                loss = closure()
        for number, group in enumerate(self.param_groups):
            places = [place for place, param in enumerate(group["params"]) if param._grad is not None]
            repeats = len(set(group["params"])) < len(group["params"])  # such a parameter takes one step after another
            for chosen in [[place] for place in places] if repeats else filter(None, [places]):
                stages = self._recorded_stages if repeat.current.capture else self._stages
                self._run(group, stages(number, chosen, self._skip))
        return loss

    def _run(self, group: Group, stages: list[Stage]) -> None:
        for formula, targets, operands in stages:
            update_each(formula, targets, *operands)

    @property
    def _skips_on_device(self) -> bool:
        """A `step` that has been replaced may do anything, so it is not called at all for a step that is skipped."""
        return "step" not in vars(self) and inspect.unwrap(type(self).step) is inspect.unwrap(FusedOptimizer.step)

    @contextlib.contextmanager
    def _unless(self, skip: Tensor) -> Iterator[None]:
        self._skip = skip
        try:
            yield
        finally:
            del self._skip

    def _check_saved(self, groups: list[Group]) -> None:
        for group in groups:
            if self._trademark not in group:
                raise ValueError(f"this is not the state of {type(self).__name__}: it has no {self._trademark!r}")

    def _complete(self, group: Group) -> None:
        super()._complete(group)
        if group.get("differentiable"):
            raise NotImplementedError("differentiable=True is not supported: an optimizer's step is not recorded")
        self._check(group)

    def _check(self, group: Group) -> None:
        """Raise `ValueError` for a bad option."""
        raise NotImplementedError

    def _plan(self, group: Group, step: Step) -> Update:
        """Count a step of some of the group's parameters, and say how to update them."""
        raise NotImplementedError

    def _stages(self, number: int, places: list[int], skip: Tensor | None, numbers_only: bool = False) -> list[Stage]:
        """What updates the parameters at these places in a group. With `numbers_only`, the update has no tensors."""
        group = self.param_groups[number]
        params = list(map(group["params"].__getitem__, places))
        step = Step(self.state, params) if skip is None else SkippableStep(self.state, params, skip)
        update = self._plan(group, step)
        if numbers_only:
            return step.stages(Stage(update.formula, [], update.numbers))
        targets = [params, *_kept(step, update)]
        return step.stages(Stage(update.formula, targets, ([x._grad for x in params], *targets, *update.numbers)))

    def _recorded_stages(self, number: int, places: list[int], skip: Tensor | None) -> list[Stage]:
        """`_stages` for `compile`, which plans again before each replay to count the step and get its numbers."""
        owner, planned = weakref.proxy(self), list[Stage]()

        def first() -> list[float]:
            planned.extend(self._stages(number, places, skip))
            for value in (state.get(name) for state in self.state.values() for name in ON_HOST):
                if isinstance(value, Tensor) and value.is_cpu and skip is None:
                    values_of(value)  # tells the recorder that the host reads it
            return _numbers(planned, len(places))

        def again() -> list[float]:
            return _numbers(owner._stages(number, places, skip, numbers_only=True), len(places))

        live = iter(repeat.each_time(again, self, first))
        return [
            Stage(formula, targets, [[next(live) for _ in places] if _is_numeric(x) else x for x in operands])
            for formula, targets, operands in planned
        ]


def _kept(step: Step, update: Update) -> list[list[Tensor]]:
    """The tensors of each name in the parameters' states."""
    starts = update.start if isinstance(update.start, tuple) else itertools.repeat(update.start)
    states = step.states if update.state else []
    for name, start in zip(update.state, starts):
        for param, state in zip(step.params, states):
            if state.get(name) is None:  # at the first step, or the first since its option was turned on
                value: Any = complex(start, start) if param.is_complex() else start
                state[name] = full_like(param, value)
    for param, state in zip(step.params, states):
        ours, theirs = param._array, state[update.state[0]]._array
        if ours.storage.backend is not theirs.storage.backend or ours.layout.dtype is not theirs.layout.dtype:
            follow(state, param)
    return [[state[name] for state in states] for name in update.state]


def _is_numeric(operand: Any) -> bool:
    return not isinstance(operand[0] if type(operand) is list else operand, Tensor)


def _numbers(stages: list[Stage], count: int) -> list[float]:
    """Each parameter gets its own, as counts that are equal now may not be at a replay."""
    numbers: list[float] = []
    for stage in stages:
        for each in stage.operands:
            if type(each) is float:
                numbers += [each] * count
            elif _is_numeric(each):
                numbers += map(float, each if type(each) is list else [each] * count)
    return numbers


def require_non_negative(group: Group, *names: str) -> None:
    for name in names:
        if not group[name] >= 0:
            raise ValueError(f"Invalid {name} value: {group[name]}. It must be 0 or more.")


def require_betas(group: Group) -> None:
    if len(group["betas"]) != 2 or not all(0 <= beta < 1 for beta in group["betas"]):
        raise ValueError(f"Invalid betas: {group['betas']}. They must be two numbers, at least 0 and below 1.")
