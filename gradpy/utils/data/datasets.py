"""Collections of samples."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from gradpy._tensor import Tensor
from gradpy.ops.host import from_numpy

T_co = TypeVar("T_co", covariant=True)


class Dataset(Generic[T_co]):
    """Samples by index. A subclass defines `__getitem__`, and `__len__` unless it brings its own sampler.

    It may also define `__getitems__(indices)`, to return a list of samples faster than one at a time.
    """

    def __getitem__(self, index: Any) -> T_co:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__")


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """Sample `i` is row `i` of each tensor. A `DataLoader` reads a whole batch of rows at once."""

    def __init__(self, *tensors: Tensor) -> None:
        for each in tensors:
            if not isinstance(each, Tensor):
                raise TypeError(f"TensorDataset takes Tensors, got {type(each).__name__}")
        lengths = [each.size(0) for each in tensors]
        if len(set(lengths)) > 1:
            raise AssertionError(f"Size mismatch between tensors: their first dimensions are {lengths}")
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple(each[index] for each in self.tensors)

    def __len__(self) -> int:
        return len(self.tensors[0])

    def _batch(self, indices: Sequence[int]) -> list[Tensor]:
        """What `default_collate` would make of these samples."""
        rows, length = np.array(indices, np.int64), len(self)
        outside = rows[(rows < -length) | (rows >= length)]
        if outside.size:  # a GPU would only report it at the next read
            raise IndexError(f"index {outside[0]} is out of bounds for a TensorDataset of {length} samples")
        return [_take(each, rows) for each in self.tensors]


def _take(tensor: Tensor, rows: np.ndarray) -> Tensor:
    if tensor.is_cpu and not tensor.requires_grad:  # NumPy copies whole rows, without an address for each element
        return from_numpy(tensor.numpy()[rows]).contiguous()
    return tensor[rows]
