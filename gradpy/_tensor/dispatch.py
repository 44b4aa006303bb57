"""The public seam: every call of an op passes `overridable`, where modes, subclasses and autocast attach.

Whoever takes a call is switched off while it runs, so it sees the user's call and none of the ops that compose it.
"""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self, TypeVar, cast

from gradpy.core import dtypes
from gradpy.engine.repeat import cannot_repeat

F = TypeVar("F", bound=Callable[..., Any])


class _Thread(threading.local):
    modes: tuple[Any, ...] = ()  # the open `TorchFunctionMode`s, innermost last
    by_type = True  # whether the arguments' own `__torch_function__`s are asked
    enabled = True  # whether anything is
    autocast: Any = None  # while it is on: see `amp/autocast_mode.py`


thread = _Thread()
_attached: list[None] = []  # an entry for each open mode or autocast, in any thread: a global is quickest to test

# The types that are known to take over nothing. Most calls have only such arguments.
_inert: set[type] = set()
_all_inert = _inert.issuperset
_MOST_INERT = 1024

_NUMPY_NAMES = {"axis": "dim", "keepdims": "keepdim"}
_HANDLED = {"out", *_NUMPY_NAMES}


def overridable(function: F) -> F:
    """Put a function behind the seam. That also gives it what all of PyTorch's have: `out=`, NumPy's keyword
    names, and a `TypeError` for an argument that should have been a tensor."""

    @functools.wraps(function)
    def public(*args: Any, **kwargs: Any) -> Any:
        if _attached or not _all_inert(map(type, args)) or (kwargs and not _all_inert(map(type, kwargs.values()))):
            takers = overriding((*args, *kwargs.values()))
            if takers or (_attached and mode_is_open()):
                return hand_over(public, takers, args, kwargs)
            if _attached and thread.autocast:
                return _autocast(public, args, kwargs)
        try:
            if not kwargs:
                return function(*args)
            if _HANDLED.isdisjoint(kwargs):
                return function(*args, **kwargs)
            out = kwargs.pop("out", None)
            result = function(*args, **{_NUMPY_NAMES.get(name, name): value for name, value in kwargs.items()})
            return result if out is None else _deliver(function.__name__, result, out)
        except AttributeError as error:
            given = (*args, *kwargs.values())
            if not any(error.obj is each for each in given) or hasattr(error.obj, "_array"):
                raise
            raise TypeError(f"{function.__name__}(): expected a Tensor, got {type(error.obj).__name__}") from None

    return cast(F, public)


def _autocast(public: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    state, thread.autocast = thread.autocast, None
    try:
        args, kwargs = state.cast(public.__name__, args, kwargs)
        return public(*args, **kwargs)
    finally:
        thread.autocast = state


def set_autocast(state: Any) -> Any:
    """Replace this thread's autocast state, which is None while that is off, and return the old one."""
    old, thread.autocast = thread.autocast, state
    if state and not old:
        _attached.append(None)
    elif old and not state:
        _attached.pop()
    return old


def _deliver(op: str, result: Any, out: Any) -> Any:
    if isinstance(result, tuple):
        return type(result)(*(_deliver(op, *pair) for pair in zip(result, out, strict=True)))
    if result.requires_grad:
        raise RuntimeError(f"{op}(): out= does not support gradients, but an argument requires one")
    if not dtypes.can_cast(result.dtype, out.dtype):
        raise RuntimeError(f"{op}(): a result of {result.dtype} cannot be written into out= of {out.dtype}")
    if out.shape != result.shape:
        out.data = out.new_empty(result.shape)
    return out.copy_(result)


def not_overridden(func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
    """As a class's `__torch_function__`, this makes ops treat its instances as plain tensors."""
    with DisableTorchFunctionSubclass():
        return func(*args, **(kwargs or {}))


def mark_inert(kind: type) -> None:
    _inert.add(kind)


def overriding(values: Iterable[Any]) -> list[Any]:
    """One value of each type that has a say in an op, also from inside lists. A subclass comes before its base."""
    found: list[Any] = []
    for value in values:
        if type(value) in _inert:
            continue
        listed = type(value) is tuple or (isinstance(value, (tuple, list)) and not hasattr(value, "__torch_function__"))
        if listed and _all_inert(map(type, value)):
            continue
        for each in value if listed else (value,):
            if overrides(type(each)) and type(each) not in map(type, found):
                bases = (i for i, other in enumerate(found) if isinstance(each, type(other)))
                found.insert(next(bases, len(found)), each)
    return found if not found or (thread.by_type and thread.enabled) else []


def overrides(kind: type) -> bool:
    """Whether values of this type take over the ops that they are given to."""
    if kind in _inert:
        return False
    if getattr(kind, "__torch_function__", not_overridden) is not not_overridden:
        return True
    if len(_inert) < _MOST_INERT and not issubclass(kind, (tuple, list)):
        _inert.add(kind)
    return False


def mode_is_open() -> bool:
    return bool(_attached and thread.modes and thread.enabled)


def hand_over(func: Callable[..., Any], takers: list[Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Offer a call to the innermost mode, and then to each of the `takers`."""
    types, modes = tuple(map(type, takers)), thread.modes
    if mode_is_open():
        cannot_repeat("runs under a TorchFunctionMode")
        thread.modes = modes[:-1]
        try:
            result = modes[-1].__torch_function__(func, types, args, kwargs)
        finally:
            thread.modes = modes
        if result is not NotImplemented:
            return result
    for each in takers:
        handler = each.__torch_function__
        if not getattr(handler, "__module__", "").startswith("gradpy."):
            cannot_repeat(f"passes an op to the __torch_function__ of {type(each).__name__}")
        result = handler(func, types, args, kwargs)
        if result is not NotImplemented:
            return result
    names = [kind.__name__ for kind in (*map(type, modes[-1:]), *types)]
    raise TypeError(
        f"no implementation found for {func.__name__!r} on types that implement __torch_function__: {names}"
    )


class TorchFunctionMode:
    """In a `with` block, every op that this thread calls goes to `__torch_function__`, which a subclass defines.

    While that runs, the mode is off, so `func(*args, **kwargs)` runs the op, or passes it to the next mode out.
    """

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __torch_function__")

    def __enter__(self) -> Self:
        thread.modes = (*thread.modes, self)
        _attached.append(None)
        return self

    def __exit__(self, *exception: object) -> None:
        thread.modes = thread.modes[:-1]
        _attached.pop()


class DisableTorchFunctionSubclass:
    """In a `with` block, ops treat the instances of subclasses as plain tensors. Modes still see them."""

    def __enter__(self) -> None:
        self._outer, thread.by_type = thread.by_type, False

    def __exit__(self, *exception: object) -> None:
        thread.by_type = self._outer


class DisableTorchFunction:
    """In a `with` block, neither subclasses nor modes see any op."""

    def __enter__(self) -> None:
        self._outer, thread.enabled = thread.enabled, False

    def __exit__(self, *exception: object) -> None:
        thread.enabled = self._outer
