"""The base of the built-in optimizers, which update a parameter and its state with one kernel.

Options that switch a term on or off choose the formula. Every number is an operand of it, so that a new
rate compiles nothing. Sums such as `1 - beta` are made on the host, where they have double precision.
"""

from __future__ import annotations

import contextlib
import inspect
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.engine import repeat
from gradpy.engine.grad_mode import enable_grad
from gradpy.formula.expr import Expr
from gradpy.formula.formula import Formula
from gradpy.ops.creation import full_like
from gradpy.ops.from_data import tensor
from gradpy.optim.optimizer import Group, Optimizer, State, follow
from gradpy.optim.skipping import Call, Rates, SkippableStep, Stage
from gradpy.primitives.memory import values_of
from gradpy.primitives.update import update_each

Pairs = list[tuple[Tensor, Tensor]]  # parameters, each with its gradient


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
    _skippable: SkippableStep | None = None  # while such a step is planned

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update each parameter that has a gradient. `closure` recomputes the loss first, which is returned."""
        loss = None
        if closure is not None:
            with enable_grad():
                loss = closure()
        for number, group in enumerate(self.param_groups):
            pairs = [(param, param._grad) for param in group["params"] if param._grad is not None]
            capturing = repeat.current.capture
            for stage in self._plan_each_time(number, pairs) if capturing else self._stages(group, pairs, self._skip):
                update_each(*stage)
        return loss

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

    def _stages(self, group: Group, pairs: Pairs, skip: Tensor | None) -> list[Stage]:
        if skip is None:
            return [self._plan(group, pairs)]
        self._skippable = step = SkippableStep()
        try:
            return step.stages(self._plan(group, pairs), skip)
        finally:
            del self._skippable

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

    def _plan(self, group: Group, pairs: Pairs) -> tuple[Formula, list[Call]]:
        """The formula of one step for `group`, and a call of it for each parameter."""
        raise NotImplementedError

    def _plan_each_time(self, number: int, pairs: Pairs) -> list[Stage]:
        """`_stages` for `compile`, which plans again before each replay to count the step and get its numbers."""
        group, planned = self.param_groups[number], list[Stage]()
        places = [i for i, param in enumerate(group["params"]) if param._grad is not None]
        owner, skip = weakref.proxy(self), self._skip

        def first() -> list[float]:
            planned.extend(self._stages(group, pairs, skip))
            return _numbers(planned)

        def again() -> list[float]:
            group = owner.param_groups[number]
            params = [group["params"][i] for i in places]
            return _numbers(owner._stages(group, list(zip(params, params)), skip))  # no number depends on a gradient

        live = iter(repeat.each_time(again, self, first))
        return [
            (formula, [(outs, [x if isinstance(x, Tensor) else next(live) for x in args]) for outs, args in calls])
            for formula, calls in planned
        ]

    def _rates(self, rates: Rates, *numbers: Any) -> tuple[Any, ...]:
        """A formula's last operands, which depend on the step's number: `rates(*numbers)`."""
        return rates(*numbers) if self._skippable is None else self._skippable.defer(rates, numbers)

    def _advance(self, param: Tensor, names: Sequence[str], start: float = 0) -> tuple[Any, list[Tensor]]:
        """Count a step. Return its number, for `_rates`, and its targets: `param`, then the named state, first full
        of `start`."""
        state = self.state[param]
        step: Any
        if self._skippable is None:
            count = host_number(state, "step", 0)
            count[()] = step = count.item() + 1
        else:
            step = self._skippable.tally(state, "step", param, 0, _next)
        targets = [param]
        for name in names:
            if (kept := state.get(name)) is None:  # at the first step, or the first since its option was turned on
                kept = state[name] = full_like(param, start)
            targets.append(kept)
        if has_moved(param, targets[1]):
            follow(state, param)
            targets[1:] = [state[name] for name in names]
        return step, targets


def has_moved(param: Tensor, kept: Tensor) -> bool:
    """Whether a parameter has left its state on another device, or in another dtype."""
    ours, theirs = param._array, kept._array  # not the properties, as this runs for each parameter at each step
    return ours.storage.backend is not theirs.storage.backend or ours.layout.dtype is not theirs.layout.dtype


def _next(step: Expr) -> Expr:
    return step + 1


def _numbers(stages: list[Stage]) -> list[float]:
    return [
        float(each) for _, calls in stages for _, operands in calls for each in operands if not isinstance(each, Tensor)
    ]


def host_number(state: State, name: str, start: float) -> np.ndarray:
    """The memory of a number in a parameter's state. It stays on cpu, so reading it never waits."""
    value = state.get(name, start)
    if not (isinstance(value, Tensor) and value.is_cpu):
        value = state[name] = tensor(float(value), dtype=dtypes.float32, device="cpu")
    return values_of(value)


def require_non_negative(group: Group, *names: str) -> None:
    for name in names:
        if not group[name] >= 0:
            raise ValueError(f"Invalid {name} value: {group[name]}. It must be 0 or more.")


def require_betas(group: Group) -> None:
    if len(group["betas"]) != 2 or not all(0 <= beta < 1 for beta in group["betas"]):
        raise ValueError(f"Invalid betas: {group['betas']}. They must be two numbers, at least 0 and below 1.")
