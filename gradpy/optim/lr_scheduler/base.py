"""What every schedule has."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Any

from gradpy._tensor import Tensor
from gradpy.engine.repeat import cannot_repeat, repeated
from gradpy.optim.optimizer import Group, Optimizer


class LRScheduler:
    """The base class of schedules. A subclass defines `get_lr`.

    To resume a run, make the optimizer and its scheduler, then load the `state_dict` of each.
    """

    _is_initial = False  # true during the step that the constructor takes
    _get_lr_called_within_step = False  # subclasses written for PyTorch read this

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        for number, group in enumerate(groups_of(optimizer)):
            if last_epoch == -1:
                group.setdefault("initial_lr", _rate(group))
            elif "initial_lr" not in group:
                raise KeyError(f"param_groups[{number}] has no 'initial_lr' to resume from: load the optimizer first")
        self.optimizer = optimizer
        self.base_lrs: list[float] = [group["initial_lr"] for group in optimizer.param_groups]
        self.last_epoch = last_epoch
        self._initial_step()

    def get_lr(self) -> list[float]:
        """Compute each group's rate for `last_epoch`. Only `step` should call this."""
        raise NotImplementedError(f"{type(self).__name__} does not define get_lr()")

    def get_last_lr(self) -> list[float]:
        """Return the rates that the last `step` set, one for each group."""
        cannot_repeat("reads a scheduler's rates")
        return list(self._last_lr)

    @repeated
    def step(self, epoch: int | None = None) -> None:
        """Move to the next epoch, or jump to `epoch`, and set the optimizer's rates."""
        self._step_count += 1
        self._move(epoch)

    def state_dict(self) -> dict[str, Any]:
        """Return everything but the optimizer."""
        cannot_repeat("reads a scheduler's state")
        return {name: value for name, value in vars(self).items() if name != "optimizer"}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Take on the result of `state_dict`. The current rates are part of the optimizer's state."""
        cannot_repeat("loads a scheduler's state")
        vars(self).update({name: copy.copy(value) for name, value in state_dict.items()})

    def _initial_step(self) -> None:
        self._step_count, self._is_initial = 0, True
        self.step()
        self._is_initial = False

    def _rewind(self) -> None:
        """Take back the count of the initial step, so that it can be taken again."""
        self.last_epoch -= 1

    def _restart(self) -> None:
        """Go to epoch 0, whatever the rates are now."""
        self._move(0)

    def _move(self, epoch: int | None) -> None:
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        self._get_lr_called_within_step = True
        self._set_rates(self.get_lr() if epoch is None else self._get_closed_form_lr())
        self._get_lr_called_within_step = False

    def _get_closed_form_lr(self) -> list[float]:
        """The rates for `last_epoch`, whatever they were before."""
        return self.get_lr()

    def _rates(self) -> list[float]:
        """The optimizer's current rates. Schedules that build on these can be chained."""
        return [_rate(group) for group in self.optimizer.param_groups]

    def _set_rates(self, rates: Iterable[float]) -> None:
        for group, lr in zip(self.optimizer.param_groups, rates):
            if isinstance(group["lr"], Tensor):
                group["lr"].fill_(lr)
            else:
                group["lr"] = lr
        self._last_lr = self._rates()


def _rate(group: Group) -> float:
    return group["lr"].item() if isinstance(group["lr"], Tensor) else group["lr"]


def groups_of(optimizer: Optimizer) -> list[Group]:
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"{type(optimizer).__name__} is not an Optimizer")
    return optimizer.param_groups


def per_group(optimizer: Optimizer, name: str, value: Any) -> list[Any]:
    """An argument that is one value for all parameter groups or a list of one for each, as such a list."""
    count = len(groups_of(optimizer))
    if not isinstance(value, (list, tuple)):
        return [value] * count
    if len(value) != count:
        raise ValueError(f"{name} has {len(value)} values, but the optimizer has {count} parameter groups")
    return list(value)


def require_one_of(name: str, value: str, *choices: str) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, but got {value!r}")


def require_count(name: str, value: Any) -> int:
    if not isinstance(value, int) or value < 1:
        raise ValueError(f"Expected a positive integer {name}, but got {value!r}")
    return value


def state_of(function: Any) -> dict[str, Any] | None:
    """What is saved of a user's function: the attributes of a callable object, and no code."""
    return None if function is None or hasattr(function, "__name__") else dict(getattr(function, "__dict__", {}))


def restore(function: Any, state: dict[str, Any] | None) -> None:
    if state:
        vars(function).update(state)
