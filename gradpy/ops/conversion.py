"""Copies of a tensor: to another device, dtype or memory order, or into another tensor."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gradpy.backends.base import COPY
from gradpy.backends.registry import backend_for
from gradpy.core import devices, dtypes, formats
from gradpy.core.devices import DeviceLike
from gradpy.ops import placement
from gradpy.ops.base import Tensor, backend_of, op, wrap
from gradpy.ops.elementwise import Operand, assign
from gradpy.ops.record import record, unchanged

__all__ = ["clone"]


@op
def clone(input: Tensor, *, memory_format: formats.memory_format | None = None) -> Tensor:
    """Return a copy with its own memory. Gradients flow through it."""
    backend, layout = backend_of(input), input._array.layout
    result = backend.empty(formats.arranged(layout, layout.dtype, memory_format))
    backend.pointwise(COPY, layout.dtype, [result], [input._array])
    return record("clone", wrap(result), (input, unchanged))


def contiguous(input: Tensor, *, memory_format: formats.memory_format = formats.contiguous_format) -> Tensor:
    """Return this tensor if its elements lie in that order, or else a copy whose elements do."""
    return (
        input if formats.is_arranged(input._array.layout, memory_format) else clone(input, memory_format=memory_format)
    )


def copy_(input: Tensor, src: Operand, non_blocking: bool = False) -> Tensor:
    """Overwrite the elements with those of `src`, broadcast and converted."""
    return assign("copy_", input, src)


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


def to(input: Tensor, *args: Any, copy: bool = False, **kwargs: Any) -> Tensor:
    """Return this tensor on a device, in a dtype, or with those of another tensor. It is copied only if
    something changes or `copy` is set. `non_blocking` is accepted: uploads never wait."""
    device, dtype = parse_to(*args, **kwargs)
    flags = [each for each in args if isinstance(each, bool)]
    dtype = dtype or input.dtype
    result = placement.cast(input, dtype) if device is None else placement.convert(input, backend_for(device), dtype)
    if kwargs.get("memory_format") not in (None, formats.preserve_format):
        result = contiguous(result, memory_format=kwargs["memory_format"])
    return clone(input) if result is input and (copy or flags[1:] == [True]) else result


def cpu(input: Tensor) -> Tensor:
    """Return this tensor on cpu."""
    return to(input, "cpu")


def cuda(input: Tensor, device: DeviceLike | None = None, non_blocking: bool = False) -> Tensor:
    """Return this tensor on the GPU."""
    return to(input, "gpu" if device is None else device)


@op
def type_as(input: Tensor, other: Tensor) -> Tensor:
    """Return this tensor with the dtype and device of `other`."""
    return to(input, other.device, other.dtype)


def _converter(dtype: dtypes.dtype) -> Callable[[Tensor], Tensor]:
    def convert(input: Tensor) -> Tensor:
        return placement.cast(input, dtypes.checked(dtype))

    convert.__doc__ = f"Return this tensor as {dtype.name}." if dtype.name in dtypes.ALL else "Not supported: raises."
    return convert


class Methods:
    clone, contiguous, copy_ = clone, contiguous, copy_
    to, cpu, cuda, type_as = to, cpu, cuda, type_as
    bool, byte = _converter(dtypes.bool_), _converter(dtypes.uint8)
    int, long = _converter(dtypes.int32), _converter(dtypes.int64)
    half, bfloat16 = _converter(dtypes.float16), _converter(dtypes.bfloat16)
    float, double = _converter(dtypes.float32), _converter(dtypes.float64)
