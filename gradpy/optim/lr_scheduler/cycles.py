"""Schedules in which the rates rise and fall while the momentum does the opposite. They step after each batch."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

from gradpy.optim.lr_scheduler.base import (
    LRScheduler,
    groups_of,
    per_group,
    require_count,
    require_one_of,
    restore,
    state_of,
)
from gradpy.optim.lr_scheduler.cosine import cosine
from gradpy.optim.optimizer import Group, Optimizer

PerGroup = float | Sequence[float]


def _linear(start: float, end: float, done: float) -> float:
    return start + (end - start) * done


def _store(optimizer: Optimizer, name: str, value: PerGroup) -> None:
    for group, each in zip(groups_of(optimizer), per_group(optimizer, name, value)):
        group[name] = each


class _Cycling(LRScheduler):
    def _prepare_momentum(self, optimizer: Optimizer, base: PerGroup, peak: PerGroup, last_epoch: int) -> None:
        if not optimizer.defaults.keys() & {"momentum", "betas"}:
            raise ValueError(f"{type(optimizer).__name__} has no momentum or betas to cycle: pass cycle_momentum=False")
        self.use_beta1 = "betas" in optimizer.defaults
        if last_epoch == -1:
            _store(optimizer, "max_momentum", peak)
            _store(optimizer, "base_momentum", base)

    def _set_momentum(self, group: Group, momentum: float) -> None:
        if self.use_beta1:
            group["betas"] = (momentum, *group["betas"][1:])
        else:
            group["momentum"] = momentum


class OneCycleLR(_Cycling):
    """Rise from `max_lr / div_factor` to `max_lr`, then fall to `final_div_factor` times less than at the start.

    The run has `total_steps`, or `epochs * steps_per_epoch`, of which the rise takes the fraction `pct_start`.
    With `three_phase`, the rates first return to their start as fast as they rose.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: PerGroup,
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: str = "cos",
        cycle_momentum: bool = True,
        base_momentum: PerGroup = 0.85,
        max_momentum: PerGroup = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
        three_phase: bool = False,
        last_epoch: int = -1,
    ) -> None:
        peaks = per_group(optimizer, "max_lr", max_lr)
        if total_steps is None:
            if epochs is None or steps_per_epoch is None:
                raise ValueError("OneCycleLR needs either total_steps, or epochs and steps_per_epoch")
            total_steps = require_count("epochs", epochs) * require_count("steps_per_epoch", steps_per_epoch)
        if not 0 <= pct_start <= 1:
            raise ValueError(f"pct_start must be between 0 and 1, but got {pct_start}")
        require_one_of("anneal_strategy", anneal_strategy, "cos", "linear")
        self.total_steps = require_count("total_steps", total_steps)
        self._schedule_phases = _phases(total_steps, pct_start, three_phase)
        self._anneal_func_type = anneal_strategy
        self.cycle_momentum = cycle_momentum
        if cycle_momentum:
            self._prepare_momentum(optimizer, base_momentum, max_momentum, last_epoch)
        if last_epoch == -1:
            for group, peak in zip(optimizer.param_groups, peaks):
                group.update(initial_lr=peak / div_factor, max_lr=peak, min_lr=peak / div_factor / final_div_factor)
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        if self.last_epoch > self.total_steps:
            raise ValueError(f"Tried to step {self.last_epoch} times, but total_steps is {self.total_steps}")
        start, (phase, *later) = 0, self._schedule_phases
        while later and self.last_epoch > phase["end_step"]:
            start, phase = phase["end_step"], later.pop(0)
        length = phase["end_step"] - start
        done = (self.last_epoch - start) / length if length else 1
        between = cosine if self._anneal_func_type == "cos" else _linear
        groups = self.optimizer.param_groups
        if self.cycle_momentum:
            for group in groups:
                self._set_momentum(group, between(group[phase["start_momentum"]], group[phase["end_momentum"]], done))
        return [between(group[phase["start_lr"]], group[phase["end_lr"]], done) for group in groups]


