"""Sends many tensors as a few flat ones, since each message costs a wait for the GPU and one for the other ranks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from gradpy._tensor import Tensor
from gradpy.core.batching import batches
from gradpy.core.dtypes import dtype
from gradpy.ops.joining import cat


def buckets(tensors: Iterable[Tensor], most_bytes: float) -> Iterator[list[Tensor]]:
    """Runs of one dtype. Devices play no part, as they may differ between ranks."""
    by_dtype: dict[dtype, list[Tensor]] = {}
    for each in tensors:
        by_dtype.setdefault(each.dtype, []).append(each)
    for alike in by_dtype.values():
        yield from batches(alike, lambda each: each.nbytes, most_bytes)


def exchange(
    tensors: Iterable[Tensor], most_bytes: float, collective: Callable[[Tensor], object], receives: bool = True
) -> None:
    """Do what `collective` would do to each of the tensors. Autograd does not see the writes."""
    for bucket in buckets(tensors, most_bytes):
        device = bucket[0].device
        flat = cat([each.data.reshape(-1).to(device) for each in bucket]).cpu()
        collective(flat)
        if receives:
            for each, part in zip(bucket, flat.to(device).split([each.numel() for each in bucket])):
                _distinct(each.data).copy_(_distinct(part.view(each.shape), each).to(each.device))


def _distinct(tensor: Tensor, like: Tensor | None = None) -> Tensor:
    """One copy of the elements that `like` repeats. A buffer may be an expanded tensor, which cannot be written."""
    for dim, stride in enumerate((tensor if like is None else like).stride()):
        if stride == 0 and tensor.shape[dim] > 1:
            tensor = tensor.narrow(dim, 0, 1)
    return tensor
