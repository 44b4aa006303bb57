"""Iterates over a data set in batches."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeVar

from gradpy.ops.random import Generator
from gradpy.utils.data.collate import default_collate, default_convert
from gradpy.utils.data.fetch import Fetcher
from gradpy.utils.data.samplers import BatchSampler, RandomSampler, SequentialSampler

T_co = TypeVar("T_co", covariant=True)

# The samplers are built from these, so a later change would be ignored.
_FIXED = ("dataset", "batch_size", "sampler", "batch_sampler", "drop_last")


class DataLoader(Generic[T_co]):
    """Yields batches of `dataset`, which is anything with `__getitem__` and `__len__`.

    `shuffle` or `sampler` chooses the order, or `batch_sampler` chooses whole batches. `collate_fn` joins
    the samples of a batch; with `batch_size=None` it gets them singly. Both it and the data set run with
    cpu as the default device. `pin_memory` is accepted and changes nothing.
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[Any] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        *,
        generator: Generator | None = None,
    ) -> None:
        if num_workers < 0:
            raise ValueError(f"num_workers should be non-negative, but got {num_workers}")
        if num_workers:
            raise NotImplementedError("DataLoader has no worker processes yet: pass num_workers=0")
        if sampler is not None and shuffle:
            raise ValueError("sampler is mutually exclusive with shuffle")
        if batch_sampler is not None and (batch_size != 1 or shuffle or sampler is not None or drop_last):
            raise ValueError("batch_sampler is mutually exclusive with batch_size, shuffle, sampler and drop_last")
        if batch_size is None and drop_last:
            raise ValueError("batch_size=None turns batching off, so it is mutually exclusive with drop_last")

        if sampler is None:
            sampler = RandomSampler(dataset, generator=generator) if shuffle else SequentialSampler(dataset)
        if batch_sampler is not None:
            batch_size = None
        elif batch_size is not None:
            batch_sampler = BatchSampler(sampler, batch_size, drop_last)
        if collate_fn is None:
            collate_fn = default_convert if batch_sampler is None else default_collate

        self.dataset, self.batch_size, self.drop_last = dataset, batch_size, drop_last
        self.sampler, self.batch_sampler, self.generator = sampler, batch_sampler, generator
        self.collate_fn, self.num_workers, self.pin_memory = collate_fn, num_workers, pin_memory

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _FIXED and "collate_fn" in vars(self):  # which `__init__` sets after them
            raise ValueError(f"{name} should not be set after a DataLoader is made: make a new one")
        super().__setattr__(name, value)

    def _keys(self) -> Any:
        return self.sampler if self.batch_sampler is None else self.batch_sampler

    def __iter__(self) -> Iterator[Any]:
        fetch = Fetcher(self.dataset, self.collate_fn, batched=self.batch_sampler is not None)
        return (fetch(key) for key in self._keys())

    def __len__(self) -> int:
        return len(self._keys())
