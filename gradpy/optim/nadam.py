"""NAdam."""

from __future__ import annotations

from functools import cache
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import Formula
from gradpy.optim.counting import Step, unbiased
from gradpy.optim.fused import FusedOptimizer, Objective, Update, require_betas, require_non_negative
from gradpy.optim.optimizer import Group, Params


@cache
def _formula(objective: Objective) -> Formula:
    def nadam(*operands: Expr) -> tuple[Expr, ...]:
        grad, param, mean, square, beta1, gain1, beta2, gain2, eps, decay, grad_rate, mean_rate, correction = operands
        grad, param = objective.apply(grad, param, decay)
        mean = beta1 * mean + gain1 * grad
        square = beta2 * square + gain2 * grad * grad
        return param - (grad_rate * grad + mean_rate * mean) / (s.sqrt(square / correction) + eps), mean, square

    return Formula("nadam", nadam, 13)


def _momentum(step: Any, beta1: Any, decay: Any) -> Any:
    return beta1 * (0.5 + 0.5 * unbiased(0.04, step * decay))


def _times_momentum(product: Any, *schedule: Any) -> Any:
    momentum = _momentum(*schedule)
    return product * (momentum if isinstance(momentum, Expr) else dtypes.rounded(momentum, dtypes.float32))


def _rates(step: Any, beta1: Any, decay: Any, product: Any, lr: Any, gain2: Any) -> tuple[Any, Any, Any]:
    """`product` is that of every step's momentum so far."""
    now, ahead = _momentum(step, beta1, decay), _momentum(step + 1, beta1, decay)
    return lr * (1 - now) / (1 - product), lr * ahead / (1 - product * ahead), unbiased(gain2, step)


class NAdam(FusedOptimizer):
    """Adam with Nesterov's momentum, which grows as training goes on."""

    _trademark = "momentum_decay"
    _on_host = ("step", "mu_product")

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum_decay: float = 4e-3,
        decoupled_weight_decay: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr, "betas": tuple(betas), "eps": eps, "weight_decay": weight_decay, "momentum_decay": momentum_decay,
            "decoupled_weight_decay": decoupled_weight_decay, "maximize": maximize, "foreach": foreach,
            "capturable": capturable, "differentiable": differentiable,
        }  # fmt: skip
        super().__init__(params, defaults)

    def _check(self, group: Group) -> None:
        require_non_negative(group, "lr", "eps", "weight_decay", "momentum_decay")
        require_betas(group)

    def _plan(self, group: Group, step: Step) -> Update:
        objective, decay = Objective.of(group)
        lr, (beta1, beta2) = float(group["lr"]), map(float, group["betas"])
        options = beta1, 1 - beta1, beta2, 1 - beta2, group["eps"], decay
        schedule = step.count(), beta1, group["momentum_decay"]
        product = step.count("mu_product", 1, _times_momentum, *schedule)
        rates = step.rates(_rates, *schedule, product, lr, 1 - beta2)
        return Update(_formula(objective), ("exp_avg", "exp_avg_sq"), (*options, *rates))
