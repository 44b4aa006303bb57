"""Schedules that follow the user's function of the epoch."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from gradpy.optim.lr_scheduler.base import LRScheduler, per_group, restore, state_of
from gradpy.optim.optimizer import Optimizer

Factor = Callable[[int], float]


class _ByFunction(LRScheduler):
    def __init__(self, optimizer: Optimizer, lr_lambda: Factor | Sequence[Factor], last_epoch: int = -1) -> None:
        self.lr_lambdas: list[Factor] = per_group(optimizer, "lr_lambda", lr_lambda)
        for function in self.lr_lambdas:
            if not callable(function):
                raise TypeError(f"lr_lambda should be a function of the epoch, but got {type(function).__name__}")
        super().__init__(optimizer, last_epoch)

    def state_dict(self) -> dict[str, Any]:
        """Return everything but the optimizer and the functions. A callable object's attributes are included."""
        return super().state_dict() | {"lr_lambdas": [state_of(function) for function in self.lr_lambdas]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict | {"lr_lambdas": self.lr_lambdas})
        for function, state in zip(self.lr_lambdas, state_dict["lr_lambdas"]):
            restore(function, state)

    def _scaled(self, rates: list[float]) -> list[float]:
        return [lr * function(self.last_epoch) for lr, function in zip(rates, self.lr_lambdas)]


class LambdaLR(_ByFunction):
    """Set the rates to the initial ones times `lr_lambda(epoch)`. Each group may have its own function."""

    def get_lr(self) -> list[float]:
        return self._scaled(self.base_lrs)


class MultiplicativeLR(_ByFunction):
    """Multiply the rates by `lr_lambda(epoch)` every epoch. Each group may have its own function."""

    def get_lr(self) -> list[float]:
        return self._rates() if self._is_initial else self._scaled(self._rates())
