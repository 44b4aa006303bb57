"""Cuts a sequence into runs of bounded size."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def batches(items: Iterable[T], size_of: Callable[[T], int], most: float) -> Iterator[list[T]]:
    """Runs of neighbours whose sizes add up to at most `most`. A larger item is a run of its own."""
    batch: list[T] = []
    size = 0
    for each in items:
        if batch and size + size_of(each) > most:
            yield batch
            batch, size = [], 0
        batch.append(each)
        size += size_of(each)
    yield batch
