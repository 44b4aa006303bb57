"""The methods that describe a tensor, and compute nothing."""

from __future__ import annotations

from typing import overload

from gradpy._tensor import Tensor
from gradpy.core import dtypes, formats
from gradpy.core.shapes import Shape, Size
from gradpy.ops.checks import real_dim
from gradpy.ops.declare import FUNCTION, METHOD, op
from gradpy.primitives.pointwise import Operand, result_type


@overload
def size(input: Tensor) -> Size: ...
@overload
def size(input: Tensor, dim: int) -> int: ...
@op(METHOD)
def size(input: Tensor, dim: int | None = None) -> Size | int:
    """Return the shape, or the size of one dimension."""
    return input.shape if dim is None else input._array.layout.shape[real_dim("size", input, dim)]


@overload
def stride(input: Tensor) -> Shape: ...
@overload
def stride(input: Tensor, dim: int) -> int: ...
@op(METHOD)
def stride(input: Tensor, dim: int | None = None) -> Shape | int:
    """Return how many elements apart neighbours lie in memory, for each dimension or for one."""
    strides = input._array.layout.strides
    return strides if dim is None else strides[real_dim("stride", input, dim)]


@op(METHOD)
def storage_offset(input: Tensor) -> int:
    """Return how many elements into its memory the tensor starts."""
    return input._array.layout.offset


@op(METHOD, aliases=("ndimension",))
def dim(input: Tensor) -> int:
    """Return the number of dimensions."""
    return len(input._array.layout.shape)


@op
def numel(input: Tensor) -> int:
    """Return the number of elements."""
    return input._array.layout.numel


@op(METHOD)
def nelement(input: Tensor) -> int:
    """The same as `numel`."""
    return input._array.layout.numel


@op(METHOD)
def element_size(input: Tensor) -> int:
    """Return the bytes in one element."""
    return input.dtype.itemsize


@op(METHOD)
def is_contiguous(input: Tensor, memory_format: formats.memory_format = formats.contiguous_format) -> bool:
    """Return whether the elements lie in memory in that order, row-major by default, without gaps."""
    return formats.is_arranged(input._array.layout, memory_format)


@op
def is_floating_point(input: Tensor) -> bool:
    """Return whether the dtype is a floating point one."""
    return input.dtype.is_floating_point


@op
def is_complex(input: Tensor) -> bool:
    """Return whether the dtype is a complex one."""
    return input.dtype.is_complex


@op
def is_signed(input: Tensor) -> bool:
    """Return whether the dtype has negative values."""
    return input.dtype.is_signed


@op(FUNCTION, name="result_type")
def result_type_of(tensor1: Operand, tensor2: Operand) -> dtypes.dtype:
    """Return the dtype in which arithmetic on two tensors or numbers is done."""
    return result_type(tensor1, tensor2)


@op(METHOD)
def get_device(input: Tensor) -> int:
    """Return the number of the tensor's GPU, or -1."""
    return -1 if input.device.index is None else input.device.index


def is_tensor(obj: object) -> bool:
    """Return whether `obj` is a tensor."""
    return isinstance(obj, Tensor)


@op(METHOD)
def is_pinned(input: Tensor) -> bool:
    """Return False: uploads need no pinned memory."""
    return False


@op
def is_inference(input: Tensor) -> bool:
    """Return False: tensors that were made under `inference_mode` are like any others."""
    return False


@op(METHOD)
def record_stream(input: Tensor, stream: object) -> None:
    """Do nothing, as a GPU has one queue."""
