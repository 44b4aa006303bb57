"""Whether ops record a graph. Each thread has its own setting."""

from __future__ import annotations

import functools
import inspect
import threading
from collections.abc import Callable, Generator
from typing import Any, TypeVar, cast

__all__ = [
    "enable_grad",
    "inference_mode",
    "is_grad_enabled",
    "is_inference_mode_enabled",
    "no_grad",
    "set_grad_enabled",
]

F = TypeVar("F", bound=Callable[..., Any])


class _Mode(threading.local):
    enabled = True
    inference = False
    saving: tuple[Any, ...] = ()  # the (pack, unpack) of each open `saved_tensors_hooks` block, innermost last


mode = _Mode()


def is_grad_enabled() -> bool:
    """Return whether ops in this thread are being recorded for `backward`."""
    return mode.enabled


def is_inference_mode_enabled() -> bool:
    """Return whether this thread is in an `inference_mode` block."""
    return mode.inference


class _Scope:
    """Sets the mode inside a `with` block, or inside the function that it decorates."""

    def __init__(self, enabled: bool, inference: bool | None = None) -> None:
        self._enabled, self._inference = enabled, inference
        self._outer: list[tuple[bool, bool]] = []

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        if args and callable(args[0]):  # used as a decorator without parentheses
            return cls()(args[0])  # type: ignore[call-arg]
        return super().__new__(cls)

    def __enter__(self) -> None:
        self._outer.append((mode.enabled, mode.inference))
        mode.enabled = self._enabled
        if self._inference is not None:
            mode.inference = self._inference

    def __exit__(self, *exception: object) -> None:
        mode.enabled, mode.inference = self._outer.pop()

    def __call__(self, function: F) -> F:
        settings = self._enabled, self._inference

        def call(*args: Any, **kwargs: Any) -> Any:
            with _Scope(*settings):
                return function(*args, **kwargs)

        def generate(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            generator = function(*args, **kwargs)
            resume, sent = generator.send, None
            while True:  # the caller's mode holds between two items
                try:
                    with _Scope(*settings):
                        item = resume(sent)
                except StopIteration as stop:
                    return stop.value
                try:
                    resume, sent = generator.send, (yield item)
                except BaseException as error:
                    resume, sent = generator.throw, error

        return cast(F, functools.wraps(function)(generate if inspect.isgeneratorfunction(function) else call))


class no_grad(_Scope):
    """Stop recording ops, in a `with` block or a decorated function."""

    def __init__(self) -> None:
        super().__init__(False)


class enable_grad(_Scope):
    """Record ops again inside `no_grad`."""

    def __init__(self) -> None:
        super().__init__(True)


class inference_mode(_Scope):
    """The same as `no_grad`, unless `mode` is false."""

    def __init__(self, mode: bool = True) -> None:
        super().__init__(not mode, bool(mode))


class set_grad_enabled(_Scope):
    """Turn recording on or off: from now on, in a `with` block, or in a decorated function."""

    def __init__(self, mode: bool) -> None:
        super().__init__(bool(mode))
        super().__enter__()

    def __enter__(self) -> None:
        if not self._outer:
            super().__enter__()

    def __call__(self, function: F) -> F:
        self.__exit__()
        return super().__call__(function)
