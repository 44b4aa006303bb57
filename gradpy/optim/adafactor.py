"""Adafactor."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.core.shapes import Shape
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import formula
from gradpy.optim.composed import ComposedOptimizer, computed
from gradpy.optim.counting import Step
from gradpy.optim.fused import require_non_negative
from gradpy.optim.optimizer import Group, Params, State


@formula()
def _adafactor_variance(old: Expr, norm: Expr, count: Expr, step: Expr, decay: Expr) -> Expr:
    """`norm` is that of `count` gradients."""
    gain = s.pow(step, decay)
    return (1 - gain) * old + gain * (norm * norm / count)


@formula()
def _adafactor_direction(grad: Expr, variance: Expr, eps: Expr) -> Expr:
    return grad * s.rsqrt(s.maximum(variance, eps * eps))


@formula()
def _adafactor_factored(grad: Expr, row: Expr, column: Expr, mean: Expr, eps: Expr) -> Expr:
    return _adafactor_direction(grad, row * column / s.maximum(mean, eps), eps)[0]


@formula()
def _adafactor(
    param: Expr, direction: Expr, param_norm: Expr, direction_norm: Expr, root_count: Expr,
    step: Expr, lr: Expr, least: Expr, limit: Expr, kept: Expr, sign: Expr,
) -> Expr:  # fmt: skip
    rate = s.maximum(least, param_norm / root_count) * s.minimum(lr, s.rsqrt(step))
    return param * kept - sign * rate / s.maximum(direction_norm / (root_count * limit), 1) * direction


class Adafactor(ComposedOptimizer):
    """Like RMSprop, but keeps a matrix's mean squares only by row and by column, and steps in proportion to the
    parameter's own size, or to `eps[1]` if that is more. `d` limits the root mean square of a step's direction."""

    _trademark = "beta2_decay"

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-2,
        beta2_decay: float = -0.8,
        eps: tuple[float | None, float] = (None, 1e-3),
        d: float = 1.0,
        weight_decay: float = 0.0,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
    ) -> None:
        defaults = {
            "lr": lr, "beta2_decay": beta2_decay, "eps": eps, "d": d, "weight_decay": weight_decay,
            "foreach": foreach, "maximize": maximize,
        }  # fmt: skip
        super().__init__(params, defaults)

    def _check(self, group: Group) -> None:
        require_non_negative(group, "lr", "weight_decay")
        if not group["beta2_decay"] <= 0:
            raise ValueError(f"Invalid beta2_decay value: {group['beta2_decay']}. It must be 0 or less.")
        if not ((group["eps"][0] or 0) >= 0 and group["eps"][1] >= 0):
            raise ValueError(f"Invalid eps: {group['eps']}. Each epsilon must be 0 or more.")
        if not group["d"] >= 1:
            raise ValueError(f"Invalid clipping threshold d: {group['d']}. It must be 1 or more.")

    def _shapes(self, param: Tensor) -> dict[str, Shape]:
        if param.ndim < 2:
            return {"variance": param.shape}
        *batch, rows, columns = param.shape
        return {"row_var": (*batch, rows, 1), "col_var": (*batch, 1, columns)}

    def _numbers(self, group: Group, step: Step) -> Sequence[Any]:
        lr, (eps, least) = float(group["lr"]), group["eps"]
        eps = [dtypes.finfo(each.dtype).eps for each in step.params] if eps is None else float(eps)
        options = lr, least, group["d"], 1 - lr * group["weight_decay"], -1 if group["maximize"] else 1
        return step.count(), float(group["beta2_decay"]), eps, *map(float, options)

    def _move(self, group: Group, param: Tensor, grad: Tensor, state: State, *numbers: Any) -> None:
        (step, decay, eps, *options), wide = numbers, param.dtype._compute
        if param.ndim < 2:
            self._write(_adafactor_variance, [state["variance"]], grad, 1, step, decay)
            direction = computed(_adafactor_direction, param, grad, state["variance"], eps)
        else:
            row, column = state["row_var"], state["col_var"]
            for variance, dim in (row, -1), (column, -2):
                norm = grad.norm(2, dim, True, dtype=wide)
                self._write(_adafactor_variance, [variance], norm, grad.shape[dim], step, decay)
            direction = computed(_adafactor_factored, param, grad, row, column, row.mean(-2, True, dtype=wide), eps)
        norms = param.norm(dtype=wide), direction.norm()
        self._write(_adafactor, [param], direction, *norms, math.sqrt(param.numel()), step, *options)
