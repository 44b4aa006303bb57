"""Less common spellings of what other ops do."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Unpack

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import standalone
from gradpy.core import dtypes, shapes
from gradpy.ops.creation import Options, empty, finish, full
from gradpy.ops.declare import FUNCTION, METHOD, op
from gradpy.ops.linalg.products import multi_dot
from gradpy.primitives.pointwise import Operand, number


@op(FUNCTION)
def scalar_tensor(s: Operand, **options: Unpack[Options]) -> Tensor:
    """Return a 0-dim tensor, of the default float dtype whatever the type of `s`."""
    options["dtype"] = options.get("dtype") or dtypes.default()
    return full((), number("scalar_tensor", s), **options)


@op(FUNCTION)
def fill(input: Tensor, value: Operand) -> Tensor:
    """Return a copy with `value` in every element."""
    return input.clone().fill_(value)


@op(FUNCTION)
def empty_strided(size: Sequence[int], stride: Sequence[int], **options: Unpack[Options]) -> Tensor:
    """Like `empty`, with the given strides."""
    return finish(empty(0, **options).new_empty_strided(size, stride), options)


@op(FUNCTION)
def empty_permuted(size: Sequence[int], physical_layout: Sequence[int], **options: Unpack[Options]) -> Tensor:
    """Like `empty`, with the dimensions in memory in the order `physical_layout`, outermost first."""
    size, order = shapes.new_shape((size,)), list(physical_layout)
    if sorted(order) != list(range(len(size))):
        raise RuntimeError(f"empty_permuted: {order} is no order of {len(size)} dimensions")
    stored = empty([size[dim] for dim in order], **options).detach()
    return finish(standalone(stored.movedim(list(range(len(size))), order)), options)


@op
def is_nonzero(input: Tensor) -> bool:
    """Return whether the one element is not zero."""
    return bool(input.detach())


@op
def is_same_size(input: Tensor, other: Tensor) -> bool:
    """Return whether two tensors have one shape."""
    return input.shape == other.shape


@op
def msort(input: Tensor) -> Tensor:
    """Return the values sorted along the first dimension."""
    return input.sort(0).values


@op
def unsafe_chunk(input: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    """Like `chunk`, but a write to a part leaves the history of `input` alone, and the reverse."""
    return tuple(map(standalone, input.chunk(chunks, dim)))


@op
def unsafe_split(input: Tensor, split_size: int, dim: int = 0) -> tuple[Tensor, ...]:
    """`split`, in the manner of `unsafe_chunk`."""
    return tuple(map(standalone, input.split(split_size, dim)))


@op
def unsafe_split_with_sizes(input: Tensor, split_sizes: Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    """`split_with_sizes`, in the manner of `unsafe_chunk`."""
    return tuple(map(standalone, input.split_with_sizes(split_sizes, dim)))


@op(FUNCTION, name="zero_")
def zero_function(input: Tensor) -> Tensor:
    """Fill with zeros."""
    return input.zero_()


@op(FUNCTION, name="fill_")
def fill_function(input: Tensor, value: Operand) -> Tensor:
    """Fill with a value."""
    return input.fill_(value)


@op(FUNCTION, name="detach_")
def detach_function(input: Tensor) -> Tensor:
    """Drop the tensor's history."""
    return input.detach_()


@op(FUNCTION, name="get_device")
def get_device_function(input: Tensor) -> int:
    """Return the number of the tensor's GPU, or -1."""
    return input.get_device()


@op(FUNCTION)
def chain_matmul(*matrices: Tensor) -> Tensor:
    """The old form of `linalg.multi_dot`."""
    if not matrices or any(each.ndim != 2 for each in matrices):
        raise RuntimeError(f"chain_matmul: expected matrices, got shapes {[list(each.shape) for each in matrices]}")
    return multi_dot(matrices) if len(matrices) > 1 else matrices[0].clone()


@op(METHOD)
def dim_order(input: Tensor) -> tuple[int, ...]:
    """Return the dimensions in the order in which they lie in memory, outermost first."""
    return tuple(sorted(range(input.ndim), key=lambda dim: (-input.stride(dim), -input.shape[dim])))


def _each_element(name: str, function: Callable[..., float], input: Tensor, *others: Tensor) -> Tensor:
    if not all(each.is_cpu for each in (input, *others)):
        raise TypeError(f"{name} calls Python for each element, so it is only implemented for cpu tensors")
    if any(each.requires_grad for each in (input, *others)):
        raise RuntimeError(f"Can't call {name}() on a tensor that requires grad: detach() it")
    columns = (each.expand(input.shape).flatten().tolist() for each in (input, *others))
    return input.copy_(input.new_tensor(list(map(function, *columns))).view(input.shape))


@op(METHOD)
def apply_(input: Tensor, callable: Callable[[float], float]) -> Tensor:
    """Replace each element of a cpu tensor with what a Python function makes of it."""
    return _each_element("apply_", callable, input)


@op(METHOD)
def map_(input: Tensor, tensor: Tensor, callable: Callable[[float, float], float]) -> Tensor:
    """Like `apply_`, for a function of each element and that of `tensor`, which is broadcast."""
    if tensor.dtype is not input.dtype:
        raise TypeError(f"map_: expected a tensor of {input.dtype}, got {tensor.dtype}")
    return _each_element("map_", callable, input, tensor)
