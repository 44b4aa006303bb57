"""Reads the bins of regions of interest. Along each axis a bin is a few pixels with weights, its taps."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.ops.creation import arange
from gradpy.ops.joining import cat

_MOST_GATHERED = 1 << 24  # elements at once

Fold = Callable[[Tensor, Tensor, Tensor], Tensor]  # of pixels, places and weights, as `weighted_sum`


class Taps(NamedTuple):
    """Both tensors are (regions, bins, taps)."""

    places: Tensor
    weights: Tensor
    needed: list[int] | None = None  # by each region, if the rest of its taps are only padding


def _steps(count: int, like: Tensor) -> Tensor:
    return arange(count, dtype=like.dtype, device=like.device)


def bilinear_taps(start: Tensor, length: Tensor, bins: int, size: int, samples: int) -> Taps:
    """For the mean of evenly spaced samples: that many a bin, or if `samples` is not positive, one a pixel."""
    width = (length / bins)[:, None, None]
    edges = start[:, None, None] + _steps(bins, start)[:, None] * width
    if samples > 0:
        return _between(edges + (_steps(samples, start) + 0.5) * width / samples, size, 1 / samples)
    counts = width.nan_to_num(0, 0, 0).ceil()
    # A region may be far larger than the image. Samples are over half a pixel apart, so few of them fall inside.
    skipped = ((-1 - edges) * counts / width - 1).nan_to_num(0, 0, 0).floor().clamp(min=0)
    which = skipped + _steps(int(counts.amax().clamp(1, 2 * size + 6)), start)
    counted = counts.clamp(min=1)
    points = edges + (which.minimum(counted - 1) + 0.5) * width / counted
    places, weights, _ = _between(points, size, (which < counts) / counted)
    first = places.amin(2, keepdim=True)
    window, needed = _window(first, places.amax(2, keepdim=True))
    return Taps(window, weights.new_zeros(window.shape).scatter_add(2, places - first, weights), needed)


def _between(points: Tensor, size: int, share: Tensor | float) -> Taps:
    """Up to a pixel beyond the outermost centres, a point reads the border. Further out it reads zero."""
    share = ((points >= -1) & (points <= size)).to(points.dtype) * share
    points = points.nan_to_num().clamp(0, size - 1)
    low = points.floor()
    places = cat([low, (low + 1).clamp(max=size - 1)], 2).long()
    return Taps(places, cat([(1 - (points - low)) * share, (points - low) * share], 2))


def whole_taps(start: Tensor, length: Tensor, bins: int, size: int, with_last: bool) -> Taps:
    """For the mean of the pixels that each bin touches. An empty bin has no weight."""
    end = size if with_last else size - 1
    edges = (_steps(bins + 1, start) * (length.clamp(min=1) / bins)[:, None])[..., None]
    first, stop = (
        (each + start[:, None, None]).nan_to_num().clamp(0, end)
        for each in (edges[:, :-1].floor(), edges[:, 1:].ceil())
    )
    low = first.clamp(max=size - 1)
    window, needed = _window(low.long(), (stop - 1).maximum(low).long())
    return Taps(window, (_steps(window.shape[2], start) < stop - first) / (stop - first).clamp(min=1), needed)


def _window(first: Tensor, last: Tensor) -> tuple[Tensor, list[int]]:
    """The places from `first` to `last`, padded by repeating that, and how many each region needs."""
    needed = ((last - first).amax((1, 2)) + 1).tolist()
    return (first + _steps(max(needed), first)).minimum(last), needed


def weighted_sum(pixels: Tensor, places: Tensor, weights: Tensor) -> Tensor:
    """Of the rows of `pixels` at `places`, which like `weights` is (results, taps)."""
    return (rows_at(pixels, places) * weights[..., None]).sum(1)


def rows_at(pixels: Tensor, places: Tensor) -> Tensor:
    return pixels.index_select(0, places.flatten()).unflatten(0, places.shape)


def in_pieces(fold: Fold, pixels: Tensor, places: Tensor, weights: Tensor) -> Tensor:
    """Applies `fold` to a few results at a time, so that the rows that it gathers take little memory."""
    count = max(_MOST_GATHERED // max(places.shape[1] * pixels.shape[1], 1), 1)
    return _joined([fold(pixels, *piece) for piece in zip(places.split(count), weights.split(count))])


def _joined(parts: list[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else cat(parts)


def pooled(fold: Fold, pixels: Tensor, origins: Tensor, width: int, rows: Taps, columns: Taps) -> Tensor:
    """Folds each bin's taps, giving (regions, bins down, bins across, channels).

    `pixels` has a row for each pixel, and `origins` says for each bin at which of them its image starts.
    """
    parts, order = [], []
    for (down, across), members in _alike(rows, columns).items():
        taps = rows.places.shape[1] * columns.places.shape[1] * down * across
        for some in origins.new_tensor(members).split(max(_MOST_GATHERED // 8 // taps, 1)):
            ys, row_weights = (each[some, :, None, :down, None] for each in rows[:2])
            xs, column_weights = (each[some, None, :, None, :across] for each in columns[:2])
            places, weights = origins[some][..., None, None] + ys * width + xs, row_weights * column_weights
            folded = in_pieces(fold, pixels, places.flatten(3).flatten(0, 2), weights.flatten(3).flatten(0, 2))
            parts.append(folded.unflatten(0, places.shape[:3]))
        order += members
    return _joined(parts) if order == sorted(order) else _joined(parts)[origins.new_tensor(order).argsort()]


def _alike(rows: Taps, columns: Taps) -> dict[tuple[int, int], list[int]]:
    """The regions, grouped by about how many taps they need, so that a large one does not slow the small ones."""
    groups = defaultdict(list)
    for region, key in enumerate(zip(_rounded_up(rows), _rounded_up(columns))):
        groups[key].append(region)
    return groups


def _rounded_up(taps: Taps) -> list[int]:
    regions, _, most = taps.places.shape
    return [min(2 ** math.ceil(math.log2(each)), most) for each in taps.needed or [most] * regions]


def as_rows(images: Tensor) -> Tensor:
    """(..., channels, height, width) as a row for each pixel, in a dtype to add in."""
    return images.movedim(-3, -1).to(dtypes.accumulator(images.dtype)).contiguous().flatten(0, -2)
