"""Equal (SWA) or exponential (EMA) averages of a model's weights."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core.devices import DeviceLike
from gradpy.core.dtypes import accumulator
from gradpy.engine.grad_mode import no_grad
from gradpy.nn.modules.batchnorm import _BatchNorm
from gradpy.nn.modules.module import Module
from gradpy.ops.from_data import tensor
from gradpy.optim.lr_scheduler.base import LRScheduler
from gradpy.optim.optimizer import Optimizer

__all__ = [
    "SWALR", "AveragedModel", "get_ema_avg_fn", "get_ema_multi_avg_fn", "get_swa_avg_fn", "get_swa_multi_avg_fn",
    "update_bn",
]  # fmt: skip

Average = Callable[[Tensor, Tensor, Any], Tensor]  # of the average so far, the new value, and how many came before
MultiAverage = Callable[[Sequence[Tensor], Sequence[Tensor], Any], None]  # the same for lists, in place


def _rounded_once(rule: Average) -> Average:
    """In 16 bits, `decay * average` alone would round back to `average`, and the result would drift."""

    def rounded(average: Tensor, value: Tensor, count: Any) -> Tensor:
        if (wide := accumulator(average.dtype)) is average.dtype:
            return rule(average, value, count)
        return rule(average.to(wide), value, count).to(average.dtype)

    return rounded


def get_swa_avg_fn() -> Average:
    """Return the rule under which every update counts equally."""
    return _rounded_once(lambda average, value, count: average + (value - average) / (count + 1))


def get_ema_avg_fn(decay: float = 0.999) -> Average:
    """Return the rule under which each update shrinks the earlier ones by `decay`."""
    if not 0 <= decay <= 1:
        raise ValueError(f"decay must be from 0 to 1, got {decay}")
    return _rounded_once(lambda average, value, count: (decay * average).add_(value, alpha=1 - decay))


def _in_place(rule: Average) -> MultiAverage:
    @no_grad()
    def update(averages: Sequence[Tensor], values: Sequence[Tensor], count: Any) -> None:
        for average, value in zip(averages, values):
            average.copy_(rule(average, value, count))

    return update


def get_swa_multi_avg_fn() -> MultiAverage:
    """Like `get_swa_avg_fn`, for lists of tensors and in place."""
    return _in_place(get_swa_avg_fn())


def get_ema_multi_avg_fn(decay: float = 0.999) -> MultiAverage:
    """Like `get_ema_avg_fn`, for lists of tensors and in place."""
    return _in_place(get_ema_avg_fn(decay))


class AveragedModel(Module):
    """A copy of `model` that holds the average of its parameters. Buffers are copied, or averaged if `use_buffers`."""

    def __init__(
        self,
        model: Module,
        device: DeviceLike | None = None,
        avg_fn: Average | None = None,
        multi_avg_fn: MultiAverage | None = None,
        use_buffers: bool = False,
    ) -> None:
        super().__init__()
        if avg_fn and multi_avg_fn:
            raise AssertionError("give avg_fn or multi_avg_fn, not both")
        self.module = copy.deepcopy(model) if device is None else copy.deepcopy(model).to(device)
        self.register_buffer("n_averaged", tensor(0, device="cpu"))  # there, reading it waits for nothing
        self.avg_fn, self.multi_avg_fn, self.use_buffers = avg_fn, multi_avg_fn, use_buffers

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.module(*args, **kwargs)

    @no_grad()
    def update_parameters(self, model: Module) -> None:
        """Take the present values of `model` into the average."""
        ours, theirs = (
            [t.detach() for t in (*each.parameters(), *(each.buffers() if self.use_buffers else ()))]
            for each in (self.module, model)
        )
        copies = [] if self.use_buffers else list(zip(self.module.buffers(), model.buffers()))
        if self.n_averaged:
            update = self.multi_avg_fn or _in_place(self.avg_fn or get_swa_avg_fn())
            update(ours, [value.to(average.device) for average, value in zip(ours, theirs)], self.n_averaged)
        else:
            copies += zip(ours, theirs)
        for target, source in copies:
            target.copy_(source)
        self.n_averaged.add_(1)


@no_grad()
def update_bn(loader: Iterable[Any], model: Module, device: DeviceLike | None = None) -> None:
    """Measure the statistics of the model's batch norms anew, over one pass through `loader`."""
    momenta = {each: each.momentum for each in model.modules() if isinstance(each, _BatchNorm)}
    if not momenta:
        return
    training = model.training
    for norm in momenta:
        norm.reset_running_stats()
        norm.momentum = None
    try:
        model.train()
        for batch in loader:
            input = batch[0] if isinstance(batch, (list, tuple)) else batch
            model(input if device is None else input.to(device))
    finally:
        model.train(training)
        for norm, momentum in momenta.items():
            norm.momentum = momentum


class SWALR(LRScheduler):
    """Moves each rate to `swa_lr` over `anneal_epochs`, along a half cosine or a line, and keeps it there."""

    def __init__(
        self,
        optimizer: Optimizer,
        swa_lr: float | Sequence[float],
        anneal_epochs: int = 10,
        anneal_strategy: str = "cos",
        last_epoch: int = -1,
    ) -> None:
        groups = optimizer.param_groups
        targets = swa_lr if isinstance(swa_lr, Sequence) else [swa_lr] * len(groups)
        if len(targets) != len(groups):
            raise ValueError(f"swa_lr has {len(targets)} values, but the optimizer has {len(groups)} parameter groups")
        if anneal_strategy not in ("cos", "linear"):
            raise ValueError(f"anneal_strategy must be 'cos' or 'linear', got {anneal_strategy!r}")
        if not isinstance(anneal_epochs, int) or anneal_epochs < 0:
            raise ValueError(f"anneal_epochs must be an integer of at least 0, got {anneal_epochs!r}")
        for group, target in zip(groups, targets):
            group["swa_lr"] = target
        self.anneal_epochs, self._anneal_strategy = anneal_epochs, anneal_strategy
        super().__init__(optimizer, last_epoch)

    def _left(self, epoch: int) -> float:
        """The share of the way that is still to go."""
        done = min(max(epoch / self.anneal_epochs, 0), 1) if self.anneal_epochs else 1
        return 1 - done if self._anneal_strategy == "linear" else (1 + math.cos(math.pi * done)) / 2

    def get_lr(self) -> list[float]:
        before, now = self._left(self._step_count - 2), self._left(self._step_count - 1)
        kept = now / before if before else 0
        return [
            group["swa_lr"] + (float(group["lr"]) - group["swa_lr"]) * kept for group in self.optimizer.param_groups
        ]
