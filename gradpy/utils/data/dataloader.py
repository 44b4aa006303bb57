"""Iterates over a data set in batches."""

from __future__ import annotations

import itertools
import multiprocessing
from collections.abc import Callable, Iterable, Iterator
from multiprocessing.context import BaseContext
from typing import Any, Generic, Self, TypeVar

from gradpy.ops.generator import Generator
from gradpy.ops.random import randint
from gradpy.utils.data.collate import default_collate, default_convert
from gradpy.utils.data.dataset import Dataset as Dataset  # scripts import it from here too
from gradpy.utils.data.dataset import IterableDataset
from gradpy.utils.data.fetch import Fetcher
from gradpy.utils.data.pool import Pool, holds_gpu_tensor
from gradpy.utils.data.process import starter
from gradpy.utils.data.sampler import BatchSampler, RandomSampler, Sampler, SequentialSampler
from gradpy.utils.data.worker import Worker

T_co = TypeVar("T_co", covariant=True)

# The samplers are built from these, so a later change would be ignored.
_FIXED = ("dataset", "batch_size", "sampler", "batch_sampler", "drop_last", "persistent_workers")

_PREFETCH = 2


class DataLoader(Generic[T_co]):
    """Yields batches of `dataset`, an `IterableDataset` or anything with `__getitem__` and `__len__`.

    `shuffle` or `sampler` chooses the order, or `batch_sampler` chooses whole batches. `collate_fn` joins
    the samples of a batch; with `batch_size=None` it gets them singly. Both it and the data set run with
    cpu as the default device.

    `num_workers` processes each keep `prefetch_factor` batches ready. They never use the GPU: a data set that
    needs it is read in the main process, where each worker still has its own copy. Batches always come in order,
    and pinning memory changes nothing.
    """

    _pool: Pool | None = None  # kept between epochs if the workers are persistent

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
        timeout: float = 0,
        worker_init_fn: Callable[[int], Any] | None = None,
        multiprocessing_context: BaseContext | str | None = None,
        generator: Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
    ) -> None:
        if num_workers < 0:
            raise ValueError(f"num_workers should be non-negative, but got {num_workers}")
        if timeout < 0:
            raise ValueError(f"timeout should be non-negative, but got {timeout}")
        if prefetch_factor is not None and prefetch_factor < 1:
            raise ValueError(f"prefetch_factor should be positive, but got {prefetch_factor}")
        if not num_workers and (prefetch_factor or persistent_workers or multiprocessing_context):
            raise ValueError("prefetch_factor, persistent_workers and multiprocessing_context need num_workers > 0")
        if isinstance(dataset, IterableDataset) and (shuffle or sampler is not None or batch_sampler is not None):
            raise ValueError("an IterableDataset chooses its own order: leave out shuffle, sampler and batch_sampler")
        if sampler is not None and shuffle:
            raise ValueError("sampler is mutually exclusive with shuffle")
        if batch_sampler is not None and (batch_size != 1 or shuffle or sampler is not None or drop_last):
            raise ValueError("batch_sampler is mutually exclusive with batch_size, shuffle, sampler and drop_last")
        if batch_size is None and drop_last:
            raise ValueError("batch_size=None turns batching off, so it is mutually exclusive with drop_last")

        if isinstance(dataset, IterableDataset):
            sampler = _Endless()
        elif sampler is None:
            sampler = RandomSampler(dataset, generator=generator) if shuffle else SequentialSampler(dataset)
        if batch_sampler is not None:
            batch_size = None
        elif batch_size is not None:
            batch_sampler = BatchSampler(sampler, batch_size, drop_last)
        if collate_fn is None:
            collate_fn = default_convert if batch_sampler is None else default_collate

        self.dataset, self.batch_size, self.drop_last = dataset, batch_size, drop_last
        self.sampler, self.batch_sampler, self.generator = sampler, batch_sampler, generator
        self.timeout, self.worker_init_fn, self.persistent_workers = timeout, worker_init_fn, persistent_workers
        self.multiprocessing_context = _context(multiprocessing_context)
        self.prefetch_factor = (prefetch_factor or _PREFETCH) if num_workers else None
        self.pin_memory_device, self.in_order = pin_memory_device, in_order
        self.collate_fn, self.num_workers, self.pin_memory = collate_fn, num_workers, pin_memory

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _FIXED and "collate_fn" in vars(self):  # which `__init__` sets after them
            raise ValueError(f"{name} should not be set after a DataLoader is made: make a new one")
        super().__setattr__(name, value)

    @property
    def _iterator(self) -> _MultiProcessingDataLoaderIter | None:
        """The persistent workers, as libraries look for them."""
        return _MultiProcessingDataLoaderIter(self._pool, self) if self._pool else None

    @_iterator.setter
    def _iterator(self, value: _MultiProcessingDataLoaderIter | None) -> None:
        self._pool = None if value is None else value._batches

    def _keys(self) -> Any:
        return self.sampler if self.batch_sampler is None else self.batch_sampler

    def __iter__(self) -> Iterator[Any]:
        # Drawn with or without workers, so that their number does not change the shuffling.
        seed = int(randint(2**62, (), generator=self.generator, device="cpu"))
        fetcher = Fetcher(self.dataset, self.collate_fn, self.batch_sampler is not None, self.drop_last)
        if not self.num_workers:
            return _BaseDataLoaderIter(map(fetcher, self._keys()), self)
        pool = self._pool if self._pool and self._pool.alive else self._start_workers(fetcher, seed)
        self._pool = pool if self.persistent_workers else None
        pool.begin(iter(self._keys()))
        return _MultiProcessingDataLoaderIter(pool, self)

    def _start_workers(self, fetcher: Fetcher, seed: int) -> Pool:
        count = self.num_workers
        workers = [Worker(i, count, seed + i, fetcher, self.worker_init_fn) for i in range(count)]
        context, local = starter(self.multiprocessing_context), holds_gpu_tensor(workers)
        return Pool(workers, context, self.timeout, self.prefetch_factor or _PREFETCH, self.persistent_workers, local)

    def __len__(self) -> int:
        if not isinstance(self.dataset, IterableDataset):
            return len(self._keys())
        samples = range(len(self.dataset))  # type: ignore[arg-type]
        return len(samples if self.batch_size is None else BatchSampler(samples, self.batch_size, self.drop_last))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_pool": None}  # a copy starts its own workers


class _Endless(Sampler[None]):
    """The sampler of a stream, which has no indices and ends by itself."""

    def __iter__(self) -> Iterator[None]:
        return itertools.repeat(None)


class _BaseDataLoaderIter:
    """One pass over a loader. After a batch that raises, it can go on with the next."""

    def __init__(self, batches: Iterator[Any], loader: DataLoader[Any]) -> None:
        self._batches, self._loader = batches, loader

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        return next(self._batches)

    def __len__(self) -> int:
        return len(self._loader)


class _MultiProcessingDataLoaderIter(_BaseDataLoaderIter):
    """A pass that workers read. Libraries know it by this name, and end the workers through it."""

    _batches: Pool

    def _shutdown_workers(self) -> None:
        self._batches._stop()


def _context(given: BaseContext | str | None) -> BaseContext | None:
    if isinstance(given, str):
        if given not in (methods := multiprocessing.get_all_start_methods()):
            raise ValueError(f"multiprocessing_context should be one of {methods}, but got {given!r}")
        return multiprocessing.get_context(given)
    if given is not None and not isinstance(given, BaseContext):
        raise TypeError(f"multiprocessing_context should be a context or a start method's name, but got {given!r}")
    return given
