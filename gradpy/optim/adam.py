"""Adam."""

from __future__ import annotations

import importlib
from functools import cache
from typing import Any

from gradpy._tensor import Tensor
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import Formula
from gradpy.optim.counting import Step, root, unbiased
from gradpy.optim.fused import FusedOptimizer, Objective, Update, require_betas, require_non_negative
from gradpy.optim.optimizer import Group, Params

_MOMENTS = "exp_avg", "exp_avg_sq", "max_exp_avg_sq"  # only AMSGrad has the last


@cache
def _formula(objective: Objective, amsgrad: bool) -> Formula:
    def adam(*operands: Expr) -> tuple[Expr, ...]:
        grad, param, mean, square, *peak, beta1, gain1, beta2, gain2, eps, decay, step_size, correction = operands
        grad, param = objective.apply(grad, param, decay)
        mean = beta1 * mean + gain1 * grad
        square = beta2 * square + gain2 * grad * grad
        if amsgrad:
            peak = [s.maximum(peak[0], square)]
        spread = s.sqrt(peak[0] if amsgrad else square) / correction + eps
        return param - step_size * (mean / spread), mean, square, *peak

    return Formula("adam", adam, 13 if amsgrad else 12)


def _corrections(step: Any, lr: Any, gain1: Any, gain2: Any) -> tuple[Any, Any]:
    return lr / unbiased(gain1, step), root(unbiased(gain2, step))


class Adam(FusedOptimizer):
    """Adam: steps along the running mean of each gradient, divided by its running root mean square."""

    _trademark = "betas"

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
        decoupled_weight_decay: bool = False,
    ) -> None:
        defaults = {
            "lr": lr, "betas": tuple(betas), "eps": eps, "weight_decay": weight_decay, "amsgrad": amsgrad,
            "maximize": maximize, "foreach": foreach, "capturable": capturable, "differentiable": differentiable,
            "fused": fused, "decoupled_weight_decay": decoupled_weight_decay,
        }  # fmt: skip
        super().__init__(params, defaults)

    def _check(self, group: Group) -> None:
        require_non_negative(group, "lr", "eps", "weight_decay")
        require_betas(group)

    def _plan(self, group: Group, step: Step) -> Update:
        objective, decay = Objective.of(group)
        lr, (beta1, beta2) = float(group["lr"]), map(float, group["betas"])
        options = beta1, 1 - beta1, beta2, 1 - beta2, group["eps"], decay
        corrections = step.rates(_corrections, step.count(), lr, 1 - beta1, 1 - beta2)
        moments = _MOMENTS if group["amsgrad"] else _MOMENTS[:2]
        return Update(_formula(objective, group["amsgrad"]), moments, (*options, *corrections))


def __getattr__(name: str) -> Any:
    """Older pickles look for `AdamW` here."""
    if name == "AdamW":
        return importlib.import_module("gradpy.optim.adamw").AdamW
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
