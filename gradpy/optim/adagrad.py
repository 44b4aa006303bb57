"""Adagrad."""

from __future__ import annotations

from functools import cache
from typing import Any

from gradpy._tensor import Tensor
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import Formula
from gradpy.optim.counting import Step
from gradpy.optim.fused import FusedOptimizer, Objective, Update, require_non_negative
from gradpy.optim.optimizer import Group, Params


@cache
def _formula(objective: Objective) -> Formula:
    def adagrad(grad: Expr, param: Expr, total: Expr, eps: Expr, decay: Expr, lr: Expr) -> tuple[Expr, ...]:
        grad, param = objective.apply(grad, param, decay)
        total = total + grad * grad
        return param - lr * (grad / (s.sqrt(total) + eps)), total

    return Formula("adagrad", adagrad, 6)


def _decayed(step: Any, lr: Any, lr_decay: Any) -> tuple[Any]:
    return (lr / (1 + (step - 1) * lr_decay),)


class Adagrad(FusedOptimizer):
    """Divides each gradient by the root of the sum of all its squares so far."""

    _trademark = "lr_decay"

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        defaults = {
            "lr": lr, "lr_decay": lr_decay, "eps": eps, "weight_decay": weight_decay,
            "initial_accumulator_value": initial_accumulator_value, "foreach": foreach, "maximize": maximize,
            "differentiable": differentiable, "fused": fused,
        }  # fmt: skip
        super().__init__(params, defaults)

    def _check(self, group: Group) -> None:
        require_non_negative(group, "lr", "lr_decay", "weight_decay", "initial_accumulator_value", "eps")

    def _plan(self, group: Group, step: Step) -> Update:
        objective, decay = Objective.of(group)
        lr = float(group["lr"])
        numbers = group["eps"], decay, *step.rates(_decayed, step.count(), lr, group["lr_decay"])
        return Update(_formula(objective), ["sum"], numbers, group["initial_accumulator_value"])
