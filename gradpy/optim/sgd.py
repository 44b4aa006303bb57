"""Stochastic gradient descent."""

from __future__ import annotations

from functools import cache
from typing import Any

from gradpy._tensor import Tensor
from gradpy.formula.expr import Expr
from gradpy.formula.formula import Formula
from gradpy.ops.creation import zeros_like
from gradpy.optim.fused import Call, FusedOptimizer, Objective, Pairs, has_moved, require_non_negative
from gradpy.optim.optimizer import Group, Params, follow
from gradpy.optim.skipping import choose


@cache
def _formula(objective: Objective, has_momentum: bool, nesterov: bool) -> Formula:
    def sgd(param: Expr, grad: Expr, lr: Expr, decay: Expr, *rest: Expr) -> tuple[Expr, ...]:
        grad, param = objective.apply(grad, param, decay)
        if not has_momentum:
            return (param - lr * grad,)
        velocity, momentum, gain = rest
        velocity = momentum * velocity + gain * grad
        return param - lr * (grad + momentum * velocity if nesterov else velocity), velocity

    return Formula("sgd", sgd, 7 if has_momentum else 4)


def _gain(step: Any, dampening: Any) -> tuple[Any]:
    return (choose(step > 1, 1 - dampening, 1),)


class SGD(FusedOptimizer):
    """Stochastic gradient descent, with optional momentum (plain or Nesterov's) and weight decay."""

    _trademark = "dampening"

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        defaults = {
            "lr": lr, "momentum": momentum, "dampening": dampening, "weight_decay": weight_decay,
            "nesterov": nesterov, "maximize": maximize, "foreach": foreach, "differentiable": differentiable,
            "fused": fused,
        }  # fmt: skip
        if nesterov and (momentum <= 0 or dampening != 0):
            raise ValueError("Nesterov momentum requires a momentum and zero dampening")
        super().__init__(params, defaults)

    def _check(self, group: Group) -> None:
        require_non_negative(group, "lr", "momentum", "weight_decay")

    def _plan(self, group: Group, pairs: Pairs) -> tuple[Formula, list[Call]]:
        objective, decay = Objective.of(group)
        lr, momentum = float(group["lr"]), float(group["momentum"])
        calls: list[Call] = []
        for param, grad in pairs:
            if not momentum:
                calls.append(([param], (param, grad, lr, decay)))
                continue
            state, gain = self.state[param], 1.0 - group["dampening"]
            if self._skippable and group["dampening"]:  # only a count can tell which gradient is the first to be taken
                state.setdefault("step", float(state.get("momentum_buffer") is not None))
                step, targets = self._advance(param, ["momentum_buffer"])
                calls.append(
                    (
                        targets,
                        (param, grad, lr, decay, targets[1], momentum, *self._rates(_gain, step, group["dampening"])),
                    )
                )
                continue
            if state.get("momentum_buffer") is None:  # the first gradient is taken whole
                state["momentum_buffer"], gain = zeros_like(param), 1.0
            elif has_moved(param, state["momentum_buffer"]):
                follow(state, param)
            velocity = state["momentum_buffer"]
            calls.append(([param, velocity], (param, grad, lr, decay, velocity, momentum, gain)))
        return _formula(objective, momentum != 0, group["nesterov"]), calls
