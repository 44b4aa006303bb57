"""Padding: growing the last dimensions with a constant or with their own elements."""

from __future__ import annotations

from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy.core import shapes
from gradpy.primitives.pad import NUMPY_MODES, Amounts, padded
from gradpy.primitives.pointwise import number

__all__ = ["pad"]


@overridable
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
        return padded(_cropped(input, amounts), added, "constant", number("pad", value or 0))

    if mode not in NUMPY_MODES:
        raise NotImplementedError(f"pad: unknown mode {mode!r}; expected 'constant', or one of {list(NUMPY_MODES)}")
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
    result = padded(source, added, mode)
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
