"""Reads one batch from a data set."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradpy.core.devices import device
from gradpy.utils.data.collate import default_collate
from gradpy.utils.data.dataset import IterableDataset, Subset, TensorDataset
from gradpy.utils.data.sampler import listed


@dataclass
class Fetcher:
    """Turns what a sampler gives, a list of indices if `batched` and otherwise one, into what the loader yields.

    A stream has no indices, so only their number counts. At its end, a call raises `StopIteration`.
    """

    dataset: Any
    collate_fn: Callable[[Any], Any]
    batched: bool
    drop_last: bool
    stream: Iterator[Any] | None = None  # opened by the first call of an epoch

    @property
    def streams(self) -> bool:
        return isinstance(self.dataset, IterableDataset)

    def __call__(self, key: Any) -> Any:
        with device("cpu"):  # so that a tensor made for one sample costs no launch
            if self.streams:
                return self.collate_fn(self._from_stream(key))
            return self._batch(list(listed(key))) if self.batched else self.collate_fn(self.dataset[key])

    def _from_stream(self, key: Any) -> Any:
        if self.stream is None:
            self.stream = iter(self.dataset)
        wanted = len(key) if self.batched else 1
        samples = list(itertools.islice(self.stream, wanted))
        if len(samples) < wanted:
            self.stream = iter(())  # some iterators start again if they are asked after their end
            if self.drop_last or not samples:
                raise StopIteration
        return samples if self.batched else samples[0]

    def _batch(self, indices: list[Any]) -> Any:
        dataset = self.dataset
        while _reads_as(dataset, Subset):
            dataset, indices = dataset.dataset, dataset._translate(indices)
        if getattr(dataset, "__getitems__", None):
            return self.collate_fn(dataset.__getitems__(indices))
        whole_rows = _reads_as(dataset, TensorDataset) and self.collate_fn is default_collate
        if whole_rows and all(isinstance(each, (int, np.integer)) for each in indices):
            return dataset._batch(indices)
        return self.collate_fn([dataset[each] for each in indices])


def _reads_as(dataset: Any, kind: Any) -> bool:
    """Whether the data set is of that kind, with no user code that would see the single samples."""
    return getattr(type(dataset), "__getitem__", None) is kind.__getitem__ and not hasattr(dataset, "__getitems__")
