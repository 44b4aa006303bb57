"""Batches of sequences with different lengths, padded or packed."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.ops.from_data import tensor

__all__ = [
    "PackedSequence",
    "pack_padded_sequence",
    "pack_sequence",
    "pad_packed_sequence",
    "pad_sequence",
    "unpack_sequence",
    "unpad_sequence",
]


class _Fields(NamedTuple):
    data: Tensor
    batch_sizes: Tensor
    sorted_indices: Tensor | None
    unsorted_indices: Tensor | None


class PackedSequence(_Fields):
    """Sequences without padding. `data` has the first element of each, longest sequence first, then the second
    of each, and so on. `batch_sizes`, always on `cpu`, counts the sequences that reach each step."""

    __slots__ = ()

    def __new__(
        cls,
        data: Tensor,
        batch_sizes: Tensor,
        sorted_indices: Tensor | None = None,
        unsorted_indices: Tensor | None = None,
    ) -> PackedSequence:
        if unsorted_indices is None and sorted_indices is not None:
            unsorted_indices = sorted_indices.argsort()
        return super().__new__(cls, data, batch_sizes, sorted_indices, unsorted_indices)

    def to(self, *args: Any, **kwargs: Any) -> PackedSequence:
        """Convert or move `data`, as `Tensor.to` does."""
        data = self.data.to(*args, **kwargs)
        orders = (None if each is None else each.to(data.device) for each in self[2:])
        return PackedSequence(data, self.batch_sizes, *orders)

    def cuda(self) -> PackedSequence:
        """Move `data` to the GPU."""
        return self.to("gpu")

    def cpu(self) -> PackedSequence:
        """Move `data` to the host."""
        return self.to("cpu")


def _indices(values: np.ndarray, device: Any) -> Tensor:
    return tensor(values, dtype=dtypes.int64, device=device)


def _places(batch_sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The time step, and the rank by length of the sequence, of each row of packed data."""
    steps, ranks = np.nonzero(np.arange(batch_sizes[0]) < batch_sizes[:, None])
    return steps, ranks


def pack_padded_sequence(
    input: Tensor, lengths: Tensor | Sequence[int], batch_first: bool = False, enforce_sorted: bool = True
) -> PackedSequence:
    """Drop the padding of a batch of shape (steps, batch, ...). With `enforce_sorted`, the longest comes first."""
    name = "pack_padded_sequence"
    if input.ndim < 2 or not input.numel():
        raise RuntimeError(f"{name}: cannot pack a tensor of shape {list(input.shape)}")
    padded = input.transpose(0, 1) if batch_first else input
    sizes = np.array(lengths.tolist() if isinstance(lengths, Tensor) else [int(each) for each in lengths], np.int64)
    if sizes.shape != padded.shape[1:2] or sizes.min() < 1 or sizes.max() > len(padded):
        raise RuntimeError(f"{name}: expected {padded.shape[1]} lengths from 1 to {len(padded)}, got {sizes.tolist()}")
    if enforce_sorted and (np.diff(sizes) > 0).any():
        raise RuntimeError(f"{name}: lengths must be sorted in decreasing order, unless enforce_sorted=False")
    order = np.argsort(-sizes, kind="stable")
    batch_sizes = (np.arange(sizes.max())[:, None] < sizes).sum(1)
    steps, ranks = _places(batch_sizes)
    data = padded[_indices(steps, input.device), _indices(order[ranks], input.device)]
    orders = [] if enforce_sorted else [_indices(each, input.device) for each in (order, order.argsort())]
    return PackedSequence(data, _indices(batch_sizes, "cpu"), *orders)


def pad_packed_sequence(
    sequence: PackedSequence, batch_first: bool = False, padding_value: float = 0.0, total_length: int | None = None
) -> tuple[Tensor, Tensor]:
    """Undo `pack_padded_sequence`. Return the padded batch, and the lengths on `cpu`."""
    data, batch_sizes = sequence.data, sequence.batch_sizes.numpy()
    length = len(batch_sizes) if total_length is None else total_length
    if length < len(batch_sizes):
        raise ValueError(f"pad_packed_sequence: total_length {length} is below the longest length, {len(batch_sizes)}")
    steps, columns = _places(batch_sizes)
    if sequence.sorted_indices is not None:
        columns = sequence.sorted_indices.numpy()[columns]
    padded = data.new_full((length, int(batch_sizes[0]), *data.shape[1:]), padding_value)
    padded[_indices(steps, data.device), _indices(columns, data.device)] = data
    return padded.transpose(0, 1).contiguous() if batch_first else padded, _indices(np.bincount(columns), "cpu")


def pad_sequence(
    sequences: Iterable[Tensor], batch_first: bool = False, padding_value: float = 0.0, padding_side: str = "right"
) -> Tensor:
    """Stack tensors of shape (length, ...) as (longest, batch, ...), filling out the shorter ones."""
    parts = list(sequences)
    if not parts:
        raise RuntimeError("pad_sequence: received an empty list of sequences")
    if padding_side not in ("left", "right"):
        raise RuntimeError(f"pad_sequence: padding_side must be 'left' or 'right', got {padding_side!r}")
    longest = max(map(len, parts))
    shape = (len(parts), longest) if batch_first else (longest, len(parts))
    padded = parts[0].new_full((*shape, *parts[0].shape[1:]), padding_value)
    for i, each in enumerate(parts):
        start = longest - len(each) if padding_side == "left" else 0
        padded.select(0 if batch_first else 1, i).narrow(0, start, len(each)).copy_(each)
    return padded


def unpad_sequence(padded_sequences: Tensor, lengths: Tensor, batch_first: bool = False) -> list[Tensor]:
    """Undo `pad_sequence`."""
    return [each[:length] for each, length in zip(padded_sequences.unbind(0 if batch_first else 1), lengths.tolist())]


def pack_sequence(sequences: Sequence[Tensor], enforce_sorted: bool = True) -> PackedSequence:
    """Pack a list of tensors of shape (length, ...)."""
    return pack_padded_sequence(pad_sequence(sequences), list(map(len, sequences)), enforce_sorted=enforce_sorted)


def unpack_sequence(packed_sequences: PackedSequence) -> list[Tensor]:
    """Undo `pack_sequence`."""
    return unpad_sequence(*pad_packed_sequence(packed_sequences))
