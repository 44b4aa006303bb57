"""Turns a layer's argument into one value a dimension. Scripts import these by PyTorch's names."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any


def per_dim(value: Any, count: int) -> tuple[Any, ...]:
    """`value` as a tuple. A single one is repeated `count` times."""
    return tuple(value) if isinstance(value, Iterable) else (value,) * count


def _ntuple(count: int) -> Callable[[Any], tuple[Any, ...]]:
    return lambda value: per_dim(value, count)


_single, _pair, _triple, _quadruple = map(_ntuple, (1, 2, 3, 4))