def _phases(steps: int, pct_start: float, three_phase: bool) -> list[dict[str, Any]]:
    """For each phase its last step, and the options of a parameter group between which it moves."""
    rise = float(pct_start * steps) - 1
    corners = [
        (0, "initial_lr", "max_momentum"),
        (rise, "max_lr", "base_momentum"),
        *[(2 * rise, "initial_lr", "max_momentum")] * three_phase,
        (steps - 1, "min_lr", "max_momentum"),
    ]
    return [
        {"end_step": b[0], "start_lr": a[1], "end_lr": b[1], "start_momentum": a[2], "end_momentum": b[2]}
        for a, b in pairwise(corners)
    ]


class CyclicLR(_Cycling):
    """Go from `base_lr` to `max_lr` and back in straight lines, again and again.

    The height stays (`"triangular"`), halves each cycle (`"triangular2"`) or shrinks by `gamma` each step
    (`"exp_range"`). Or `scale_fn` gives it, from the number of the cycle or of the step, as `scale_mode` says.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        base_lr: PerGroup,
        max_lr: PerGroup,
        step_size_up: int = 2000,
        step_size_down: int | None = None,
        mode: str = "triangular",
        gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        cycle_momentum: bool = True,
        base_momentum: PerGroup = 0.8,
        max_momentum: PerGroup = 0.9,
        last_epoch: int = -1,
    ) -> None:
        if scale_fn is None:
            require_one_of("mode", mode, "triangular", "triangular2", "exp_range")
            scale_mode = "iterations" if mode == "exp_range" else "cycle"
        base_lrs = per_group(optimizer, "base_lr", base_lr)
        self.max_lrs = per_group(optimizer, "max_lr", max_lr)
        self.total_size = float(step_size_up + (step_size_up if step_size_down is None else step_size_down))
        self.step_ratio = step_size_up / self.total_size
        self.mode = mode
        self.gamma = gamma
        self._scale_fn_custom = scale_fn
        self.scale_mode = scale_mode
        self.cycle_momentum = cycle_momentum
        if cycle_momentum:
            self._prepare_momentum(optimizer, base_momentum, max_momentum, last_epoch)
            self.base_momentums = per_group(optimizer, "base_momentum", base_momentum)
            self.max_momentums = per_group(optimizer, "max_momentum", max_momentum)
        if last_epoch == -1:
            self.optimizer = optimizer
            self._set_rates(base_lrs)
        super().__init__(optimizer, last_epoch)
        self.base_lrs = base_lrs

    def scale_fn(self, x: float) -> float:
        """The height of the triangle at cycle or step `x`, from 0 to 1."""
        if self._scale_fn_custom is not None:
            return self._scale_fn_custom(x)
        if self.mode == "exp_range":
            return self.gamma**x
        return 0.5 ** (x - 1) if self.mode == "triangular2" else 1.0

    def get_lr(self) -> list[float]:
        done, cycles = math.modf(self.last_epoch / self.total_size)
        height = done / self.step_ratio if done < self.step_ratio else (1 - done) / (1 - self.step_ratio)
        height *= self.scale_fn(int(cycles) + 1 if self.scale_mode == "cycle" else self.last_epoch)
        if self.cycle_momentum:
            for group, peak, base in zip(self.optimizer.param_groups, self.max_momentums, self.base_momentums):
                self._set_momentum(group, _linear(peak, base, height))
        return [_linear(base, peak, height) for base, peak in zip(self.base_lrs, self.max_lrs)]

    def state_dict(self) -> dict[str, Any]:
        """Return everything but the optimizer and `scale_fn`. A callable object's attributes are included."""
        return super().state_dict() | {"_scale_fn_custom": state_of(self._scale_fn_custom)}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        function = self._scale_fn_custom
        super().load_state_dict(state_dict)
        self._scale_fn_custom = function
        restore(function, state_dict.get("_scale_fn_custom"))
