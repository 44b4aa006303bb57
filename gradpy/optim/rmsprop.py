"""RMSprop."""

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
def _formula(objective: Objective, has_momentum: bool, centered: bool) -> Formula:
    def rmsprop(*operands: Expr) -> tuple[Expr, ...]:
        grad, param, square, *extras, alpha, gain, eps, decay, momentum, lr = operands
        grad, param = objective.apply(grad, param, decay)
        variance = square = alpha * square + gain * grad * grad
        if centered:
            mean = extras[-1] = alpha * extras[-1] + gain * grad
            variance = square - mean * mean
        change = grad / (s.sqrt(variance) + eps)
        if has_momentum:
            change = extras[0] = momentum * extras[0] + change
        return param - lr * change, square, *extras

    return Formula("rmsprop", rmsprop, 9 + has_momentum + centered)


class RMSprop(FusedOptimizer):
    """Divides each gradient by its running root mean square, or if `centered` by its running deviation."""

    _trademark = "alpha"

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr, "momentum": momentum, "alpha": alpha, "eps": eps, "centered": centered,
            "weight_decay": weight_decay, "capturable": capturable, "foreach": foreach, "maximize": maximize,
            "differentiable": differentiable,
        }  # fmt: skip
        super().__init__(params, defaults)

    def _check(self, group: Group) -> None:
        require_non_negative(group, "lr", "eps", "momentum", "weight_decay", "alpha")

    def _plan(self, group: Group, step: Step) -> Update:
        objective, decay = Objective.of(group)
        alpha, momentum, centered = float(group["alpha"]), float(group["momentum"]), bool(group["centered"])
        options = alpha, 1 - alpha, group["eps"], decay, momentum, float(group["lr"])
        names = ["square_avg"] + ["momentum_buffer"] * (momentum > 0) + ["grad_avg"] * centered
        step.count()
        return Update(_formula(objective, momentum > 0, centered), names, options)
