"""Stochastic gradient descent."""

from __future__ import annotations

from functools import cache
from typing import Any

from gradpy._tensor import Tensor
from gradpy.formula.expr import Expr
from gradpy.formula.formula import Formula
from gradpy.optim.counting import SkippableStep, Step, choose
from gradpy.optim.fused import FusedOptimizer, Objective, Update, require_non_negative
from gradpy.optim.optimizer import Group, Params


@cache
def _formula(objective: Objective, has_momentum: bool, nesterov: bool) -> Formula:
    def plain(grad: Expr, param: Expr, lr: Expr, decay: Expr) -> Expr:
        grad, param = objective.apply(grad, param, decay)
        return param - lr * grad

    def heavy(*operands: Expr) -> tuple[Expr, ...]:
        grad, param, velocity, lr, decay, momentum, gain = operands
        grad, param = objective.apply(grad, param, decay)
        velocity = momentum * velocity + gain * grad
        return param - lr * (grad + momentum * velocity if nesterov else velocity), velocity

    return Formula("sgd", heavy, 7) if has_momentum else Formula("sgd", plain, 4)


def _gain(step: Any, dampening: Any) -> tuple[Any]:
    return (choose(step > 1, 1 - dampening, 1),)


class SGD(FusedOptimizer):
    """Stochastic gradient descent, with optional momentum (plain or Nesterov's) and weight decay."""

    _trademark = "dampening"

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        defaults = {
            "lr": lr, "momentum": momentum, "dampening": dampening, "weight_decay": weight_decay,
            "nesterov": nesterov, "maximize": maximize, "foreach": foreach, "differentiable": differentiable,
            "fused": fused,
        }  # fmt: skip
        if nesterov and (momentum <= 0 or dampening != 0):
            raise ValueError("Nesterov momentum requires a momentum and zero dampening")
        super().__init__(params, defaults)

    def _check(self, group: Group) -> None:
        require_non_negative(group, "lr", "momentum", "weight_decay")

    def _plan(self, group: Group, step: Step) -> Update:
        objective, decay = Objective.of(group)
        lr, momentum = float(group["lr"]), float(group["momentum"])
        formula, dampening = _formula(objective, momentum != 0, group["nesterov"]), group["dampening"]
        if not momentum:
            return Update(formula, (), (lr, decay))
        counts = [float(state.get("momentum_buffer") is not None) for state in step.states]
        if isinstance(step, SkippableStep) and dampening:  # only a count can tell which gradient is the first taken
            for state, count in zip(step.states, counts):
                state.setdefault("step", count)
            gain = step.rates(_gain, step.count(), dampening)
        else:  # the first gradient is taken whole
            gain = [[1 - count * dampening for count in counts]]
        return Update(formula, ["momentum_buffer"], (lr, decay, momentum, *gain))
