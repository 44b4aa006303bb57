"""Checks that every rank has the same model, and copies rank 0's values to the others."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable

from gradpy._tensor import Tensor
from gradpy.distributed.collectives import broadcast
from gradpy.distributed.groups import ProcessGroup
from gradpy.distributed.objects import everyones
from gradpy.nn.parallel.buckets import exchange


def check_alike(named: Iterable[tuple[str, Tensor]], group: ProcessGroup) -> None:
    """Raise on every rank, naming the first tensor that differs."""
    mine = [
        (name, f"{'trained' if each.requires_grad else 'fixed'} {each.dtype.name} {list(each.shape)}")
        for name, each in named
    ]
    first, *others = everyones(group, "DistributedDataParallel", mine)
    for rank, theirs in zip(group._ranks[1:], others):
        for one, other in itertools.zip_longest(first, theirs, fillvalue=("nothing", "no more tensors")):
            if one[1] != other[1]:
                raise RuntimeError(
                    f"DistributedDataParallel needs the same model on every rank, but rank {group._ranks[0]} has "
                    f"{one[0]} ({one[1]}) where rank {rank} has {other[0]} ({other[1]})"
                )


def copy_from_first(tensors: Iterable[Tensor], group: ProcessGroup, bucket_bytes: float) -> None:
    send = functools.partial(broadcast, src=group._ranks[0], group=group)
    exchange(tensors, bucket_bytes, send, receives=group.rank() != 0)
