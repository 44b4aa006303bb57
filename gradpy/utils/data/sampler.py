"""The orders in which samples are read. Random ones are drawn on cpu, so they never wait for the GPU."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Any, Generic, TypeVar

from gradpy._tensor import Tensor
from gradpy.core.dtypes import float64
from gradpy.ops.from_data import as_tensor
from gradpy.ops.generator import Generator
from gradpy.ops.random import randint, randperm

T_co = TypeVar("T_co", covariant=True)


def _require_positive(name: str, value: object) -> None:
    if not isinstance(value, int) or isinstance(value, bool) or value <= 0:
        raise ValueError(f"{name} should be a positive integer, but got {name}={value!r}")


def permutation(length: int, generator: Generator | None) -> list[int]:
    return randperm(length, generator=generator, device="cpu").tolist()


def listed(indices: Any) -> Any:
    """A tensor of indices as a list, read once instead of once for each element."""
    return indices.tolist() if isinstance(indices, Tensor) else indices


class Sampler(Generic[T_co]):
    """An order of indices. A subclass defines `__iter__`, and `__len__` if its loader is to have a length."""

    def __init__(self, data_source: Sized | None = None) -> None:
        """Accept and ignore `data_source`, which some subclasses pass up."""

    def __iter__(self) -> Iterator[T_co]:
        raise NotImplementedError(f"{type(self).__name__} must define __iter__")


class SequentialSampler(Sampler[int]):
    """Every index, in order."""

    def __init__(self, data_source: Sized) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Sampler[int]):
    """`num_samples` indices in a new random order each time; by default, every index once."""

    def __init__(
        self,
        data_source: Sized,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Generator | None = None,
    ) -> None:
        if not isinstance(replacement, bool):
            raise TypeError(f"replacement should be a bool, but got replacement={replacement!r}")
        self.data_source, self.replacement, self.generator = data_source, replacement, generator
        self._num_samples = num_samples
        if not len(data_source):
            raise ValueError("cannot shuffle an empty data set: num_samples should be a positive integer")
        _require_positive("num_samples", self.num_samples)

    @property
    def num_samples(self) -> int:
        """How many indices one pass gives."""
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def __iter__(self) -> Iterator[int]:
        length, count = len(self.data_source), self.num_samples
        if self.replacement:
            yield from randint(length, (count,), generator=self.generator, device="cpu").tolist()
        else:
            for done in range(0, count, length):
                yield from permutation(length, self.generator)[: count - done]

    def __len__(self) -> int:
        return self.num_samples


class SubsetRandomSampler(Sampler[int]):
    """The given indices, in a new random order each time."""

    def __init__(self, indices: Sequence[int] | Tensor, generator: Generator | None = None) -> None:
        self.indices, self.generator = indices, generator

    def __iter__(self) -> Iterator[int]:
        indices = listed(self.indices)
        for i in permutation(len(indices), self.generator):
            yield indices[i]

    def __len__(self) -> int:
        return len(self.indices)


class WeightedRandomSampler(Sampler[int]):
    """`num_samples` indices, each drawn with a probability in proportion to its weight."""

    def __init__(
        self,
        weights: Sequence[float] | Tensor,
        num_samples: int,
        replacement: bool = True,
        generator: Generator | None = None,
    ) -> None:
        _require_positive("num_samples", num_samples)
        if not isinstance(replacement, bool):
            raise ValueError(f"replacement should be a bool, but got replacement={replacement!r}")
        self.weights = as_tensor(weights, float64, "cpu")
        if self.weights.ndim != 1:
            raise ValueError(f"weights should be a 1-D sequence, but have shape {list(self.weights.shape)}")
        self.num_samples, self.replacement, self.generator = num_samples, replacement, generator

    def __iter__(self) -> Iterator[int]:
        yield from self.weights.multinomial(self.num_samples, self.replacement, generator=self.generator).tolist()

    def __len__(self) -> int:
        return self.num_samples


class BatchSampler(Sampler[list[int]]):
    """Another sampler's indices, in lists of `batch_size`. `drop_last` leaves out a last, shorter list."""

    def __init__(self, sampler: Iterable[Any] | Tensor, batch_size: int, drop_last: bool) -> None:
        _require_positive("batch_size", batch_size)
        if not isinstance(drop_last, bool):
            raise ValueError(f"drop_last should be a bool, but got drop_last={drop_last!r}")
        self.sampler: Any = sampler
        self.batch_size, self.drop_last = batch_size, drop_last

    def __iter__(self) -> Iterator[list[int]]:
        indices = iter(listed(self.sampler))
        while batch := list(itertools.islice(indices, self.batch_size)):
            if len(batch) == self.batch_size or not self.drop_last:
                yield batch

    def __len__(self) -> int:
        full, left = divmod(len(self.sampler), self.batch_size)
        return full + 1 if left and not self.drop_last else full
