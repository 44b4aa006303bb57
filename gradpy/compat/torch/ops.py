"""Ops by namespace: those of `torch.library`, those that stand for torchvision's native code, and `aten`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from typing import Any

from gradpy.compat import native
from gradpy.compat.custom_ops import DEFINED
from gradpy.compat.lacking import complaint
from gradpy.compat.native import load_library as load_library


class _Overloads:
    """A function under the names of PyTorch's usual overloads. It tells tensors from numbers by itself."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.default = self.Tensor = self.Scalar = function

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.default(*args, **kwargs)

    def overloads(self) -> list[str]:
        return list(vars(self))


class _Namespace:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> Any:
        if name in DEFINED.get(self._name, ()):
            return DEFINED[self._name][name]
        if callable(function := _functions(self._name).get(name)) and not name.startswith("__"):
            return vars(self).setdefault(name, _Overloads(function))
        raise AttributeError(complaint(f"torch.ops.{self._name}.{name}"))


def _functions(namespace: str) -> Mapping[str, Any]:
    if namespace in native.NAMESPACES:
        return native.ops_of(namespace)
    return vars(sys.modules["torch"]) if namespace == "aten" else {}


def __getattr__(name: str) -> _Namespace:
    if name == "aten" or name in native.NAMESPACES or DEFINED.get(name):
        return globals().setdefault(name, _Namespace(name))
    raise AttributeError(complaint(f"torch.ops.{name}"))
