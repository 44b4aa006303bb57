"""Schedules that change an optimizer's learning rates as training goes on."""

from __future__ import annotations

import copy
from typing import Any

from gradpy.optim.optimizer import Optimizer

__all__ = ["ExponentialLR", "LRScheduler", "StepLR"]


class LRScheduler:
    """The base class of schedules. A subclass defines `get_lr`.

    To resume a run, make the optimizer and its scheduler, then load the `state_dict` of each.
    """

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        if not isinstance(optimizer, Optimizer):
            raise TypeError(f"{type(optimizer).__name__} is not an Optimizer")
        for number, group in enumerate(optimizer.param_groups):
            if last_epoch == -1:
                group.setdefault("initial_lr", group["lr"])
            elif "initial_lr" not in group:
                raise KeyError(f"param_groups[{number}] has no 'initial_lr' to resume from: load the optimizer first")
        self.optimizer = optimizer
        self.base_lrs = [group["initial_lr"] for group in optimizer.param_groups]
        self.last_epoch = last_epoch
        self._step_count = 0
        self.step()

    def get_lr(self) -> list[float]:
        """Compute each group's rate for `last_epoch`. Only `step` should call this."""
        raise NotImplementedError(f"{type(self).__name__} does not define get_lr()")

    def get_last_lr(self) -> list[float]:
        """Return the rates that the last `step` set, one for each group."""
        return list(self._last_lr)

    def step(self, epoch: int | None = None) -> None:
        """Move to the next epoch, or jump to `epoch`, and set the optimizer's rates."""
        self._step_count += 1
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        for group, lr in zip(self.optimizer.param_groups, self.get_lr() if epoch is None else self._jump()):
            group["lr"] = lr
        self._last_lr = self._scaled(1)

    def state_dict(self) -> dict[str, Any]:
        """Return everything but the optimizer."""
        return {name: value for name, value in vars(self).items() if name != "optimizer"}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Take on the result of `state_dict`. The current rates are part of the optimizer's state."""
        vars(self).update({name: copy.copy(value) for name, value in state_dict.items()})

    def _jump(self) -> list[float]:
        """The rates for `last_epoch`, whatever they were before."""
        return self.get_lr()

    def _scaled(self, factor: float) -> list[float]:
        """The current rates times `factor`. Schedules that build on these can be chained."""
        return [group["lr"] * factor for group in self.optimizer.param_groups]


class ExponentialLR(LRScheduler):
    """Multiply the rates by `gamma` every epoch."""

    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        return self._scaled(self.gamma if self._step_count > 1 else 1)

    def _jump(self) -> list[float]:
        return [lr * self.gamma**self.last_epoch for lr in self.base_lrs]


class StepLR(LRScheduler):
    """Multiply the rates by `gamma` every `step_size` epochs."""

    def __init__(self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1) -> None:
        self.step_size = step_size
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        return self._scaled(self.gamma if self.last_epoch and self.last_epoch % self.step_size == 0 else 1)

    def _jump(self) -> list[float]:
        return [lr * self.gamma ** (self.last_epoch // self.step_size) for lr in self.base_lrs]
