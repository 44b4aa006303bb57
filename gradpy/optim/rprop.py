"""Resilient backpropagation."""

from __future__ import annotations

from functools import cache

from gradpy._tensor import Tensor
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import Formula
from gradpy.optim.counting import Step
from gradpy.optim.fused import FusedOptimizer, Update, require_non_negative
from gradpy.optim.optimizer import Group, Params


@cache
def _formula(maximize: bool) -> Formula:
    def rprop(*operands: Expr) -> tuple[Expr, ...]:
        grad, param, previous, size, shrink, grow, least, most = operands
        grad = -grad if maximize else grad
        trend = grad * previous
        size = s.minimum(s.maximum(size * s.where(trend > 0, grow, s.where(trend < 0, shrink, 1)), least), most)
        grad = s.where(trend < 0, 0, grad)  # after a turn, it rests for one step
        return param - s.sign(grad) * size, grad, size

    return Formula("rprop", rprop, 8)


class Rprop(FusedOptimizer):
    """Uses only each gradient's sign. An element's step grows while the sign holds, and shrinks when it turns."""

    _trademark = "etas"

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-2,
        etas: tuple[float, float] = (0.5, 1.2),
        step_sizes: tuple[float, float] = (1e-6, 50),
        *,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr, "etas": etas, "step_sizes": step_sizes, "foreach": foreach, "maximize": maximize,
            "differentiable": differentiable, "capturable": capturable,
        }  # fmt: skip
        super().__init__(params, defaults)

    def _check(self, group: Group) -> None:
        require_non_negative(group, "lr")
        if not 0 < group["etas"][0] < 1 < group["etas"][1]:
            raise ValueError(f"Invalid etas: {group['etas']}. The first must be between 0 and 1, the second above 1.")

    def _plan(self, group: Group, step: Step) -> Update:
        step.count()
        numbers = *group["etas"], *group["step_sizes"]
        return Update(_formula(group["maximize"]), ("prev", "step_size"), numbers, (0, float(group["lr"])))
