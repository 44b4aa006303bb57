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
    return _with_state(tensor._make_subclass(type(tensor), tensor, tensor.requires_grad), tensor.__getstate__())


def deep_copy(tensor: Tensor, memo: dict[int, Any]) -> Tensor:
    """A leaf with a copy of the whole storage, so that tensors that share memory have copies that do."""
    storage, layout = tensor._array.storage, tensor._array.layout
    if id(storage) not in memo:
        dtype = dtypes.uint8 if storage.nbytes % layout.dtype.itemsize or layout.dtype is dtypes.bool_ else layout.dtype
        whole = _over(tensor, Array(storage, contiguous(dtype, (storage.nbytes // dtype.itemsize,))))
        memo[id(storage)] = _cloned(whole)._array.storage
        memo.setdefault(id(memo), []).append(storage)  # as `deepcopy` does, so that no id is used twice
    result = _deep_copy_over(tensor, _over(tensor, Array(memo[id(storage)], layout)), memo)
    if (grad := tensor._grad) is not None:
        result.grad = copy.deepcopy(grad if grad.is_leaf else grad.detach(), memo)
    return result


def deep_copy_alone(tensor: Tensor, memo: dict[int, Any]) -> Tensor:
    """A parameter's copy has memory of its own, and no gradient."""
    return _deep_copy_over(tensor, _cloned(tensor._detached()), memo)


def _cloned(tensor: Tensor) -> Tensor:
    with DisableTorchFunction():
        result = tensor.clone()
    result._array.storage.meant_for = tensor._array.storage.meant_for
    return result


def _deep_copy_over(tensor: Tensor, values: Tensor, memo: dict[int, Any]) -> Tensor:
    if not tensor.is_leaf:
        raise RuntimeError("Only leaf tensors support deepcopy. Call detach() first.")
    result = memo[id(tensor)] = tensor._make_subclass(type(tensor), values, tensor.requires_grad)
    return _with_state(result, copy.deepcopy(tensor.__getstate__(), memo))


def _with_state(tensor: Tensor, state: Any) -> Tensor:
    """Set a result of `__getstate__`, as `pickle` would."""
    if state is not None and hasattr(tensor, "__setstate__"):
        tensor.__setstate__(state)
    elif state is not None:
        attributes, slots = state if isinstance(state, tuple) else (state, {})
        vars(tensor).update(attributes or {})
        for name, value in slots.items():
            setattr(tensor, name, value)
    return tensor


def _over(tensor: Tensor, array: Array) -> Tensor:
    """A plain tensor, made without the class, which imports this module."""
    result = tensor._detached()
    result._array, result._counter = array, array.storage.counter
    return result


def pickled(tensor: Tensor) -> tuple[Any, ...]:
    array, values = tensor._array, cast(Any, tensor.shape)
    if not tensor.is_meta:
        values = SharedValues(array) if is_shared(array.storage) else array.storage.backend.download(array)
    return (
        _unpickle,
        (type(tensor), values, tensor.dtype, devices.stored_name(tensor.device), tensor.requires_grad),
        tensor.__getstate__(),
    )


def _unpickle(kind: type[Tensor], values: Any, dtype: dtypes.dtype, device: str, requires_grad: bool) -> Tensor:
    shared = isinstance(values, Array)
    with DisableTorchFunction():
        made = kind._construct((0,) if shared else (values,), dtype, device)
    return kind._make_subclass(kind, _over(made, values) if shared else made, requires_grad)


_unpickle.__module__ = "gradpy._tensor"  # where every release finds it
