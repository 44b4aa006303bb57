"""Tensors from Python and NumPy values, and those values from tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from gradpy.backends.cpu import CPU
from gradpy.backends.meta import META
from gradpy.backends.registry import backend_for
from gradpy.core import dtypes
from gradpy.core.devices import DeviceLike
from gradpy.ops import creation, placement
from gradpy.ops.base import Tensor, backend_of, wrap
from gradpy.ops.creation import Options

__all__ = ["as_tensor", "from_numpy", "frombuffer", "tensor"]

# Data sets keep tokens, audio and category codes in these types, which gradpy lacks. The wider ones hold every value.
_WIDER = {"int8": "int32", "int16": "int32", "uint16": "int32", "uint32": "int64", "float16": "float32"}


def _name_of(values: np.ndarray | np.generic) -> str:
    return _WIDER.get(values.dtype.name, values.dtype.name)


def tensor(data: Any, **options: Unpack[Options]) -> Tensor:
    """Copy a number, nested lists, a NumPy array or a tensor into a new tensor."""
    if isinstance(data, Tensor):
        backend, dtype = creation.resolve("tensor", options, data.dtype, backend_of(data))
        return creation.finish(data.detach().to(backend.device, dtype, copy=True), options)
    values, name = (data, _name_of(data)) if isinstance(data, np.ndarray) else parse(data)
    backend, dtype = creation.resolve("tensor", options, options.get("dtype") or dtypes.named(name))
    if values.dtype.kind not in "biuf":
        raise TypeError(f"tensor(): cannot convert an array of {values.dtype} to numbers")
    if values is not data and values.size and dtype is not dtypes.bool_ and not dtype.is_floating_point:
        for extreme in values.min(), values.max():
            dtypes.check_fits(extreme.item(), dtype)
    with np.errstate(all="ignore"):
        array = backend.upload(values.astype(dtype.name, copy=False))
    if dtype is dtypes.float64 and (asked := backend_for(options.get("device"))) is not backend:
        array.storage.meant_for = asked
    return creation.finish(wrap(array), options)


def parse(data: Any) -> tuple[np.ndarray, str]:
    """Nested lists as an array, and the name of the dtype that PyTorch infers for them."""
    if isinstance(data, (str, bytes)):
        raise TypeError(f"tensor(): invalid data type {type(data).__name__!r}")
    names: set[str] = set()
    plain = _plain(data, names)
    try:
        values = np.array(plain)
    except ValueError:
        raise ValueError("tensor(): the nested sequences have different lengths") from None
    if values.dtype.name in ("object", "uint64") and "int64" in names and "float32" not in names:
        raise ValueError("tensor(): an integer does not fit in int64")
    if len(names) > 1:
        names = {max(map(dtypes.named, names), key=lambda each: each._rank).name}
    return values.astype(float) if values.dtype.kind == "O" else values, names.pop() if names else "float32"


def _plain(data: Any, names: set[str]) -> Any:
    """`data` with arrays in place of its tensors. Adds the dtype of each leaf to `names`."""
    if type(data) in dtypes.OF_SCALAR:
        names.add(dtypes.OF_SCALAR[type(data)].name)
    elif isinstance(data, Tensor):
        if data.numel() != 1:
            raise ValueError("tensor(): only one element tensors can be list items. Use stack() to join tensors.")
        names.add(data.dtype.name)
        return data.item()
    elif isinstance(data, (np.ndarray, np.generic)):
        names.add(_name_of(data))
    elif isinstance(data, (int, float)):
        names.add("int64" if isinstance(data, int) else "float32")
    elif isinstance(data, (str, bytes)):
        raise ValueError(f"tensor(): expected numbers, but found {data!r}")
    elif isinstance(data, Sequence):
        kinds = set(map(type, data))
        if not kinds <= dtypes.OF_SCALAR.keys():
            return [_plain(each, names) for each in data]
        names.update(dtypes.OF_SCALAR[each].name for each in kinds)
    elif hasattr(data, "__array__"):
        return _plain(np.asarray(data), names)
    else:
        raise RuntimeError(f"tensor(): could not infer the dtype of {type(data).__name__}")
    return data


def from_numpy(ndarray: np.ndarray) -> Tensor:
    """Return a cpu tensor that shares the memory of a NumPy array, unless its dtype has to be widened."""
    if not isinstance(ndarray, np.ndarray):
        raise TypeError(f"from_numpy(): expected np.ndarray, got {type(ndarray).__name__}")
    if ndarray.dtype.name in _WIDER:
        ndarray = ndarray.astype(_name_of(ndarray))
    # Writing to memory that NumPy has locked would fail, and `numpy()` of a GPU tensor is locked.
    return wrap(CPU.share(ndarray) if ndarray.flags.writeable else CPU.upload(ndarray))


def frombuffer(buffer: Any, *, dtype: dtypes.dtype, count: int = -1, offset: int = 0) -> Tensor:
    """Return a cpu vector of the elements in a buffer, whose memory it shares if that is writable."""
    return from_numpy(np.frombuffer(buffer, dtypes.checked(dtype).name, count, offset))


def as_tensor(data: Any, dtype: dtypes.dtype | None = None, device: DeviceLike | None = None) -> Tensor:
    """Like `tensor`, but keeps a tensor's history, and shares memory where it can."""
    if isinstance(data, Tensor):
        return data.to(device=device, dtype=dtype)
    if isinstance(data, np.ndarray) and data.dtype.name in dtypes.ALL and min(data.strides, default=0) >= 0:
        backend, dtype = creation.resolve(
            "as_tensor", {"dtype": dtype, "device": device}, dtypes.named(data.dtype.name)
        )
        if backend is CPU and data.dtype.isnative:
            return placement.convert(from_numpy(data), CPU, dtype)
    return tensor(data, dtype=dtype, device=device)


