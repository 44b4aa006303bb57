"""A tensor in another form: on another device, in another dtype or memory order, or as Python and NumPy values."""

from __future__ import annotations

from typing import Any

import numpy as np

from gradpy._tensor import Tensor
from gradpy.backends.registry import backend_for
from gradpy.core import devices, dtypes, formats, shapes
from gradpy.core.devices import DeviceLike
from gradpy.core.errors import warn
from gradpy.ops.declare import METHOD, op
from gradpy.ops.from_data import as_tensor
from gradpy.primitives import placement
from gradpy.primitives.bind import backend_of
from gradpy.primitives.copy import copied, copy_into
from gradpy.primitives.memory import values_of
from gradpy.primitives.pointwise import Operand, number


@op
def clone(input: Tensor, *, memory_format: formats.memory_format | None = None) -> Tensor:
    """Return a copy with its own memory. Gradients flow through it."""
    layout = input._array.layout
    return copied("clone", input, formats.arranged(layout, layout.dtype, memory_format))


@op(METHOD)
def contiguous(input: Tensor, *, memory_format: formats.memory_format = formats.contiguous_format) -> Tensor:
    """Return this tensor if its elements lie in that order, or else a copy whose elements do."""
    return (
        input if formats.is_arranged(input._array.layout, memory_format) else clone(input, memory_format=memory_format)
    )


@op(METHOD)
def copy_(input: Tensor, src: Operand, non_blocking: bool = False) -> Tensor:
    """Overwrite the elements with those of `src`, broadcast and converted."""
    return assign("copy_", input, src)


@op(METHOD)
def fill_(input: Tensor, value: Operand) -> Tensor:
    """Set every element to `value`."""
    if isinstance(value, Tensor) and value.ndim:
        raise RuntimeError(f"fill_ only supports a 0-dimensional value, but got shape {list(value.shape)}")
    return assign("fill_", input, value)


@op(METHOD)
def zero_(input: Tensor) -> Tensor:
    """Set every element to zero."""
    return assign("zero_", input, 0)


def assign(name: str, target: Tensor, source: Operand) -> Tensor:
    """Broadcast `source` into `target`, converting it to the dtype of `target`."""
    if isinstance(source, Tensor):
        if not shapes.expands_to(source._array.layout.shape, target._array.layout.shape):
            raise RuntimeError(f"{name}: shape {list(source.shape)} cannot be broadcast to {list(target.shape)}")
        _check_loss(source, target._array.layout.dtype)
        if backend_of(source) is not backend_of(target):
            source = placement.convert(source, backend_of(target), target.dtype)
        return copy_into(name, target, placement.beside(target, source))
    return copy_into(name, target, dtypes.fill_value(number(name, source), target.dtype))


def _check_loss(source: Tensor, dtype: dtypes.dtype) -> None:
    if source._array.layout.dtype.is_complex and not dtype.is_complex and dtype is not dtypes.bool_:
        warn("Casting complex values to real discards the imaginary part")


def parse_to(
    *args: Any,
    device: DeviceLike | None = None,
    dtype: dtypes.dtype | None = None,
    non_blocking: bool = False,
    memory_format: formats.memory_format | None = None,
) -> tuple[devices.device | None, dtypes.dtype | None]:
    """The device and dtype that the arguments of a `to` call name."""
    for arg in args:
        if isinstance(arg, Tensor):
            device, dtype = arg.device, arg.dtype
        elif isinstance(arg, (dtypes.dtype, type)):
            dtype = dtypes.checked(arg)
        elif arg is not None and not isinstance(arg, bool):  # a bool is `non_blocking`
            device = arg
    return None if device is None else devices.device(device), None if dtype is None else dtypes.checked(dtype)


@op(METHOD)
def to(input: Tensor, *args: Any, copy: bool = False, **kwargs: Any) -> Tensor:
    """Return this tensor on a device, in a dtype, or with those of another tensor. It is copied only if
    something changes or `copy` is set. `non_blocking` is accepted: uploads never wait."""
    device, dtype = parse_to(*args, **kwargs)
    flags = [each for each in args if isinstance(each, bool)]
    dtype = dtype or input.dtype
    _check_loss(input, dtype)
    result = placement.cast(input, dtype) if device is None else placement.convert(input, backend_for(device), dtype)
    if kwargs.get("memory_format") not in (None, formats.preserve_format):
        result = contiguous(result, memory_format=kwargs["memory_format"])
    return clone(input) if result is input and (copy or flags[1:] == [True]) else result


@op(METHOD)
def cpu(input: Tensor) -> Tensor:
    """Return this tensor on cpu."""
    return to(input, "cpu")


@op(METHOD)
def cuda(input: Tensor, device: DeviceLike | None = None, non_blocking: bool = False) -> Tensor:
    """Return this tensor on the GPU."""
    return to(input, "gpu" if device is None else device)


@op(METHOD)
def type_as(input: Tensor, other: Tensor) -> Tensor:
    """Return this tensor with the dtype and device of `other`."""
    return to(input, other.device, other.dtype)


