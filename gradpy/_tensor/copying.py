"""What `copy` and `pickle` make of a tensor."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any, cast

from gradpy._tensor.dispatch import DisableTorchFunction
from gradpy._tensor.sharing import SharedValues, is_shared
from gradpy.backends.array import Array
from gradpy.core import devices, dtypes
from gradpy.core.layout import contiguous

if TYPE_CHECKING:
    from gradpy._tensor import Tensor


def shallow_copy(tensor: Tensor) -> Tensor:
    """A leaf that shares the memory."""
    result = tensor._make_subclass(type(tensor), tensor, tensor.requires_grad)
    vars(result).update(vars(tensor))
    return result


def deep_copy(tensor: Tensor, memo: dict[int, Any], with_grad: bool = True) -> Tensor:
    """A leaf with a copy of the whole storage, so that tensors that share memory have copies that do."""
    if not tensor.is_leaf:
        raise RuntimeError("Only leaf tensors support deepcopy. Call detach() first.")
    storage, layout = tensor._array.storage, tensor._array.layout
    if id(storage) not in memo:
        dtype = dtypes.uint8 if storage.nbytes % layout.dtype.itemsize or layout.dtype is dtypes.bool_ else layout.dtype
        whole = _over(tensor, Array(storage, contiguous(dtype, (storage.nbytes // dtype.itemsize,))))
        with DisableTorchFunction():
            memo[id(storage)] = whole.clone()._array.storage
        memo[id(storage)].meant_for = storage.meant_for
        memo.setdefault(id(memo), []).append(storage)  # as `deepcopy` does, so that no id is used twice
    values = _over(tensor, Array(memo[id(storage)], layout))
    result = memo[id(tensor)] = tensor._make_subclass(type(tensor), values, tensor.requires_grad)
    if with_grad and (grad := tensor._grad) is not None:
        result.grad = copy.deepcopy(grad if grad.is_leaf else grad.detach(), memo)
    vars(result).update(copy.deepcopy(vars(tensor), memo))
    return result


def _over(tensor: Tensor, array: Array) -> Tensor:
    """A plain tensor, made without the class, which imports this module."""
    result = tensor._detached()
    result._array, result._counter = array, None
    return result


def pickled(tensor: Tensor) -> tuple[Any, ...]:
    array, values = tensor._array, cast(Any, tensor.shape)
    if not tensor.is_meta:
        values = SharedValues(array) if is_shared(array.storage) else array.storage.backend.download(array)
    return (
        _unpickle,
        (type(tensor), values, tensor.dtype, devices.stored_name(tensor.device), tensor.requires_grad),
        vars(tensor) or None,
    )


def _unpickle(kind: type[Tensor], values: Any, dtype: dtypes.dtype, device: str, requires_grad: bool) -> Tensor:
    shared = isinstance(values, Array)
    with DisableTorchFunction():
        made = kind._construct((0,) if shared else (values,), dtype, device)
    return kind._make_subclass(kind, _over(made, values) if shared else made, requires_grad)


_unpickle.__module__ = "gradpy._tensor"  # where every release finds it
