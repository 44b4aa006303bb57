"""`Variable`, which old scripts wrap around every tensor."""

from __future__ import annotations

import warnings
from typing import Any

from gradpy._tensor import Tensor


class _AnyTensor(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, Tensor)


class Variable(metaclass=_AnyTensor):
    """`Variable(data)` is `data.detach()`, and every tensor counts as an instance."""

    def __new__(cls, data: Tensor, requires_grad: bool = False, volatile: bool = False) -> Any:
        if not isinstance(data, Tensor):
            raise TypeError(f"Variable data has to be a tensor, but got {type(data).__name__}")
        if volatile:
            warnings.warn("volatile has no effect, as in PyTorch: use `with no_grad():`", stacklevel=2)
        return data.detach().requires_grad_(requires_grad)
