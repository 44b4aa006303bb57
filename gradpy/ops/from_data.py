"""Tensors from data: numbers, lists, NumPy arrays, buffers and DLPack."""

from __future__ import annotations

import functools
import types
from array import ArrayType
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from gradpy._tensor import Tensor
from gradpy.backends.cpu import CPU
from gradpy.backends.registry import backend_for
from gradpy.core import dtypes
from gradpy.core.devices import DeviceLike
from gradpy.core.errors import warn
from gradpy.ops.creation import Options, default_float, finish, resolve
from gradpy.ops.declare import FUNCTION, METHOD, op
from gradpy.ops.storage import TypedStorage, UntypedStorage
from gradpy.primitives import memory, placement
from gradpy.primitives.bind import backend_of


@op(FUNCTION)
def tensor(data: Any, **options: Unpack[Options]) -> Tensor:
    """Copy a number, nested lists, a NumPy array or a tensor into a new tensor."""
    if isinstance(data, Tensor):
        backend, dtype = resolve("tensor", options, data.dtype, backend_of(data))
        return finish(data.detach().to(backend.device, dtype, copy=True), options)
    if type(data) is np.ndarray and not options:  # a batch, which usually needs no conversion
        dtype = dtypes.of_numpy(data.dtype)
        if data.dtype is dtype._numpy and not dtype._double and default_float.get() is dtypes.float32:
            return memory.upload(backend_for(None), data)
    values, name = (data, data.dtype.name) if isinstance(data, np.ndarray) else parse(data, options.get("dtype"))
    backend, dtype = resolve("tensor", options, options.get("dtype") or dtypes.named(name))
    if values.dtype.kind not in "biufc" and values.dtype.name not in dtypes.ALL:
        raise TypeError(f"tensor(): cannot convert an array of {values.dtype} to numbers")
    if values.dtype.kind == "c" and not dtype.is_complex and dtype is not dtypes.bool_:
        if values is not data:
            raise TypeError(f"tensor(): complex numbers cannot be converted to {dtype}")
        warn("Casting complex values to real discards the imaginary part")
    elif values is not data and values.size and dtype is not dtypes.bool_ and not dtype._inexact:
        for extreme in values.min(), values.max():
            dtypes.check_fits(extreme.item(), dtype)
    with np.errstate(all="ignore"):
        result = memory.upload(backend, dtypes.converted(values, dtype))
    if dtype._double and (asked := backend_for(options.get("device"))) is not backend:
        result._array.storage.meant_for = asked
    return finish(result, options)


def parse(data: Any, wanted: dtypes.dtype | None = None) -> tuple[np.ndarray, str]:
    """Nested lists as an array, and the name of the dtype that PyTorch infers for them."""
    if isinstance(data, (str, bytes)):
        raise TypeError(f"tensor(): invalid data type {type(data).__name__!r}")
    names: set[str] = set()
    plain = _plain(data, names)
    try:
        values = np.array(plain, np.uint64 if wanted is dtypes.uint64 and names == {"int64"} else None)
    except ValueError:
        raise ValueError("tensor(): the nested sequences have different lengths") from None
    too_wide = values.dtype.name in ("object", "uint64") and wanted is not dtypes.uint64
    if too_wide and "int64" in names and dtypes.default().name not in names:
        raise ValueError("tensor(): an integer does not fit in int64")
    if len(names) > 1:
        names = {functools.reduce(dtypes.promote_types, map(dtypes.named, names)).name}
    return values.astype(float) if values.dtype.kind == "O" else values, names.pop() if names else dtypes.default().name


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
        names.add(data.dtype.name)
    elif isinstance(data, (int, float)):
        names.add("int64" if isinstance(data, int) else dtypes.default().name)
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


@op(FUNCTION)
def from_numpy(ndarray: np.ndarray) -> Tensor:
    """Return a cpu tensor that shares the memory of a NumPy array."""
    if not isinstance(ndarray, np.ndarray):
        raise TypeError(f"from_numpy(): expected np.ndarray, got {type(ndarray).__name__}")
    # Writing to memory that NumPy has locked would fail, and `numpy()` of a GPU tensor is locked.
    return memory.share(ndarray) if ndarray.flags.writeable else memory.upload(CPU, ndarray)


@op(FUNCTION)
def frombuffer(buffer: Any, *, dtype: dtypes.dtype, count: int = -1, offset: int = 0) -> Tensor:
    """Return a cpu vector of the elements in a buffer, whose memory it shares if that is writable."""
    return from_numpy(np.frombuffer(buffer, dtypes.checked(dtype)._numpy, count, offset))


