"""Schedules that scale the rates by a fixed rule."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from gradpy.optim.lr_scheduler.base import LRScheduler
from gradpy.optim.optimizer import Optimizer


class _Scaling(LRScheduler):
    """Each step multiplies the current rates, so several of these can drive one optimizer."""

    def get_lr(self) -> list[float]:
        change = self._change(self.last_epoch)
        return [lr * change for lr in self._rates()]

    def _get_closed_form_lr(self) -> list[float]:
        return [lr * self._total(self.last_epoch) for lr in self.base_lrs]

    def _total(self, epoch: int) -> float:
        """The rate at `epoch`, over the base rate."""
        raise NotImplementedError

    def _change(self, epoch: int) -> float:
        """The rate at `epoch`, over the rate before it."""
        if epoch == 0:
            return self._total(0)
        before = self._total(epoch - 1)
        # A resumed optimizer already has this epoch's rate.
        return 1 if self._is_initial or not before else self._total(epoch) / before


class ExponentialLR(_Scaling):
    """Multiply the rates by `gamma` every epoch."""

    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _total(self, epoch: int) -> float:
        return self.gamma**epoch

    def _change(self, epoch: int) -> float:
        return 1 if self._is_initial else self.gamma


class StepLR(_Scaling):
    """Multiply the rates by `gamma` every `step_size` epochs."""

    def __init__(self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1) -> None:
        self.step_size = step_size
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _total(self, epoch: int) -> float:
        return self.gamma ** (epoch // self.step_size)

    def _change(self, epoch: int) -> float:
        return self.gamma if epoch and epoch % self.step_size == 0 else 1


class MultiStepLR(_Scaling):
    """Multiply the rates by `gamma` at each epoch in `milestones`."""

    def __init__(
        self, optimizer: Optimizer, milestones: Iterable[int], gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.milestones = Counter(milestones)
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _total(self, epoch: int) -> float:
        return self.gamma ** sum(count for milestone, count in self.milestones.items() if milestone <= epoch)

    def _change(self, epoch: int) -> float:
        return self.gamma ** self.milestones[epoch]


class ConstantLR(_Scaling):
    """Scale the rates by `factor` for the first `total_iters` epochs."""

    def __init__(self, optimizer: Optimizer, factor: float = 1 / 3, total_iters: int = 5, last_epoch: int = -1) -> None:
        if not 0 <= factor <= 1:
            raise ValueError(f"factor must be between 0 and 1, but got {factor}")
        self.factor = factor
        self.total_iters = total_iters
        super().__init__(optimizer, last_epoch)

    def _total(self, epoch: int) -> float:
        return self.factor if epoch < self.total_iters else 1

    def _change(self, epoch: int) -> float:
        if epoch == 0:
            return self.factor
        return 1 / self.factor if epoch == self.total_iters else 1


class LinearLR(_Scaling):
    """Scale the rates by a factor that goes from `start_factor` to `end_factor` in `total_iters` epochs."""

    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        if not 0 < start_factor <= 1:
            raise ValueError(f"start_factor must be above 0 and at most 1, but got {start_factor}")
        if not 0 <= end_factor <= 1:
            raise ValueError(f"end_factor must be between 0 and 1, but got {end_factor}")
        self.start_factor = start_factor
        self.end_factor = end_factor
        self.total_iters = total_iters
        super().__init__(optimizer, last_epoch)

    def _total(self, epoch: int) -> float:
        done = _progress(epoch, self.total_iters)
        return self.start_factor * (1 - done) + self.end_factor * done


class PolynomialLR(_Scaling):
    """Take the rates to 0 in `total_iters` epochs, along a polynomial of degree `power`."""

    def __init__(self, optimizer: Optimizer, total_iters: int = 5, power: float = 1.0, last_epoch: int = -1) -> None:
        self.total_iters = total_iters
        self.power = power
        super().__init__(optimizer, last_epoch)

    def _total(self, epoch: int) -> float:
        return (1 - _progress(epoch, self.total_iters)) ** self.power


def _progress(epoch: int, length: int) -> float:
    """From 0 to 1 in `length` epochs. A schedule of no length never starts, as in PyTorch."""
    return min(epoch / length, 1) if length else 0