@op(METHOD)
def pin_memory(input: Tensor) -> Tensor:
    """Return this tensor. Uploads need no pinned memory."""
    return input


def _declare_cast(name: str, dtype: dtypes.dtype) -> None:
    def convert(input: Tensor, *, memory_format: formats.memory_format | None = None) -> Tensor:
        _check_loss(input, dtype)
        return to(input, dtype, memory_format=memory_format) if memory_format else placement.cast(input, dtype)

    convert.__doc__ = f"Return this tensor as {dtype.name}."
    op(METHOD, name=name)(convert)


_declare_cast("bool", dtypes.bool_)
_declare_cast("byte", dtypes.uint8)
_declare_cast("char", dtypes.int8)
_declare_cast("short", dtypes.int16)
_declare_cast("int", dtypes.int32)
_declare_cast("long", dtypes.int64)
_declare_cast("half", dtypes.float16)
_declare_cast("bfloat16", dtypes.bfloat16)
_declare_cast("float", dtypes.float32)
_declare_cast("double", dtypes.float64)
_declare_cast("cfloat", dtypes.complex64)
_declare_cast("cdouble", dtypes.complex128)


@op(METHOD)
def item(input: Tensor) -> Any:
    """Return the only element as a Python number."""
    if input._array.layout.shape and input._array.layout.numel != 1:
        raise RuntimeError(f"a Tensor with {input.numel()} elements cannot be converted to Scalar")
    if input.is_meta:
        raise RuntimeError("Tensor.item() cannot be called on meta tensors: they have no data")
    return values_of(input).item()


@op(METHOD)
def tolist(input: Tensor) -> Any:
    """Return the elements as nested lists of Python numbers."""
    return values_of(input).tolist()


@op(METHOD)
def numpy(input: Tensor, *, force: bool = False) -> np.ndarray:
    """Return the elements as a NumPy array: shared on cpu, and a read-only copy from a GPU."""
    if input.requires_grad and not force:
        raise RuntimeError("Can't call numpy() on Tensor that requires grad. Use tensor.detach().numpy() instead.")
    if input.is_meta:
        raise TypeError("can't convert a meta tensor to numpy: it has no data")
    values = values_of(input)
    if not input.is_cpu:
        values.flags.writeable = False  # a write would not reach the tensor
    return values


def _only(input: Tensor) -> Any:
    if input.numel() != 1:
        raise ValueError("only one element tensors can be converted to Python scalars")
    return item(input)


@op(METHOD)
def __array__(input: Tensor, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
    return np.array(numpy(input), dtype, copy=copy) if copy else np.asarray(numpy(input), dtype)


@op(METHOD)
def __array_wrap__(input: Tensor, array: np.ndarray, context: object = None, return_scalar: bool = False) -> Tensor:
    """A NumPy function of a tensor gives a tensor, on cpu, where it was computed."""
    return as_tensor(array, device="cpu")


@op(METHOD)
def __dlpack__(input: Tensor, *, stream: Any = None, **options: Any) -> Any:
    """A GPU's memory cannot be exported. It is copied if the taker asks for cpu."""
    if input.requires_grad:
        raise BufferError("Can't export tensors that require gradient, use tensor.detach()")
    if input.is_cuda and options.get("dl_device") == _DLPACK_CPU and options.get("copy") is not False:
        input = cpu(input)
    if not input.is_cpu:
        raise BufferError(f"a tensor on {input.device} cannot be exported by DLPack. Call .cpu() first.")
    if input.dtype._narrow_float and input.dtype is not dtypes.float16:
        raise BufferError(f"{input.dtype} cannot be exported by DLPack. Export view(dtype) of an integer type.")
    return numpy(input).__dlpack__(**options)


_DLPACK_CPU, _DLPACK_WEBGPU = (1, 0), 15


@op(METHOD)
def __dlpack_device__(input: Tensor) -> tuple[int, int]:
    if input.is_meta:
        raise ValueError("Unknown device type meta for Dlpack")
    return _DLPACK_CPU if input.is_cpu else (_DLPACK_WEBGPU, input.get_device())


@op(METHOD)
def __bool__(input: Tensor) -> bool:
    if input.numel() != 1:
        amount = "more than one value" if input.numel() else "no values"
        raise RuntimeError(f"Boolean value of Tensor with {amount} is ambiguous")
    return bool(item(input))


@op(METHOD)
def __int__(input: Tensor) -> int:
    return int(dtypes.fill_value(_only(input), dtypes.float64))


@op(METHOD)
def __float__(input: Tensor) -> float:
    return float(dtypes.fill_value(_only(input), dtypes.float64))


@op(METHOD)
def __complex__(input: Tensor) -> complex:
    return complex(_only(input))


@op(METHOD)
def __index__(input: Tensor) -> int:
    if input.dtype._inexact or input.numel() != 1:
        raise TypeError("only integer tensors of a single element can be converted to an index")
    return int(item(input))
