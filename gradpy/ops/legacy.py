"""The older ways to make and convert tensors: `FloatTensor` and its kin, `type()` and `new()`."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from gradpy._tensor import Tensor
from gradpy.backends.registry import starts_on_cpu
from gradpy.core import dtypes
from gradpy.core.devices import DeviceLike
from gradpy.core.shapes import Size
from gradpy.ops.creation import empty
from gradpy.ops.declare import METHOD, op
from gradpy.ops.from_data import as_tensor, tensor
from gradpy.ops.storage import UntypedStorage


def construct(args: tuple[Any, ...], dtype: dtypes.dtype, device: DeviceLike | None) -> Tensor:
    """One sequence holds the values. Integers, or a `Size`, are the shape of an unfilled tensor."""
    if len(args) != 1 or isinstance(args[0], Size):
        return empty(*args or (0,), dtype=dtype, device=device)
    (data,) = args
    if isinstance(data, Tensor) and data.dtype is dtype:
        return data.to(device).view(data.shape)  # it keeps the memory and the history
    if isinstance(data, UntypedStorage):
        return empty(0, dtype=dtype, device=data.device).set_(data)
    if hasattr(data, "__len__"):
        return (as_tensor if isinstance(data, np.ndarray) else tensor)(data, dtype=dtype, device=device)
    if isinstance(data, float):
        raise TypeError(f"expected a sequence of values or a size, got {data}. Use tensor({data}) for one number.")
    return empty(operator.index(data), dtype=dtype, device=device)


class TensorType(type):
    """A class that makes plain tensors of one dtype. It also serves annotations, `isinstance` and `Tensor.type`."""

    name: str
    dtype: dtypes.dtype
    is_cuda: bool

    def __call__(self, *args: Any, device: DeviceLike | None = None) -> Tensor:
        return construct(args, self.dtype, "gpu" if self.is_cuda and device is None else device)

    def __instancecheck__(self, value: object) -> bool:
        return isinstance(value, Tensor) and value.dtype is self.dtype and self.suits(value)

    def suits(self, tensor: Tensor) -> bool:
        """A type without `cuda` in its name is for any device, unless tensors start on cpu as in PyTorch."""
        return tensor.is_cuda if self.is_cuda else not (tensor.is_cuda and starts_on_cpu())

    def __repr__(self) -> str:
        return self.name


def _type_of(name: str, dtype: dtypes.dtype, is_cuda: bool) -> TensorType:
    where = ".cuda" * is_cuda
    fields = {"name": f"torch{where}.{name}Tensor", "dtype": dtype, "is_cuda": is_cuda}
    return TensorType(f"{name}Tensor", (), fields | {"__module__": f"gradpy{where}", "__doc__": f"Makes {dtype.name}."})


_DTYPES = {
    "Bool": dtypes.bool_, "Byte": dtypes.uint8, "Char": dtypes.int8, "Short": dtypes.int16, "Int": dtypes.int32,
    "Long": dtypes.int64, "Half": dtypes.float16, "BFloat16": dtypes.bfloat16, "Float": dtypes.float32,
    "Double": dtypes.float64,
}  # fmt: skip
ANYWHERE, ON_GPU = ([_type_of(name, dtype, gpu) for name, dtype in _DTYPES.items()] for gpu in (False, True))
BoolTensor, ByteTensor, CharTensor, ShortTensor, IntTensor, LongTensor = ANYWHERE[:6]
HalfTensor, BFloat16Tensor, FloatTensor, DoubleTensor = ANYWHERE[6:]

__all__ = [
    "BFloat16Tensor", "BoolTensor", "ByteTensor", "CharTensor", "DoubleTensor", "FloatTensor", "HalfTensor",
    "IntTensor", "LongTensor", "ShortTensor",
]  # fmt: skip


def tensor_type(value: TensorType | str) -> TensorType:
    """A tensor type, or the one with that name."""
    for each in (*ANYWHERE, *ON_GPU):
        if value in (each, each.name):
            return each
    raise ValueError(f"invalid type: {value!r}")


@op(METHOD, name="type")
def type_(input: Tensor, dtype: Any = None, non_blocking: bool = False) -> Any:
    """Convert to a dtype, or to a type such as `FloatTensor`. With no argument, return the type's name."""
    if dtype is None:
        names = {each: name for name, each in _DTYPES.items()}
        name = names.get(input.dtype) or input.dtype.name.capitalize().replace("Uint", "UInt")
        return _type_of(name, input.dtype, input.is_cuda).name
    if dtype is Tensor:
        dtype = next(each for each in ANYWHERE if each.dtype is dtypes.default())
    if not isinstance(dtype, (str, TensorType)):
        return input.to(dtypes.checked(dtype))
    chosen = tensor_type(dtype)
    return input.to(None if chosen.suits(input) else "gpu" if chosen.is_cuda else "cpu", chosen.dtype)


@op(METHOD)
def new(input: Tensor, *args: Any, device: DeviceLike | None = None) -> Tensor:
    """Like `Tensor(...)`, with this tensor's dtype and device."""
    return construct(args, input.dtype, input.device if device is None else device)


Tensor._construct = staticmethod(construct)
