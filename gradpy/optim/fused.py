"""The base of the built-in optimizers, which update a parameter and its state with one kernel.

Options that switch a term on or off choose the formula. Every number is an operand of it, so that a new
rate compiles nothing. Sums such as `1 - beta` are made on the host, where they have double precision.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

from gradpy._tensor import Tensor
from gradpy.engine.grad_mode import enable_grad
from gradpy.optim.optimizer import Group, Optimizer


class FusedOptimizer(Optimizer):
    """A subclass defines `_check` and `_update`. `foreach`, `fused` and `capturable` change nothing."""

    _trademark: ClassVar[str]  # an option that other optimizers lack

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update each parameter that has a gradient. `closure` recomputes the loss first, which is returned."""
        loss = None
        if closure is not None:
            with enable_grad():
                loss = closure()
        for group in self.param_groups:
            self._update(group, [(param, param._grad) for param in group["params"] if param._grad is not None])
        return loss

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for group in state_dict["param_groups"]:
            if self._trademark not in group:
                raise ValueError(f"this is not the state of {type(self).__name__}: it has no {self._trademark!r}")
        super().load_state_dict(state_dict)

    def _complete(self, group: Group) -> None:
        super()._complete(group)
        if group.get("differentiable"):
            raise NotImplementedError("differentiable=True is not supported: an optimizer's step is not recorded")
        self._check(group)

    def _check(self, group: Group) -> None:
        """Raise `ValueError` for a bad option."""
        raise NotImplementedError

    def _update(self, group: Group, pairs: list[tuple[Tensor, Tensor]]) -> None:
        """Take one step for these parameters of `group`, each given with its gradient."""
        raise NotImplementedError


def require_non_negative(group: Group, *names: str) -> None:
    for name in names:
        if not group[name] >= 0:
            raise ValueError(f"Invalid {name} value: {group[name]}. It must be 0 or more.")
