"""Collections of samples."""

from __future__ import annotations

import bisect
import itertools
import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from gradpy._tensor import Tensor
from gradpy.ops.from_data import from_numpy
from gradpy.ops.generator import Generator
from gradpy.utils.data.sampler import permutation

T_co = TypeVar("T_co", covariant=True)


class Dataset(Generic[T_co]):
    """Samples by index. A subclass defines `__getitem__`, and `__len__` unless it brings its own sampler.

    It may also define `__getitems__(indices)`, to return a list of samples faster than one at a time.
    """

    def __getitem__(self, index: Any) -> T_co:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__")

    def __add__(self, other: Dataset[T_co]) -> Dataset[T_co]:
        return ConcatDataset([self, other])


class IterableDataset(Dataset[T_co], Iterable[T_co]):
    """A stream of samples. A subclass defines `__iter__`.

    Each of a loader's workers runs through its own copy, so use `get_worker_info` to give each a share.
    """

    def __add__(self, other: Dataset[T_co]) -> Dataset[T_co]:
        return ChainDataset([self, other])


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


class Subset(Dataset[T_co]):
    """The samples of `dataset` at `indices`."""

    def __init__(self, dataset: Dataset[T_co], indices: Sequence[int] | Tensor) -> None:
        self.dataset = dataset
        self.indices: Any = indices.cpu() if isinstance(indices, Tensor) else indices  # read once, not once a sample

    def __getitem__(self, index: Any) -> T_co:
        return self.dataset[self._translate(index) if isinstance(index, list) else self._source(index)]

    def __len__(self) -> int:
        return len(self.indices)

    def _source(self, index: Any) -> Any:
        return self.indices.numpy()[index].tolist() if isinstance(self.indices, Tensor) else self.indices[index]

    def _translate(self, indices: Sequence[Any]) -> list[Any]:
        return [self._source(each) for each in indices]


class StackDataset(Dataset[Any]):
    """Sample `i` is a tuple of each data set's sample `i`, or a dict if they are given by name."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if bool(args) == bool(kwargs):
            raise ValueError("StackDataset takes one or more data sets, either all by position or all by name")
        lengths = [len(each) for each in args or kwargs.values()]
        if len(set(lengths)) > 1:
            raise ValueError(f"Size mismatch between datasets: their lengths are {lengths}")
        self.datasets, self._length = args or kwargs, lengths[0]

    def __getitem__(self, index: int) -> Any:
        if isinstance(self.datasets, dict):
            return {name: each[index] for name, each in self.datasets.items()}
        return tuple(each[index] for each in self.datasets)

    def __len__(self) -> int:
        return self._length


class ConcatDataset(Dataset[T_co]):
    """The samples of several data sets, one set after another."""

    def __init__(self, datasets: Iterable[Dataset[T_co]]) -> None:
        self.datasets: list[Any] = list(datasets)
        if not self.datasets:
            raise AssertionError("datasets should not be an empty iterable")
        if any(isinstance(each, IterableDataset) for each in self.datasets):
            raise AssertionError("ConcatDataset does not support IterableDataset: use ChainDataset")
        self.cumulative_sizes = list(itertools.accumulate(map(len, self.datasets)))

    def __getitem__(self, index: int) -> T_co:
        if not -len(self) <= index < len(self):
            kind = ValueError if index < 0 else IndexError
            raise kind(f"index {index} is out of range for a ConcatDataset of {len(self)} samples")
        index = int(index) % len(self)
        part = bisect.bisect_right(self.cumulative_sizes, index)
        return self.datasets[part][index - self.cumulative_sizes[part - 1] if part else index]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class ChainDataset(IterableDataset[T_co]):
    """Several streams of samples, one after another."""

    def __init__(self, datasets: Iterable[Dataset[T_co]]) -> None:
        self.datasets = datasets

    def __iter__(self) -> Iterator[T_co]:
        return itertools.chain.from_iterable(self._streams())

    def __len__(self) -> int:
        return sum(map(len, self._streams()))

    def _streams(self) -> Iterator[Any]:
        for each in self.datasets:
            if not isinstance(each, IterableDataset):
                raise AssertionError(f"ChainDataset only supports IterableDataset, got {type(each).__name__}")
            yield each


def random_split(dataset: Any, lengths: Sequence[float], generator: Generator | None = None) -> list[Subset[Any]]:
    """Deal the samples at random into subsets. `lengths` are counts, or fractions that add up to 1."""
    total, counts = len(dataset), list[Any](lengths)
    if math.isclose(sum(lengths), 1) and all(0 <= each <= 1 for each in lengths):
        counts = [math.floor(total * each) for each in lengths]
        for i in range(total - sum(counts)):
            counts[i % len(counts)] += 1
        if 0 in counts:
            warnings.warn(f"Length of split at index {counts.index(0)} is 0, so it is empty.", stacklevel=2)
    if sum(counts) != total or min(counts, default=0) < 0:
        raise ValueError(
            f"Sum of input lengths does not equal the length of the input dataset! Expected counts that add up to "
            f"{total} or fractions that add up to 1, none negative, but got {list(lengths)}"
        )
    order = permutation(total, generator)
    bounds = itertools.pairwise(itertools.accumulate(counts, initial=0))
    return [Subset(dataset, order[start:end]) for start, end in bounds]
