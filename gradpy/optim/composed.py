"""The base of the built-in optimizers whose step is more than one formula, as it takes norms or products."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core.shapes import Shape
from gradpy.engine.grad_mode import no_grad
from gradpy.formula.formula import Formula
from gradpy.optim.counting import SkippableStep, Stage, Step, gated
from gradpy.optim.fused import FusedOptimizer
from gradpy.optim.optimizer import Group, State, follow
from gradpy.primitives.pointwise import Operand
from gradpy.primitives.update import update

_NUMBERS = Formula("numbers", lambda: (), 0)  # marks the stage that only carries each parameter's numbers


class ComposedOptimizer(FusedOptimizer):
    """A subclass defines `_check`, `_shapes`, `_numbers` and `_move`.

    So that a replay gets the numbers anew, `_move` does no arithmetic on them, but hands them to formulas.
    """

    def _shapes(self, param: Tensor) -> dict[str, Shape]:
        """The tensors in a parameter's state, which start as zeros."""
        raise NotImplementedError

    def _numbers(self, group: Group, step: Step) -> Sequence[Any]:
        """Count a step of some of the group's parameters, and return the last arguments of `_move`."""
        raise NotImplementedError

    def _move(self, group: Group, param: Tensor, grad: Tensor, state: State, *numbers: Any) -> None:
        """Update one parameter and its state, through `_write`."""
        raise NotImplementedError

    def _write(self, formula: Formula, targets: list[Tensor], *operands: Operand) -> None:
        """Replace `targets` with `formula(*targets, *operands)`, unless the step is skipped."""
        if self._skip is not None:
            formula, operands = gated(formula, 0, len(formula.inputs)), (*operands, self._skip)
        update(formula, targets, *targets, *operands)

    def _stages(self, number: int, places: list[int], skip: Tensor | None, numbers_only: bool = False) -> list[Stage]:
        group = self.param_groups[number]
        params = [group["params"][place] for place in places]
        if any(each.is_complex() for each in params):
            raise RuntimeError(f"{type(self).__name__} does not support complex parameters")
        step = Step(self.state, params) if skip is None else SkippableStep(self.state, params, skip)
        numbers = self._numbers(group, step)
        for param, state in () if numbers_only else zip(params, step.states):
            for name, shape in self._shapes(param).items():
                if name not in state:
                    state[name] = param.new_zeros(shape)
                elif (state[name].device, state[name].dtype) != (param.device, param.dtype):
                    follow(state, param)
        return [*step.counts, Stage(_NUMBERS, [params], numbers)]

    @no_grad()
    def _run(self, group: Group, stages: list[Stage]) -> None:
        *counts, (_, (params,), numbers) = stages
        super()._run(group, counts)
        for i, param in enumerate(params):
            if param.numel():
                own = (each[i] if type(each) is list else each for each in numbers)
                self._move(group, param, param._grad, self.state[param], *own)  # type: ignore[arg-type]


def computed(formula: Formula, like: Tensor, *operands: Operand) -> Tensor:
    """A formula's result, with the shape of `like` and at least 32 bits."""
    result = like.new_empty(like.shape, dtype=like.dtype._compute)
    update(formula, [result], *operands)
    return result
