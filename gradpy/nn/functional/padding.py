"""Padding: growing the last dimensions with a constant or with their own elements."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gradpy._tensor import Tensor
from gradpy.core import shapes
from gradpy.ops import rearrange
from gradpy.ops.base import op
from gradpy.ops.lookup import Selection, take
from gradpy.ops.record import record
from gradpy.ops.taps import table

__all__ = ["pad"]

Amounts = Sequence[tuple[int, int]]  # (before, after) for each of the last dimensions, in their order

_NUMPY_MODES: dict[str, Any] = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}


@op
def pad(input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None) -> Tensor:
    """Pad by (left, right, top, bottom, ...), the last dimension first. A negative amount crops.

    `mode` is "constant", "reflect", "replicate" or "circular".
    """
    given, shape = shapes.integers(tuple(pad)), list(input.shape)
    if len(given) % 2 or len(given) > 2 * len(shape):
        raise RuntimeError(f"pad: expected two amounts for each padded dimension of shape {shape}, got {list(given)}")
    amounts = list(zip(given[::2], given[1::2]))[::-1]
    added = [(max(before, 0), max(after, 0)) for before, after in amounts]
    if mode == "constant":
        source = _cropped(input, amounts)
        result = rearrange.pad(source.detach(), added, value or 0)
        return record("pad", result, (source, _cropped, [(-before, -after) for before, after in added]))

    if mode not in _NUMPY_MODES:
        raise NotImplementedError(f"pad: unknown mode {mode!r}; expected 'constant', or one of {list(_NUMPY_MODES)}")
    if value:
        raise RuntimeError(f"pad: mode {mode!r} takes no value, got {value}")
    if not 1 <= len(amounts) <= 3 or len(shape) - len(amounts) not in (1, 2):
        raise NotImplementedError(
            f"pad: mode {mode!r} pads the 1 to 3 dimensions after ([batch,] channels), but got {len(given)} amounts "
            f"for shape {shape}"
        )
    if 0 in shape[-len(amounts) - 1 :]:
        raise RuntimeError(f"pad: only the batch may be empty in mode {mode!r}, got shape {shape}")
    source = _cropped(input, amounts) if mode == "circular" else input  # a circle closes on what is left
    for size, pair in zip(source.shape[-len(amounts) :], amounts):
        most = {"reflect": size - 1, "circular": size}.get(mode)
        if most is not None and max(pair) > most:
            raise RuntimeError(f"pad: mode {mode!r} can pad a dimension of size {size} by at most {most}, got {pair}")
    result = _extended(source, added, mode)
    if mode == "circular" or min(given) >= 0:
        return result
    if all(size + sum(pair) < 1 for size, pair in zip(shape[-len(amounts) :], amounts)):
        raise RuntimeError(f"pad: {list(given)} leaves nothing of shape {shape}")
    return _cropped(result, amounts).clone()


def _cropped(input: Tensor, amounts: Amounts) -> Tensor:
    """A view without what the negative amounts remove."""
    for dim, (before, after) in enumerate(amounts, -len(amounts)):
        start, size = max(-before, 0), input.shape[dim]
        length = size - start - max(-after, 0)
        if length < 0:
            raise RuntimeError(f"pad: ({before}, {after}) crops more than a dimension of size {size} has")
        if length < size:
            input = input.narrow(dim, start, length)
    return input


def _sources(size: int, pair: tuple[int, int], mode: str) -> np.ndarray:
    """For each element of a padded dimension, the one that it copies."""
    return np.pad(np.arange(size, dtype=np.int32), pair, _NUMPY_MODES[mode])


def _extended(input: Tensor, amounts: Amounts, mode: str) -> Tensor:
    """Pad every dimension with one gather."""
    kept = input.ndim - len(amounts)
    sources = [table(input, _sources, size, pair, mode) for size, pair in zip(input.shape[kept:], amounts)]
    shape = (*input.shape[:kept], *map(len, sources))
    selection = Selection("pad", shape, (*range(kept), *[None] * len(amounts)), tuple(range(kept, input.ndim)))
    grid = [each.view(-1, *[1] * (len(sources) - 1 - i)) for i, each in enumerate(sources)]
    return record("pad", take(input.detach(), selection, *grid), (input, _folded, amounts, sources))


def _folded(grad: Tensor, amounts: Amounts, sources: list[Tensor]) -> Tensor:
    """Add the borders onto the elements that they copied. Only the borders are scattered."""
    if any(map(any, amounts)):
        grad = grad.clone()
    for dim, ((before, after), source) in enumerate(zip(amounts, sources), -len(amounts)):
        size = len(source) - before - after
        inside = grad.narrow(dim, before, size)
        for start, length in (0, before), (before + size, after):
            if length:
                inside.index_add_(dim, source.narrow(0, start, length), grad.narrow(dim, start, length))
        grad = inside
    return grad
