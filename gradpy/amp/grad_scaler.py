"""`GradScaler`, which keeps small float16 gradients from underflowing."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.engine.grad_mode import enable_grad
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import Formula, formula
from gradpy.primitives.pointwise import apply
from gradpy.primitives.update import total_of, update, update_each

__all__ = ["GradScaler"]

T = TypeVar("T")

_UNSCALE = Formula("unscale", lambda grad, inverse: grad * inverse, 2)
_NOT_FINITE = Formula("unscale", lambda total: s.logical_not(s.isfinite(total)), 1)


@formula()
def _update_scale(
    scale: Expr, streak: Expr, found: Expr, growth: Expr, backoff: Expr, interval: Expr
) -> tuple[Expr, Expr]:
    due = streak + 1 >= interval
    grown = s.where(due & s.isfinite(scale * growth), scale * growth, scale)
    return s.where(found, scale * backoff, grown), s.where(found | due, 0, streak + 1)


class GradScaler:
    """Scales a loss up, and the gradients back down before the step, which it skips if one of them is not finite.

    The scale then shrinks by `backoff_factor`. After `growth_interval` good steps in a row it grows by `growth_factor`.
    With the built-in optimizers, nothing waits for the GPU.
    """

    def __init__(
        self,
        device: str = "cuda",
        init_scale: float = 65536.0,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        if enabled and not 0 < backoff_factor < 1 < growth_factor:
            raise AssertionError(
                f"growth_factor must be > 1 and backoff_factor < 1, got {growth_factor} and {backoff_factor}"
            )
        self._enabled, self._init_scale, self._init_growth_tracker = enabled, init_scale, 0
        self._growth_factor, self._backoff_factor, self._growth_interval = (
            growth_factor,
            backoff_factor,
            growth_interval,
        )
        # These two are made on the device of the first loss, whatever `device` says.
        self._scale: Tensor | None = None
        self._growth_tracker: Tensor | None = None
        # Since the last `update`, by the optimizer's id: whether a gradient was not finite, and whether it has stepped.
        self._found: dict[int, Tensor] = {}
        self._stepped: dict[int, bool] = {}

    def scale(self, outputs: T) -> T:
        """Return a loss, or each of several, times the scale."""
        if not self._enabled:
            return outputs
        if isinstance(outputs, Tensor):
            return cast(T, outputs * self._state(outputs)[0].to(outputs.device))
        if not isinstance(outputs, Iterable) or isinstance(outputs, str):
            raise ValueError(f"outputs must be a Tensor or an iterable of Tensors, got {type(outputs).__name__}")
        scaled = map(self.scale, outputs)
        return cast(T, type(outputs)(scaled) if isinstance(outputs, (list, tuple)) else scaled)

    def _state(self, like: Tensor | None = None) -> tuple[Tensor, Tensor]:
        if self._scale is None or self._growth_tracker is None:
            if like is None:
                raise AssertionError("The scale is not set yet: call scaler.scale(loss) earlier in the iteration.")
            start = (
                like.new_full((), each, dtype=dtypes.float32) for each in (self._init_scale, self._init_growth_tracker)
            )
            self._scale, self._growth_tracker = start
        return self._scale, self._growth_tracker

    def unscale_(self, optimizer: Any) -> None:
        """Divide an optimizer's gradients by the scale now, so that they can be clipped or looked at before `step`."""
        if not self._enabled:
            return
        if id(optimizer) in self._found:
            earlier = "step()" if id(optimizer) in self._stepped else "unscale_()"
            raise RuntimeError(f"unscale_() cannot follow {earlier} on one optimizer, until update() has been called.")
        self._found[id(optimizer)] = self._unscaled(optimizer)

    def _unscaled(self, optimizer: Any) -> Tensor:
        """Returns 1 if some gradient is not finite, and otherwise 0."""
        grads = [
            each.grad.detach() for group in optimizer.param_groups for each in group["params"] if each.grad is not None
        ]
        if any(each.dtype is dtypes.float16 for each in grads):
            raise ValueError("Attempting to unscale FP16 gradients. Keep the parameters in float32, and use autocast.")
        scale = self._state()[0]
        inverse, found = scale.reciprocal(), scale.new_zeros(())
        for device in dict.fromkeys(each.device for each in grads):
            here, factor = [each for each in grads if each.device == device], inverse.to(device)
            update_each(_UNSCALE, [here], here, factor)
            found = found + apply(_NOT_FINITE, total_of(here)).to(found)
        return found

    def step(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        """Unscale the gradients, if that has not been done, and call `optimizer.step` unless one is not finite."""
        if not self._enabled:
            return optimizer.step(*args, **kwargs)
        if id(optimizer) in self._stepped:
            raise RuntimeError("step() has already been called since the last update().")
        if kwargs.get("closure"):
            kwargs["closure"] = self._unscaling(optimizer, kwargs["closure"])
        elif args and callable(args[0]):
            args = self._unscaling(optimizer, args[0]), *args[1:]
        if id(optimizer) not in self._found:
            self.unscale_(optimizer)
        found, self._stepped[id(optimizer)] = self._found[id(optimizer)], True
        # The class is asked first, as a wrapper with a `step` of its own may forward every other attribute.
        if not (hasattr(type(optimizer), "_skips_on_device") and optimizer._skips_on_device):
            return None if found.item() else optimizer.step(*args, **kwargs)
        with optimizer._unless(found):
            return optimizer.step(*args, **kwargs)

    def _unscaling(self, optimizer: Any, closure: Callable[[], Any]) -> Callable[[], Any]:
        """Runs a closure once, since its gradients decide whether there is a step. Later calls unscale their own."""
        with enable_grad():
            first = [closure()]

        def again() -> Any:
            if first:
                return first.pop()
            loss = closure()
            self._found[id(optimizer)] += self._unscaled(optimizer)
            return loss

        return again

    def update(self, new_scale: float | Tensor | None = None) -> None:
        """End an iteration: shrink or grow the scale, or set it to `new_scale`."""
        if not self._enabled:
            return
        scale, streak = self._state()
        if new_scale is not None:
            scale.copy_(new_scale.detach().reshape(()) if isinstance(new_scale, Tensor) else new_scale)
        elif not self._found:
            raise AssertionError("No inf checks were recorded prior to update: call step() or unscale_() first.")
        else:
            found = functools.reduce(Tensor.add, self._found.values())
            factors = self._growth_factor, self._backoff_factor, self._growth_interval
            update(_update_scale, (scale, streak), scale, streak, found, *factors)
        self._found.clear()
        self._stepped.clear()

    def is_enabled(self) -> bool:
        """Return whether this scaler does anything."""
        return self._enabled

    def get_scale(self) -> float:
        """Return the scale, or 1 if the scaler is disabled. This waits for the GPU."""
        return 1.0 if not self._enabled else self._init_scale if self._scale is None else self._scale.item()

    def get_growth_factor(self) -> float:
        """Return the `growth_factor`."""
        return self._growth_factor

    def set_growth_factor(self, new_factor: float) -> None:
        """Change the `growth_factor`."""
        self._growth_factor = new_factor

    def get_backoff_factor(self) -> float:
        """Return the `backoff_factor`."""
        return self._backoff_factor

    def set_backoff_factor(self, new_factor: float) -> None:
        """Change the `backoff_factor`."""
        self._backoff_factor = new_factor

    def get_growth_interval(self) -> int:
        """Return the `growth_interval`."""
        return self._growth_interval

    def set_growth_interval(self, new_interval: int) -> None:
        """Change the `growth_interval`."""
        self._growth_interval = new_interval

    def state_dict(self) -> dict[str, Any]:
        """Return the scale, the options and the count of good steps, or nothing if the scaler is disabled."""
        if not self._enabled:
            return {}
        streak = self._init_growth_tracker if self._growth_tracker is None else int(self._growth_tracker)
        return {
            "scale": self.get_scale(),
            "growth_factor": self._growth_factor,
            "backoff_factor": self._backoff_factor,
            "growth_interval": self._growth_interval,
            "_growth_tracker": streak,
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Go on from a `state_dict`. An empty one, as a disabled scaler saves, changes nothing."""
        if self._enabled and state_dict:
            self._init_scale, self._init_growth_tracker = state_dict["scale"], state_dict["_growth_tracker"]
            self._growth_factor, self._backoff_factor = state_dict["growth_factor"], state_dict["backoff_factor"]
            self._growth_interval = state_dict["growth_interval"]
            if self._scale is not None and self._growth_tracker is not None:
                self._scale.fill_(self._init_scale)
                self._growth_tracker.fill_(self._init_growth_tracker)
