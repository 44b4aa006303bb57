"""Averaged stochastic gradient descent."""

from __future__ import annotations

from functools import cache
from typing import Any

from gradpy._tensor import Tensor
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import Formula
from gradpy.optim.counting import Step, choose, power
from gradpy.optim.fused import FusedOptimizer, Objective, Update, require_non_negative
from gradpy.optim.optimizer import Group, Params


@cache
def _formula(objective: Objective) -> Formula:
    def asgd(grad: Expr, param: Expr, mean: Expr, decay: Expr, lambd: Expr, eta: Expr, mu: Expr) -> tuple[Expr, ...]:
        grad, param = objective.apply(grad, param, decay)
        param = param * (1 - lambd * eta) - eta * grad
        return param, s.where(mu < 1, mean + mu * (param - mean), param)

    return Formula("asgd", asgd, 7)


def _next_rate(eta: Any, step: Any, lr: Any, lambd: Any, alpha: Any) -> Any:
    return lr / power(1 + lambd * lr * step, alpha)


def _next_weight(mu: Any, step: Any, t0: Any) -> Any:
    return 1 / choose(step - t0 > 1, step - t0, 1)


class ASGD(FusedOptimizer):
    """SGD with a falling rate, which keeps each parameter's average since step `t0` in its state, as "ax"."""

    _trademark = "lambd"
    _on_host = ("step", "eta", "mu")

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-2,
        lambd: float = 1e-4,
        alpha: float = 0.75,
        t0: float = 1e6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr, "lambd": lambd, "alpha": alpha, "t0": t0, "weight_decay": weight_decay, "foreach": foreach,
            "maximize": maximize, "differentiable": differentiable, "capturable": capturable,
        }  # fmt: skip
        super().__init__(params, defaults)

    def _check(self, group: Group) -> None:
        require_non_negative(group, "lr", "weight_decay")

    def _plan(self, group: Group, step: Step) -> Update:
        objective, decay = Objective.of(group)
        lr, lambd, count = float(group["lr"]), group["lambd"], step.count()
        eta = step.count("eta", lr, _next_rate, count, lr, lambd, group["alpha"], late=True)
        mu = step.count("mu", 1, _next_weight, count, group["t0"], late=True)
        return Update(_formula(objective), ["ax"], (decay, lambd, eta, mu))
