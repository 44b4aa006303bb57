"""`GradScaler`. In float32, no loss needs scaling."""

from __future__ import annotations

from typing import Any, TypeVar

from gradpy.amp.autocast_mode import say_float32

__all__ = ["GradScaler"]

T = TypeVar("T")


class GradScaler:
    """Behaves as a disabled PyTorch scaler: the scale is 1, and every step is taken."""

    def __init__(
        self,
        device: str = "cuda",
        init_scale: float = 65536.0,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        if enabled:
            say_float32()

    def scale(self, outputs: T) -> T:
        """Return the loss as it is."""
        return outputs

    def unscale_(self, optimizer: Any) -> None:
        """The gradients are already unscaled."""

    def step(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        """Call `optimizer.step`."""
        return optimizer.step(*args, **kwargs)

    def update(self, new_scale: float | None = None) -> None:
        """The scale stays 1."""

    def get_scale(self) -> float:
        """Return 1."""
        return 1.0

    def is_enabled(self) -> bool:
        """Return False."""
        return False

    def state_dict(self) -> dict[str, Any]:
        """Return an empty dict."""
        return {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Accept any scaler's state, none of which applies."""
