"""Resizing signals, images and volumes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy._tensor.tensor import standalone
from gradpy.core import dtypes, formats, shapes
from gradpy.core.shapes import Dims, Shape
from gradpy.nn.functional.pooling.average import adaptive_average
from gradpy.ops.checks import require_float
from gradpy.primitives.memory import CACHED_TABLES
from gradpy.primitives.resample import SparseRows, resample, resample_last

__all__ = ["interpolate", "upsample", "upsample_bilinear", "upsample_nearest"]


Scales = float | Sequence[float]

_LARGE = 2**16  # elements for which the resampling kernel beats a copy that `compile` could fuse
_NEAREST = ("nearest", "nearest-exact")
_SMOOTH = {"linear": 1, "bilinear": 2, "bicubic": 2, "trilinear": 3}  # with the number of dimensions that each resizes


@overridable
def interpolate(
    input: Tensor,
    size: Dims | None = None,
    scale_factor: Scales | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resize the dimensions after (batch, channels), to `size` or by `scale_factor`.

    `mode` is "nearest", "nearest-exact", "linear", "bilinear", "bicubic", "trilinear" or "area".
    """
    lengths = tuple(input.shape[2:])
    if align_corners is not None and mode in (*_NEAREST, "area"):
        raise ValueError(f"interpolate: align_corners is only for the modes {list(_SMOOTH)}, not {mode!r}")
    counts, scales = _target(lengths, size, scale_factor, bool(recompute_scale_factor))
    if antialias and not _SMOOTH.get(mode) == len(lengths) == 2:
        raise ValueError("interpolate: antialias is only for 4-D input in the modes 'bilinear' and 'bicubic'")
    if len(lengths) not in ((1, 2, 3) if mode in (*_NEAREST, "area") else (_SMOOTH.get(mode),)):
        raise NotImplementedError(
            f"interpolate: mode {mode!r} cannot resize shape {list(input.shape)}. 'linear' takes 3-D input, 'bilinear' "
            "and 'bicubic' 4-D, 'trilinear' 5-D, and 'nearest', 'nearest-exact' and 'area' any of these"
        )
    if 0 in input.shape[1:] or min(counts) < (mode != "area"):
        raise RuntimeError(
            f"interpolate: cannot resize shape {list(input.shape)} to {list(counts)}: sizes must be positive"
        )
    if mode == "area":
        return adaptive_average(input, counts)
    pixels = input.dtype is dtypes.uint8
    if not pixels or (mode in _SMOOTH and len(lengths) != 2):
        require_float("interpolate", input)

    # Rounding decides which element is nearest, so positions have the precision that they have in PyTorch.
    real = np.float64 if input.dtype is dtypes.float64 else np.float32
    axes = list(zip(lengths, counts, scales))
    if mode in _NEAREST:
        whole = all(count % length == 0 and scale in (None, count // length) for length, count, scale in axes)
        if whole and (pixels or not input.is_cuda or input.numel() < _LARGE):
            return _repeated(input, counts)
        return resample_last(input, *(_nearest_weights(*axis, mode == "nearest-exact") for axis in axes))
    matrices = [
        _smooth_weights(*axis, mode == "bicubic", bool(align_corners), antialias, real)
        if axis[0] != axis[1] or (mode == "bicubic" and not antialias and axis[2] not in (None, 1))
        else None
        for axis in axes
    ]
    if not any(matrices):
        return input.clone()
    if not pixels:
        return resample_last(input, *matrices)
    result = input.float()
    for dim, matrix in zip((3, 2), reversed(matrices)):  # as in PyTorch, bytes are rounded after each pass
        if matrix:
            result = (resample(result, dim, matrix) + 0.5).clamp(0, 255).floor()
    return result.to(input.dtype)


@overridable
def upsample(
    input: Tensor,
    size: Dims | None = None,
    scale_factor: Scales | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
) -> Tensor:
    """The older name of `interpolate`."""
    return interpolate(input, size, scale_factor, mode, align_corners)


def _target(
    lengths: Shape, size: Dims | None, scale_factor: Scales | None, recompute: bool
) -> tuple[Shape, Sequence[float | None]]:
    """The new sizes, and the scales that place their elements: None where the ratio of the sizes does."""
    if (size is None) == (scale_factor is None):
        raise ValueError("interpolate: give exactly one of size and scale_factor")
    given: Any = scale_factor if size is None else size
    values = list(given) if isinstance(given, (list, tuple)) else [given] * len(lengths)
    if len(values) != len(lengths):
        raise ValueError(
            f"interpolate: expected one size or scale_factor for each of the dimensions {list(lengths)} that follow "
            f"(batch, channels), got {values}"
        )
    if size is not None:
        if recompute:
            raise ValueError("interpolate: recompute_scale_factor needs a scale_factor, not a size")
        return shapes.integers(values), [None] * len(lengths)
    scales = [float(each) for each in values]
    counts = tuple(math.floor(n * scale) for n, scale in zip(lengths, scales))
    return counts, [None] * len(scales) if recompute else scales


def _repeated(input: Tensor, counts: Shape) -> Tensor:
    """Nearest resizing by whole factors: one copy, whose gradient is one sum."""
    planes, lengths = input.shape[:2], input.shape[2:]
    single = [n for length in lengths for n in (length, 1)]
    blocks = [n for length, count in zip(lengths, counts) for n in (length, count // length)]
    spread = input.view(*planes, *single).expand(*planes, *blocks)
    return standalone(spread.clone(memory_format=formats.contiguous_format).view(*planes, *counts))


def _step(length: int, count: int, scale: float | None, real: Any) -> Any:
    """The distance between neighbouring results, in elements of the input."""
    return real(1 / scale) if scale else real(length) / real(count)


@lru_cache(maxsize=CACHED_TABLES)
def _nearest_weights(length: int, count: int, scale: float | None, exact: bool) -> SparseRows:
    positions = (np.arange(count, dtype=np.float32) + 0.5 * exact) * _step(length, count, scale, np.float32)
    return SparseRows(length, np.minimum(positions.astype(np.int64), length - 1)[:, None])


@lru_cache(maxsize=CACHED_TABLES)
def _smooth_weights(
    length: int, count: int, scale: float | None, cubic: bool, align_corners: bool, antialias: bool, real: Any
) -> SparseRows:
    radius, results = 2 if cubic else 1, np.arange(count, dtype=real)[:, None]
    step = real(length - 1) / real(count - 1 or math.inf) if align_corners else _step(length, count, scale, real)
    if antialias:  # the filter widens to cover every element, and is cut off at the edges
        width, centres = max(step, 1), step * (results + 0.5)
        starts = np.floor(centres - radius * width + 0.5).astype(np.int64).clip(0)
        places = starts + np.arange(math.ceil(2 * radius * width))
        distances = abs(places + 0.5 - centres) / width
        weights = (_cubic(distances, -0.5) if cubic else np.maximum(1 - distances, 0)) * (places < length)
        totals = weights.sum(1, keepdims=True)
        return SparseRows(length, places, weights / np.where(totals, totals, 1))
    centres = step * results if align_corners else step * (results + 0.5) - 0.5
    places = np.floor(centres).astype(np.int64) + np.arange(1 - radius, 1 + radius)
    distances = abs(places - centres)
    return SparseRows(length, places.clip(0, length - 1), _cubic(distances, -0.75) if cubic else 1 - distances)


def _cubic(x: np.ndarray, a: float) -> np.ndarray:
    """Keys' cubic convolution filter at the distances `x`. Its slope at 1 is `a`."""
    return np.where(x <= 1, ((a + 2) * x - (a + 3)) * x * x + 1, np.where(x < 2, a * (x - 1) * (x - 2) ** 2, 0))


@overridable
def upsample_nearest(input: Tensor, size: Dims | None = None, scale_factor: float | None = None) -> Tensor:
    """The older name of `interpolate` with `mode="nearest"`."""
    return interpolate(input, size, scale_factor)


@overridable
def upsample_bilinear(input: Tensor, size: Dims | None = None, scale_factor: float | None = None) -> Tensor:
    """The older name of `interpolate` with `mode="bilinear"` and `align_corners=True`."""
    return interpolate(input, size, scale_factor, "bilinear", True)
