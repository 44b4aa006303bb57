"""RAdam."""

from __future__ import annotations

from functools import cache
from typing import Any

from gradpy._tensor import Tensor
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import Formula
from gradpy.optim.counting import Step, choose, root, unbiased
from gradpy.optim.fused import FusedOptimizer, Objective, Update, require_betas, require_non_negative
from gradpy.optim.optimizer import Group, Params


@cache
def _formula(objective: Objective) -> Formula:
    def radam(*operands: Expr) -> tuple[Expr, ...]:
        grad, param, mean, square, beta1, gain1, beta2, gain2, eps, decay, step_size, trust = operands
        grad, param = objective.apply(grad, param, decay)
        mean = beta1 * mean + gain1 * grad
        square = beta2 * square + gain2 * grad * grad
        return param - step_size * mean * s.where(trust, trust / (s.sqrt(square) + eps), 1), mean, square

    return Formula("radam", radam, 12)


def _rectified(step: Any, lr: Any, gain1: Any, gain2: Any) -> tuple[Any, Any]:
    """The step size, and the weight of the adaptive rate: 0 while its average has too few samples for a variance."""
    limit, weight = 2 / gain2 - 1, unbiased(gain2, step)
    samples = limit - 2 * step * (1 - weight) / weight
    spread = choose(samples > 5, (limit - 4) * (limit - 2) * samples, 1)
    return lr / unbiased(gain1, step), choose(
        samples > 5, root(weight * (samples - 4) * (samples - 2) * limit / spread), 0.0
    )


class RAdam(FusedOptimizer):
    """Rectified Adam: starts as SGD with momentum, and adapts its rates as their variance settles."""

    _trademark = "betas"

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        decoupled_weight_decay: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr, "betas": tuple(betas), "eps": eps, "weight_decay": weight_decay, "maximize": maximize,
            "foreach": foreach, "capturable": capturable, "decoupled_weight_decay": decoupled_weight_decay,
            "differentiable": differentiable,
        }  # fmt: skip
        super().__init__(params, defaults)

    def _check(self, group: Group) -> None:
        require_non_negative(group, "lr", "eps", "weight_decay")
        require_betas(group)

    def _plan(self, group: Group, step: Step) -> Update:
        objective, decay = Objective.of(group)
        lr, (beta1, beta2) = float(group["lr"]), map(float, group["betas"])
        options = beta1, 1 - beta1, beta2, 1 - beta2, group["eps"], decay
        rates = step.rates(_rectified, step.count(), lr, 1 - beta1, 1 - beta2)
        return Update(_formula(objective), ("exp_avg", "exp_avg_sq"), (*options, *rates))