@op(FUNCTION)
def as_tensor(data: Any, dtype: dtypes.dtype | None = None, device: DeviceLike | None = None) -> Tensor:
    """Like `tensor`, but keeps a tensor's history, and shares memory where it can."""
    if isinstance(data, Tensor):
        return data.to(device=device, dtype=dtype)
    if isinstance(data, np.ndarray) and data.dtype.name in dtypes.ALL and min(data.strides, default=0) >= 0:
        backend, dtype = resolve("as_tensor", {"dtype": dtype, "device": device}, dtypes.named(data.dtype.name))
        if backend is CPU and data.dtype.isnative:
            return placement.convert(from_numpy(data), CPU, dtype)
    return tensor(data, dtype=dtype, device=device)


@op(METHOD)
def new_tensor(input: Tensor, data: Any, **options: Unpack[Options]) -> Tensor:
    """Like `tensor`, with this tensor's dtype and device."""
    backend, dtype = resolve("new_tensor", options, input.dtype, backend_of(input))
    return finish(tensor(data, dtype=dtype, device=backend.device), options)


@op(FUNCTION)
def asarray(
    obj: Any,
    *,
    dtype: dtypes.dtype | None = None,
    device: DeviceLike | None = None,
    copy: bool | None = None,
    requires_grad: bool | None = None,
) -> Tensor:
    """Return a tensor of a tensor, an array, a DLPack object, a buffer, a number or lists. It shares their memory if
    it can, unless `copy` is true. With `copy=False` it must. A buffer's bytes are read as `dtype`."""
    source = _shared(obj, dtype)
    if source is None:
        if copy is False:
            raise ValueError(f"asarray(): a {type(obj).__name__} cannot be aliased, but copy=False")
        return tensor(obj, dtype=dtype, device=device, requires_grad=bool(requires_grad))
    if device is None and not isinstance(obj, Tensor) and copy is not False:
        device = backend_for(None).device
    result = source.to(device, dtype, copy=bool(copy))
    if copy is False and result is not source:
        raise ValueError(
            f"asarray(): {source.dtype} on {source.device} cannot be aliased as {result.dtype} on {result.device}"
        )
    if requires_grad is None or result.requires_grad == requires_grad:
        return result
    return result.requires_grad_(requires_grad) if result.is_leaf else result.detach()


def _shared(obj: Any, dtype: dtypes.dtype | None) -> Tensor | None:
    """A tensor over the memory of `obj`, if there can be one."""
    if isinstance(obj, Tensor):
        return obj
    if isinstance(obj, UntypedStorage):
        return obj._elements.view(dtype or dtypes.default()) if type(obj) is not TypedStorage else obj._elements
    if isinstance(obj, np.ndarray):
        usable = obj.dtype.name in dtypes.ALL and obj.dtype.isnative and min(obj.strides, default=0) >= 0
        return from_numpy(obj) if usable and obj.flags.writeable else None
    if hasattr(obj, "__dlpack__") or _is_capsule(obj):
        return from_dlpack(obj)
    if isinstance(obj, (bytes, bytearray, memoryview, ArrayType)):
        return frombuffer(obj, dtype=dtype or dtypes.default())
    return None


def _is_capsule(obj: object) -> bool:
    return type(obj).__name__ == "PyCapsule"


@op(FUNCTION)
def from_dlpack(ext_tensor: Any, *, device: DeviceLike | None = None, copy: bool | None = None) -> Tensor:
    """Return a tensor that shares the memory of another library's cpu array, or of a DLPack capsule."""
    if isinstance(ext_tensor, Tensor):
        source = ext_tensor.detach()
    elif _is_capsule(ext_tensor):
        source = _from_capsule(ext_tensor)
    elif hasattr(ext_tensor, "__dlpack__"):
        source = from_numpy(np.from_dlpack(ext_tensor))
    else:
        raise RuntimeError(
            f"from_dlpack(): expected a DLPack capsule or a __dlpack__ method, got {type(ext_tensor).__name__}"
        )
    return asarray(source, device=source.device if device is None else device, copy=copy)


def _from_capsule(capsule: Any) -> Tensor:
    values = np.from_dlpack(types.SimpleNamespace(__dlpack__=lambda **options: capsule))
    # NumPy locks what comes from a capsule of the older kind, which cannot say that it is writable.
    layout = dict(values.__array_interface__, data=(values.ctypes.data, False))
    return from_numpy(np.asarray(types.SimpleNamespace(__array_interface__=layout, owner=values)))
