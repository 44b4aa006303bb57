"""The tensors that belong to a module."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any, Self, cast

from gradpy._tensor import Tensor, copying, dispatch
from gradpy.core.devices import DeviceLike
from gradpy.core.dtypes import dtype
from gradpy.ops.creation import empty

__all__ = ["Buffer", "Parameter", "UninitializedBuffer", "UninitializedParameter", "is_lazy"]


class _Marked(type):
    """A tensor whose own class takes over ops keeps that class as a parameter, and is marked as one instead."""

    def __instancecheck__(cls, value: object) -> bool:
        marked = cls is Parameter and isinstance(value, Tensor) and getattr(value, "_is_param", False)
        return marked or super().__instancecheck__(value)


class Parameter(Tensor, metaclass=_Marked):
    """A leaf that shares the memory of `data`. Assigned to a module, it joins the module's `parameters()`."""

    __torch_function__ = staticmethod(dispatch.not_overridden)  # ops give plain tensors

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        data = args[0] if args else kwargs.get("data")
        if cls is not Parameter or not isinstance(data, Tensor) or not dispatch.overrides(type(data)):
            return super().__new__(cls, *args, **kwargs)
        plain, result = super().__new__(cls, *args, **kwargs), data.detach()
        if type(result) is not type(data):
            return plain
        vars(result)["_is_param"] = True
        return cast(Self, result.requires_grad_(plain.requires_grad))

    @classmethod
    def _from_arguments(cls, data: Tensor | None = None, requires_grad: bool = True) -> Tensor:  # type: ignore[override]
        return Tensor._make_subclass(Tensor, empty(0) if data is None else data, requires_grad)

    __deepcopy__ = copying.deep_copy_alone

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"


# `__new__` takes anything, for the subclasses that have only an `__init__`.
cast(Any, Parameter.__new__).__signature__ = inspect.signature(vars(Parameter)["_from_arguments"].__func__)


class Buffer(Tensor):
    """A leaf that shares the memory of `data`. Assigning it to a module is the same as `register_buffer`."""

    __torch_function__ = staticmethod(dispatch.not_overridden)

    def __init__(self, data: Tensor | None = None, *, persistent: bool = True) -> None:
        self._adopt(self._from_arguments(data))
        self.persistent = persistent

    @classmethod
    def _from_arguments(cls, data: Tensor | None = None, *, persistent: bool = True) -> Tensor:  # type: ignore[override]
        return empty(0) if data is None else Tensor._make_subclass(Tensor, data, getattr(data, "requires_grad", False))


class _Uninitialized(Tensor):
    """Has no elements until `materialize`, and is then of the plain class."""

    def materialize(self, shape: Sequence[int], device: DeviceLike | None = None, dtype: dtype | None = None) -> None:
        """Give the tensor unfilled memory of this shape."""
        self.data = self.new_empty(shape, device=device, dtype=dtype)
        self.__class__ = Parameter if isinstance(self, Parameter) else Tensor  # type: ignore[assignment]


class UninitializedParameter(_Uninitialized, Parameter):
    """A parameter whose shape a lazy layer has yet to learn."""

    __torch_function__ = staticmethod(dispatch.not_overridden)

    @classmethod
    def _from_arguments(  # type: ignore[override]
        cls, requires_grad: bool = True, device: DeviceLike | None = None, dtype: dtype | None = None
    ) -> Tensor:
        return empty(0, device=device, dtype=dtype, requires_grad=requires_grad)


class UninitializedBuffer(_Uninitialized):
    """A buffer whose shape a lazy layer has yet to learn."""

    __torch_function__ = staticmethod(dispatch.not_overridden)

    @classmethod
    def _from_arguments(  # type: ignore[override]
        cls, requires_grad: bool = False, device: DeviceLike | None = None, dtype: dtype | None = None
    ) -> Tensor:
        return empty(0, device=device, dtype=dtype, requires_grad=requires_grad)


def is_lazy(param: object) -> bool:
    """Return whether a parameter or buffer still waits for its shape."""
    return isinstance(param, _Uninitialized)
