"""The checks of arguments that ops share. Those of a tensor's values do not wait for the GPU."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy.backends.base import Refusal
from gradpy.core import dtypes
from gradpy.core.shapes import Dims, Shape, wrap_dim, wrap_dims
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.primitives.gather_scatter import Selection, gathered


def require_float(op: str, tensor: Tensor) -> None:
    if not tensor.dtype.is_floating_point:
        raise NotImplementedError(f"{op} is not implemented for {tensor.dtype}: it needs floating point input")


def sized(args: tuple[Any, ...], size: Dims | None) -> tuple[Any, ...]:
    """The shape of a call such as `f(2, 3)`, `f((2, 3))` or `f(size=(2, 3))`."""
    if (size is None) == (not args):
        raise TypeError("give the size once, as positional arguments or as size=")
    return args or (size,)


def tensor_list(name: str, tensors: Sequence[Tensor]) -> list[Tensor]:
    if not isinstance(tensors, (list, tuple)):
        raise TypeError(f"{name}(): expected a list or tuple of Tensors, got {type(tensors).__name__}")
    for i, each in enumerate(tensors):
        if not isinstance(each, Tensor):
            raise TypeError(f"{name}(): expected Tensor as element {i}, but got {type(each).__name__}")
    if not tensors:
        raise (ValueError if name == "cat" else RuntimeError)(f"{name}(): expected a non-empty list of Tensors")
    return list(tensors)


def real_dim(name: str, input: Tensor, dim: int) -> int:
    """`dim` counted from the front, for an op that has no meaning on a 0-dim tensor."""
    if not input.ndim:
        raise IndexError(f"{name}() cannot be applied to a 0-dim tensor")
    return wrap_dim(dim, input.ndim)


def wrap_index(index: int, size: int, dim: int) -> int:
    if not -size <= index < size:
        raise IndexError(f"index {index} is out of bounds for dimension {dim} with size {size}")
    return index % size


def reduced_dims(input: Tensor, dim: Dims | None) -> Shape:
    """The dimensions that `dim` names, in order. None and an empty list both mean all."""
    if isinstance(dim, bool):  # a misplaced keepdim
        raise TypeError(f"dim must be an int or a tuple of ints, got {dim}")
    rank = len(input._array.layout.shape)
    chosen = () if dim is None else wrap_dims(dim, rank)
    return tuple(sorted(chosen)) if chosen and rank else tuple(range(rank))


def check_index(name: str, index: Tensor) -> None:
    if not dtypes.is_index(index.dtype) and index.numel():
        raise RuntimeError(f"{name}(): expected dtype int32 or int64 for index, got {index.dtype}")


def check_mask(name: str, mask: Tensor) -> None:
    if mask.dtype is not dtypes.bool_:
        raise RuntimeError(f"{name}(): expected a mask of bool, got {mask.dtype}")


def require_values(name: str, input: Tensor) -> None:
    if input.is_meta:
        raise NotImplementedError(f"{name}: the size of the result depends on values, and a meta tensor has none")


def refuse(failed: Tensor, message: str, error: type[RuntimeError] = RuntimeError) -> None:
    """Raise if any of a mask is true: at once on cpu, and at the next read on the GPU."""
    # A kernel can only report a bad index, so the mask indexes a table of one element.
    refusal = Refusal(message)
    refusal.error = error
    selection = Selection(refusal, tuple(failed.shape), (None,) * failed.ndim, (0,))
    gathered(failed.new_empty(1), selection, failed)


NO_PROBABILITY = Formula("probability", lambda p: s.logical_not((p >= 0) & (p <= 1)), 1, "to_bool")
