"""Shares a data set's indices out among the ranks."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sized

from gradpy.distributed.groups import get_rank, get_world_size
from gradpy.ops.generator import Generator
from gradpy.utils.data.sampler import Sampler, permutation

__all__ = ["DistributedSampler"]


class DistributedSampler(Sampler[int]):
    """Every `num_replicas`-th index of one order that all ranks share, starting at `rank`.

    The shares are equally long: the first indices come again to fill them, or with `drop_last` the last are left out.
    The shuffled order depends only on `seed` and the epoch, so call `set_epoch` before each pass.
    """

    def __init__(
        self,
        dataset: Sized,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = True,
        seed: int = 0,
        drop_last: bool = False,
    ) -> None:
        self.num_replicas = get_world_size() if num_replicas is None else num_replicas
        self.rank = get_rank() if rank is None else rank
        if not 0 <= self.rank < self.num_replicas:
            raise ValueError(f"rank should be at least 0 and below num_replicas={self.num_replicas}, got {self.rank}")
        self.dataset, self.shuffle, self.seed, self.drop_last, self.epoch = dataset, shuffle, seed, drop_last, 0
        full, left = divmod(len(dataset), self.num_replicas)
        self.num_samples = full + 1 if left and not drop_last else full
        self.total_size = self.num_samples * self.num_replicas

    def set_epoch(self, epoch: int) -> None:
        """Choose the order of the next pass. Every rank must give the same number."""
        self.epoch = epoch

    def __iter__(self) -> Iterator[int]:
        length = len(self.dataset)
        order = permutation(length, Generator().manual_seed(self.seed + self.epoch)) if self.shuffle else range(length)
        return itertools.islice(itertools.cycle(order), self.rank, self.total_size, self.num_replicas)

    def __len__(self) -> int:
        return self.num_samples
