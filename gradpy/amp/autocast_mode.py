"""`autocast`, the questions about it, and the decorators that tell a `Function` about it."""

from __future__ import annotations

import functools
import threading
from contextlib import ContextDecorator
from typing import Any, Self

from gradpy._tensor import Tensor, dispatch
from gradpy.amp.casting import Casting, is_castable
from gradpy.core import devices, dtypes, pytree
from gradpy.core.errors import warn

__all__ = ["autocast", "custom_bwd", "custom_fwd", "is_autocast_available"]

_OFF = Casting(None, None, None)
_USUAL = {"gpu": dtypes.float16, "cpu": dtypes.bfloat16, "meta": dtypes.bfloat16}


def _kind(device_type: str) -> str:
    if not isinstance(device_type, str):
        raise ValueError(f"Expected `device_type` of type `str`, got: `{type(device_type)}`")
    kind = devices.device(device_type).type
    return kind if kind in ("cpu", "meta") else "gpu"


def _lower(device_type: str) -> dtypes.dtype | None:
    return getattr(dispatch.thread.autocast, _kind(device_type), None)


class _Open(threading.local):
    states: tuple[Casting | None, ...] = ()  # those that the open blocks have replaced


_open = _Open()


class autocast(ContextDecorator):
    """A `with` block or decorator in which products and convolutions on that kind of device run in `dtype`, and the ops
    that need the range or the precision in float32. The default is float16 on a GPU, and bfloat16 on cpu.

    With `cache_enabled`, each weight is cast once until the outermost block ends.
    """

    def __init__(
        self,
        device_type: str,
        dtype: dtypes.dtype | None = None,
        enabled: bool = True,
        cache_enabled: bool | None = None,
    ) -> None:
        self.device, self._kind, self._cache_enabled = device_type, _kind(device_type), cache_enabled
        self.fast_dtype = dtype or get_autocast_dtype(device_type)
        self._enabled = enabled and self.fast_dtype in (dtypes.float16, dtypes.bfloat16)
        if enabled and not self._enabled and self.fast_dtype is not dtypes.float32:
            warn(f"autocast takes float16 or bfloat16, not {self.fast_dtype}, so it stays off")

    def __enter__(self) -> Self:
        outer = dispatch.thread.autocast or _OFF
        lower = {"gpu": outer.gpu, "cpu": outer.cpu, self._kind: self.fast_dtype if self._enabled else None}
        cached = is_autocast_cache_enabled() if self._cache_enabled is None else self._cache_enabled
        cache = ({} if outer.cache is None else outer.cache) if cached else None
        paused = {kind: dtype for kind, dtype in outer.paused if kind != self._kind}
        if outer is not _OFF and not self._enabled and self.fast_dtype is not _USUAL[self._kind]:
            paused[self._kind] = self.fast_dtype
        state = Casting(lower["gpu"], lower["cpu"], cache, frozenset(paused.items()))
        _open.states += (dispatch.set_autocast(None if state == _OFF else state),)
        return self

    def __exit__(self, *exception: object) -> None:
        outer, _open.states = _open.states[-1], _open.states[:-1]
        state = dispatch.set_autocast(outer)
        if state and state.cache and state.cache is not (outer or _OFF).cache:
            state.cache.clear()


def is_autocast_available(device_type: str) -> bool:
    """Return whether `autocast` does anything on that kind of device."""
    return _kind(device_type) != "meta"


def is_autocast_enabled(device_type: str = "cuda") -> bool:
    """Return whether ops on that kind of device are being cast."""
    return _lower(device_type) is not None


def is_autocast_cpu_enabled() -> bool:
    """The same as `is_autocast_enabled("cpu")`."""
    return is_autocast_enabled("cpu")


def get_autocast_dtype(device_type: str) -> dtypes.dtype:
    """Return the lower precision that autocast uses on that kind of device, or would by default."""
    resumed = _USUAL | dict((dispatch.thread.autocast or _OFF).paused)
    return _lower(device_type) or resumed[_kind(device_type)]


def get_autocast_gpu_dtype() -> dtypes.dtype:
    """The same as `get_autocast_dtype("cuda")`."""
    return get_autocast_dtype("cuda")


def get_autocast_cpu_dtype() -> dtypes.dtype:
    """The same as `get_autocast_dtype("cpu")`."""
    return get_autocast_dtype("cpu")


def is_autocast_cache_enabled() -> bool:
    """Return whether autocast keeps the weights that it has cast, or would."""
    return dispatch.thread.autocast is None or dispatch.thread.autocast.cache is not None


def clear_autocast_cache() -> None:
    """Forget the weights that autocast has cast. That is needed only after a write through `.data`."""
    if dispatch.thread.autocast and dispatch.thread.autocast.cache:
        dispatch.thread.autocast.cache.clear()


def custom_fwd(fwd: Any = None, *, device_type: str = "cuda", cast_inputs: dtypes.dtype | None = None) -> Any:
    """Decorates a `Function`'s `forward`, so that `custom_bwd` can give `backward` the same autocast state.

    Under autocast, `cast_inputs` converts the floating point arguments, and both then run with autocast off.
    """
    if fwd is None:
        return functools.partial(custom_fwd, device_type=device_type, cast_inputs=cast_inputs)

    def converted(x: Tensor) -> Tensor:
        return x.to(cast_inputs) if is_castable(x) and _kind(x.device.type) == _kind(device_type) else x

    @functools.wraps(fwd)
    def forward(ctx: Any, *args: Any, **kwargs: Any) -> Any:
        enabled = is_autocast_enabled(device_type)
        ctx._dtype, ctx._fwd_used_autocast = get_autocast_dtype(device_type), enabled and cast_inputs is None
        if not enabled or cast_inputs is None:
            return fwd(ctx, *args, **kwargs)
        args, kwargs = pytree.map(converted, (args, kwargs), Tensor)
        with autocast(device_type, enabled=False):
            return fwd(ctx, *args, **kwargs)

    return forward


def custom_bwd(bwd: Any = None, *, device_type: str = "cuda") -> Any:
    """Decorates a `Function`'s `backward`, which then runs with the autocast state that `custom_fwd` has noted."""
    if bwd is None:
        return functools.partial(custom_bwd, device_type=device_type)

    @functools.wraps(bwd)
    def backward(ctx: Any, *grads: Any) -> Any:
        with autocast(device_type, getattr(ctx, "_dtype", None), getattr(ctx, "_fwd_used_autocast", False)):
            return bwd(ctx, *grads)

    return backward
