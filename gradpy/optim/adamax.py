"""Adamax."""

from __future__ import annotations

from functools import cache
from typing import Any

from gradpy._tensor import Tensor
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import Formula
from gradpy.optim.counting import Step, unbiased
from gradpy.optim.fused import FusedOptimizer, Objective, Update, require_betas, require_non_negative
from gradpy.optim.optimizer import Group, Params


@cache
def _formula(objective: Objective) -> Formula:
    def adamax(*operands: Expr) -> tuple[Expr, ...]:
        grad, param, mean, peak, beta1, gain1, beta2, eps, decay, step_size = operands
        grad, param = objective.apply(grad, param, decay)
        mean = beta1 * mean + gain1 * grad
        peak = s.maximum(beta2 * peak, s.abs(grad) + eps)
        return param - step_size * (mean / peak), mean, peak

    return Formula("adamax", adamax, 10)


def _step_size(step: Any, lr: Any, gain: Any) -> tuple[Any]:
    return (lr / unbiased(gain, step),)


class Adamax(FusedOptimizer):
    """Adam that divides by a fading maximum of each gradient's size."""

    _trademark = "betas"

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr, "betas": tuple(betas), "eps": eps, "weight_decay": weight_decay, "foreach": foreach,
            "maximize": maximize, "differentiable": differentiable, "capturable": capturable,
        }  # fmt: skip
        super().__init__(params, defaults)

    def _check(self, group: Group) -> None:
        require_non_negative(group, "lr", "eps", "weight_decay")
        require_betas(group)

    def _plan(self, group: Group, step: Step) -> Update:
        objective, decay = Objective.of(group)
        lr, (beta1, beta2) = float(group["lr"]), map(float, group["betas"])
        options = beta1, 1 - beta1, beta2, group["eps"], decay
        rates = step.rates(_step_size, step.count(), lr, 1 - beta1)
        return Update(_formula(objective), ("exp_avg", "exp_inf"), (*options, *rates))