def new_tensor(input: Tensor, data: Any, **options: Unpack[Options]) -> Tensor:
    """Like `tensor`, with this tensor's dtype and device."""
    backend, dtype = creation.resolve("new_tensor", options, input.dtype, backend_of(input))
    return creation.finish(tensor(data, dtype=dtype, device=backend.device), options)


def values_of(input: Tensor) -> np.ndarray:
    return backend_of(input).download(input._array)


def item(input: Tensor) -> Any:
    """Return the only element as a Python number."""
    if input._array.layout.numel != 1:
        raise RuntimeError(f"a Tensor with {input.numel()} elements cannot be converted to Scalar")
    if backend_of(input) is META:
        raise RuntimeError("Tensor.item() cannot be called on meta tensors: they have no data")
    return values_of(input).item()


def tolist(input: Tensor) -> Any:
    """Return the elements as nested lists of Python numbers."""
    return values_of(input).tolist()


def numpy(input: Tensor, *, force: bool = False) -> np.ndarray:
    """Return the elements as a NumPy array: shared on cpu, and a read-only copy from a GPU."""
    if input.requires_grad and not force:
        raise RuntimeError("Can't call numpy() on Tensor that requires grad. Use tensor.detach().numpy() instead.")
    if backend_of(input) is META:
        raise TypeError("can't convert a meta tensor to numpy: it has no data")
    values = values_of(input)
    if backend_of(input) is not CPU:
        values.flags.writeable = False  # a write would not reach the tensor
    return values


def _only(input: Tensor) -> Any:
    if input.numel() != 1:
        raise ValueError("only one element tensors can be converted to Python scalars")
    return item(input)


class Methods:
    new_tensor, item, tolist, numpy = new_tensor, item, tolist, numpy

    __array_priority__ = 1000  # so that `array + tensor` is a tensor

    def __array__(self: Any, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(numpy(self), dtype, copy=copy) if copy else np.asarray(numpy(self), dtype)

    def __array_wrap__(self: Any, array: np.ndarray, context: object = None, return_scalar: bool = False) -> Tensor:
        """A NumPy function of a tensor gives a tensor, on cpu, where it was computed."""
        return as_tensor(array, device="cpu")

    def __bool__(self: Any) -> bool:
        if self.numel() != 1:
            amount = "more than one value" if self.numel() else "no values"
            raise RuntimeError(f"Boolean value of Tensor with {amount} is ambiguous")
        return bool(item(self))

    def __int__(self: Any) -> int:
        return int(_only(self))

    def __float__(self: Any) -> float:
        return float(_only(self))

    def __index__(self: Any) -> int:
        if self.dtype.is_floating_point or self.numel() != 1:
            raise TypeError("only integer tensors of a single element can be converted to an index")
        return int(item(self))
