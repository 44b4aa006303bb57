"""Mixed precision, as scripts ask for it. gradpy runs them in float32, where no loss needs scaling."""

from __future__ import annotations

import warnings
from contextlib import ContextDecorator
from functools import cache
from typing import Any, TypeVar

from gradpy.core import devices, dtypes

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd"]

T = TypeVar("T")


@cache
def _say_float32() -> None:
    warnings.warn("gradpy has no float16, so autocast and GradScaler run in float32.", stacklevel=3)


class autocast(ContextDecorator):
    """A `with` block or decorator in which ops stay in float32."""

    def __init__(
        self,
        device_type: str,
        dtype: dtypes.dtype | None = None,
        enabled: bool = True,
        cache_enabled: bool | None = None,
    ) -> None:
        devices.device(device_type)  # refuses a mistyped name
        if enabled and dtype is not dtypes.float32:
            _say_float32()

    def __enter__(self) -> autocast:
        return self

    def __exit__(self, *exception: object) -> None:
        """Nothing was changed."""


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
            _say_float32()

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


def custom_fwd(fwd: Any = None, *, device_type: str = "cuda", cast_inputs: dtypes.dtype | None = None) -> Any:
    """Leave a `Function`'s `forward` as it is. Casts apply only where `autocast` is on, which it never is."""
    return custom_fwd if fwd is None else fwd


def custom_bwd(bwd: Any = None, *, device_type: str = "cuda") -> Any:
    """Leave a `Function`'s `backward` as it is."""
    return custom_bwd if bwd is None else bwd
