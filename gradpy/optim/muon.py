"""Muon."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.core.shapes import Shape
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.optim.composed import ComposedOptimizer, computed
from gradpy.optim.counting import Step
from gradpy.optim.fused import require_non_negative
from gradpy.optim.optimizer import Group, Params, State

_MOST_STEPS = 99
_RATE_FACTORS: dict[str, Callable[[int, int], float]] = {  # of a matrix's rows and columns
    "original": lambda rows, columns: math.sqrt(max(1, rows / max(columns, 1))),
    "match_rms_adamw": lambda rows, columns: 0.2 * math.sqrt(max(rows, columns)),
}

# PyTorch orthogonalises in bfloat16. These round where it does, and the products run in float32.
_short = s.rounded_to(dtypes.bfloat16)
_SHORT = Formula("muon", lambda x: _short(x), 1)
_UNIT = Formula("muon", lambda x, norm, eps: _short(x / s.maximum(_short(norm), eps)), 3)
_BLEND = Formula("muon", lambda x, y, a, b: _short(a * x + b * y), 4)
_MOMENTUM = Formula("muon", lambda velocity, grad, gain: velocity + gain * (grad - velocity), 3)
_DESCEND = Formula("muon", lambda param, direction, kept, rate: param * kept - rate * direction, 4)


def _orthogonalised(x: Tensor, steps: int, a: float, b: float, c: float, eps: float) -> Tensor:
    """Bring all the singular values of `x` near 1, by the Newton-Schulz iteration `s = a*s + b*s**3 + c*s**5`."""
    if x.shape[0] > x.shape[1]:  # the Gram matrix of the shorter side is smaller
        return _orthogonalised(x.T, steps, a, b, c, eps).T
    x = computed(_UNIT, x, x, x.norm(), eps)
    for _ in range(steps):
        gram = x @ x.T
        gram = computed(_SHORT, gram, gram)
        terms = computed(_BLEND, gram, gram, gram @ gram, b, c)
        x = computed(_BLEND, x, x, terms @ x, a, 1.0)
    return x


class Muon(ComposedOptimizer):
    """Momentum, made nearly orthogonal before each step. It is for hidden layers' matrices: give the rest to AdamW.

    `adjust_lr_fn="match_rms_adamw"` scales the steps so that AdamW's rate and decay suit it.
    """

    _trademark = "ns_steps"

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-3,
        weight_decay: float = 0.1,
        momentum: float = 0.95,
        nesterov: bool = True,
        ns_coefficients: tuple[float, float, float] = (3.4445, -4.775, 2.0315),
        eps: float = 1e-7,
        ns_steps: int = 5,
        adjust_lr_fn: str | None = None,
    ) -> None:
        defaults = {
            "lr": lr, "weight_decay": weight_decay, "momentum": momentum, "nesterov": nesterov,
            "ns_coefficients": ns_coefficients, "eps": eps, "ns_steps": ns_steps, "adjust_lr_fn": adjust_lr_fn,
        }  # fmt: skip
        super().__init__(params, defaults)

    def _check(self, group: Group) -> None:
        require_non_negative(group, "lr", "weight_decay", "momentum")
        if group["adjust_lr_fn"] not in (None, *_RATE_FACTORS):
            raise ValueError(f"adjust_lr_fn must be one of {list(_RATE_FACTORS)}, got {group['adjust_lr_fn']!r}")
        if len(group["ns_coefficients"]) != 3 or group["ns_steps"] > _MOST_STEPS:
            raise ValueError(f"Muon needs 3 ns_coefficients, and ns_steps of at most {_MOST_STEPS}")
        for each in group["params"]:
            if each.ndim != 2:
                raise ValueError(f"Muon only supports 2D parameters, got one of shape {list(each.shape)}")

    def _shapes(self, param: Tensor) -> dict[str, Shape]:
        return {"momentum_buffer": param.shape}

    def _numbers(self, group: Group, step: Step) -> Sequence[Any]:
        lr, factor = float(group["lr"]), _RATE_FACTORS[group["adjust_lr_fn"] or "original"]
        shared = 1 - lr * group["weight_decay"], 1 - group["momentum"], *group["ns_coefficients"], group["eps"]
        return [lr * factor(*each.shape) for each in step.params], *map(float, shared)

    def _move(self, group: Group, param: Tensor, grad: Tensor, state: State, *numbers: Any) -> None:
        (rate, kept, gain, *iteration), velocity = numbers, state["momentum_buffer"]
        self._write(_MOMENTUM, [velocity], grad, gain)
        ahead = computed(_MOMENTUM, param, velocity, grad, gain) if group["nesterov"] else velocity
        direction = _orthogonalised(computed(_SHORT, param, ahead), group["ns_steps"], *iteration)
        self._write(_DESCEND, [param], direction, kept, rate)
