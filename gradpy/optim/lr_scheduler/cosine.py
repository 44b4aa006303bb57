"""Schedules that fall along half a cosine."""

from __future__ import annotations

import math

from gradpy.engine.repeat import repeated
from gradpy.optim.lr_scheduler.base import LRScheduler, require_count
from gradpy.optim.optimizer import Optimizer


def cosine(start: float, end: float, done: float) -> float:
    """`start` when `done` is 0 and `end` when it is 1, level at both."""
    return end + (start - end) * (1 + math.cos(math.pi * done)) / 2


class CosineAnnealingLR(LRScheduler):
    """Take the rates down to `eta_min` in `T_max` epochs. After that they rise again."""

    def __init__(self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1) -> None:
        self.T_max = T_max
        self.eta_min = eta_min
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        if self._is_initial:
            return self._rates()
        before, now = (cosine(1, 0, epoch / self.T_max) for epoch in (self.last_epoch - 1, self.last_epoch))
        if before == 0:  # no factor leads up from the bottom
            return [lr + (base - self.eta_min) * now for lr, base in zip(self._rates(), self.base_lrs)]
        return [self.eta_min + (lr - self.eta_min) * now / before for lr in self._rates()]

    def _get_closed_form_lr(self) -> list[float]:
        return [cosine(lr, self.eta_min, self.last_epoch / self.T_max) for lr in self.base_lrs]


class CosineAnnealingWarmRestarts(LRScheduler):
    """Take the rates down to `eta_min` in `T_0` epochs, then start again, each time `T_mult` times slower."""

    def __init__(
        self, optimizer: Optimizer, T_0: int, T_mult: int = 1, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        if not isinstance(eta_min, (int, float)):
            raise ValueError(f"Expected a number as eta_min, but got {eta_min!r}")
        self.T_0 = self.T_i = require_count("T_0", T_0)  # T_i is the length of the current run
        self.T_mult = require_count("T_mult", T_mult)
        self.eta_min = eta_min
        self.T_cur: float = last_epoch  # epochs since that run began
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        return [cosine(lr, self.eta_min, self.T_cur / self.T_i) for lr in self.base_lrs]

    @repeated
    def step(self, epoch: float | None = None) -> None:
        """Move to the next epoch, or to `epoch`, which may be a fraction such as `epoch + batch / batches`."""
        if epoch is None and self.last_epoch >= 0:
            epoch, self.T_cur = self.last_epoch + 1, self.T_cur + 1
            if self.T_cur >= self.T_i:
                self.T_cur, self.T_i = self.T_cur % self.T_i, self.T_i * self.T_mult
        else:
            epoch = epoch or 0
            if epoch < 0:
                raise ValueError(f"Expected a non-negative epoch, but got {epoch}")
            self.T_i, self.T_cur = self.T_0, epoch % self.T_0 if self.T_mult == 1 else epoch
            while self.T_cur >= self.T_i:
                self.T_cur, self.T_i = self.T_cur - self.T_i, self.T_i * self.T_mult
        self._move(math.floor(epoch))
