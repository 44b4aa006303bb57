"""Reads one batch from a data set."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradpy.core.devices import device
from gradpy.utils.data.collate import default_collate
from gradpy.utils.data.datasets import TensorDataset
from gradpy.utils.data.samplers import listed


@dataclass(frozen=True)
class Fetcher:
    """Turns what a sampler gives, a list of indices if `batched` and otherwise one, into what the loader yields."""

    dataset: Any
    collate_fn: Callable[[Any], Any]
    batched: bool

    def __call__(self, key: Any) -> Any:
        with device("cpu"):  # so that a tensor made for one sample costs no launch
            return self._batch(list(listed(key))) if self.batched else self.collate_fn(self.dataset[key])

    def _batch(self, indices: list[Any]) -> Any:
        if getattr(self.dataset, "__getitems__", None):
            return self.collate_fn(self.dataset.__getitems__(indices))
        if self._stacks_rows() and all(isinstance(each, (int, np.integer)) for each in indices):
            return self.dataset._batch(indices)
        return self.collate_fn([self.dataset[each] for each in indices])

    def _stacks_rows(self) -> bool:
        """Whether no user code would see the single samples."""
        reader = getattr(type(self.dataset), "__getitem__", None)
        return reader is TensorDataset.__getitem__ and self.collate_fn is default_collate
