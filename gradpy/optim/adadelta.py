"""Adadelta."""

from __future__ import annotations

from functools import cache

from gradpy._tensor import Tensor
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import Formula
from gradpy.optim.counting import Step
from gradpy.optim.fused import FusedOptimizer, Objective, Update, require_non_negative
from gradpy.optim.optimizer import Group, Params


@cache
def _formula(objective: Objective) -> Formula:
    def adadelta(*operands: Expr) -> tuple[Expr, ...]:
        grad, param, square, change_square, rho, gain, eps, decay, lr = operands
        grad, param = objective.apply(grad, param, decay)
        square = rho * square + gain * grad * grad
        change = s.sqrt(change_square + eps) / s.sqrt(square + eps) * grad
        return param - lr * change, square, rho * change_square + gain * change * change

    return Formula("adadelta", adadelta, 9)


class Adadelta(FusedOptimizer):
    """Scales each gradient by the running root mean square of past steps, over that of past gradients."""

    _trademark = "rho"

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        capturable: bool = False,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr, "rho": rho, "eps": eps, "weight_decay": weight_decay, "maximize": maximize,
            "capturable": capturable, "foreach": foreach, "differentiable": differentiable,
        }  # fmt: skip
        super().__init__(params, defaults)

    def _check(self, group: Group) -> None:
        require_non_negative(group, "lr", "eps", "weight_decay")
        if not 0 <= group["rho"] <= 1:
            raise ValueError(f"Invalid rho value: {group['rho']}. It must be between 0 and 1.")

    def _plan(self, group: Group, step: Step) -> Update:
        objective, decay = Objective.of(group)
        rho = float(group["rho"])
        options = rho, 1 - rho, group["eps"], decay, float(group["lr"])
        step.count()
        return Update(_formula(objective), ("square_avg", "acc_delta"), options)
