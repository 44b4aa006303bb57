"""Decides on which device an op runs, and brings its operands there."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import Any

from gradpy._tensor import Tensor
from gradpy.backends.base import Backend
from gradpy.backends.batched import base_of
from gradpy.backends.cpu import CPU
from gradpy.backends.meta import META
from gradpy.core import dtypes
from gradpy.core.errors import warn
from gradpy.primitives.bind import backend_of
from gradpy.primitives.copy import copied
from gradpy.primitives.transfer import transferred


def home(backend: Backend, dtype: dtypes.dtype) -> Backend:
    """Where a tensor that is asked for on `backend` really lives."""
    if dtype._double and backend.device.type == "gpu":
        _warn_float64(dtype)
        return CPU
    return backend


@cache
def _warn_float64(dtype: dtypes.dtype) -> None:
    cast = "cfloat" if dtype.is_complex else "float"
    warn(f"GPUs have no float64, so {dtype.name} tensors stay on cpu. Call .{cast}() to use the GPU.")


def meeting_place(op: str, tensors: Iterable[Tensor], dtype: dtypes.dtype) -> Backend:
    """The backend for an op on `tensors` that computes in `dtype`. Tensors on cpu go to the others."""
    backends = set(map(base_of, {each._array.storage.backend for each in tensors})) - {CPU}
    if META in backends:
        return META
    if len(backends) > 1:
        names = " and ".join(sorted(str(each.device) for each in backends))
        raise RuntimeError(f"{op}: expected all tensors to be on the same device, but found {names}")
    return home(backends.pop(), dtype) if backends else CPU


def together(op: str, first: Tensor, *others: Tensor | None, promote: bool = True) -> tuple[Any, ...]:
    """Tensors that must have one dtype, on one device. Those that are only `alike` may keep theirs, or be promoted."""
    backend, dtype = first._array.storage.backend, first._array.layout.dtype
    for each in others:
        if each is not None and (each._array.storage.backend is not backend or each._array.layout.dtype is not dtype):
            break
    else:
        if not dtype._stored_only:
            return (first, *others)
    given = [each for each in others if each is not None]
    for each in given:
        if not dtypes.alike(each.dtype, first.dtype):
            advice = ". Call .float() on the float64 one" if dtypes.float64 in (dtype, each.dtype) else ""
            raise RuntimeError(f"{op}: expected tensors of the same dtype, got {first.dtype} and {each.dtype}{advice}")
        dtype = dtypes.promote_types(dtype, each.dtype)
    dtype = dtype._compute if dtype._stored_only else dtype
    backend = meeting_place(op, [first, *given], dtype)
    return tuple(None if x is None else convert(x, backend, dtype if promote else x.dtype) for x in (first, *others))


def move(x: Tensor, backend: Backend) -> Tensor:
    """`x` as an operand on `backend`. A GPU takes float64 as float32, and complex128 as complex64."""
    if x._array.storage.backend is backend:
        return x
    return convert(x, backend, dtypes.single(x.dtype) if backend.device.type == "gpu" else x.dtype)


def convert(x: Tensor, backend: Backend, dtype: dtypes.dtype) -> Tensor:
    """`x` on another backend or in another dtype. It is `x` itself if neither changes."""
    result, asked = x, base_of(backend)  # under `vmap`, a tensor stays batched or shared as it is
    if base_of(backend_of(x)) is not (backend := home(asked, dtype)):
        narrow = x.dtype._double and backend is not META
        result = transferred(_converted(x, dtype) if narrow else x, backend)
    result = _converted(result, dtype)
    if backend is not asked and result._array.storage.meant_for is not asked:
        if result is x:  # a move makes a copy
            result = transferred(x, CPU)
        result._array.storage.meant_for = asked
    return result


def cast(x: Tensor, dtype: dtypes.dtype) -> Tensor:
    """`x` in another dtype. float64 that was asked for on a GPU goes there once it can."""
    storage = x._array.storage
    return convert(x, storage.meant_for or storage.backend, dtype)


def _converted(x: Tensor, dtype: dtypes.dtype) -> Tensor:
    layout = x._array.layout
    return x if layout.dtype is dtype else copied("to", x, layout.fresh(dtype))


def beside(target: Tensor, operand: Any) -> Any:
    """An operand that a kernel can read while it writes `target`."""
    if not isinstance(operand, Tensor):
        return operand
    written, read = target._array, operand._array
    if read.storage.backend is not written.storage.backend:
        return move(operand, written.storage.backend)
    if read.storage is written.storage and read.layout != written.layout and read.overlaps(written):
        return operand.clone()
    return operand
