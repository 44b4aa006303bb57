"""Taking over ops: for the instances of a class, by `__torch_function__`, or in a block, by a mode."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from gradpy._tensor import dispatch
from gradpy._tensor.dispatch import TorchFunctionMode
from gradpy.ops.declare import METHODS

__all__ = [
    "BaseTorchFunctionMode", "TorchFunctionMode", "handle_torch_function", "has_torch_function",
    "has_torch_function_unary", "has_torch_function_variadic", "is_tensor_like", "is_tensor_method_or_property",
]  # fmt: skip


class BaseTorchFunctionMode(TorchFunctionMode):
    """A mode that runs every op as it is."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        return func(*args, **(kwargs or {}))


def has_torch_function(relevant_args: Iterable[Any]) -> bool:
    """Return whether a mode, or one of these values, would take over an op on them."""
    return dispatch.mode_is_open() or bool(dispatch.overriding(relevant_args))


def has_torch_function_variadic(*args: Any) -> bool:
    """`has_torch_function` of the arguments."""
    return has_torch_function(args)


def has_torch_function_unary(arg: Any) -> bool:
    """`has_torch_function` of one value."""
    return has_torch_function((arg,))


def handle_torch_function(
    public_api: Callable[..., Any], relevant_args: Iterable[Any], *args: Any, **kwargs: Any
) -> Any:
    """Hand a call of your own function to whoever `has_torch_function` has found."""
    return dispatch.hand_over(public_api, dispatch.overriding(relevant_args), args, kwargs)


def is_tensor_like(inp: Any) -> bool:
    """Return whether a value is a tensor, or its class has a `__torch_function__`."""
    return hasattr(type(inp), "__torch_function__")


def is_tensor_method_or_property(func: Callable[..., Any]) -> bool:
    """Return whether a function that `__torch_function__` was given is a method of `Tensor`."""
    return func in METHODS.values()
