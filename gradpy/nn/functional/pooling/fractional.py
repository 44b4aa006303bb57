"""Fractional max pooling (Graham, 2014), whose windows start at random steps."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy._tensor.tensor import standalone
from gradpy.core.shapes import Dims, Shape
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import formula
from gradpy.nn.functional.windows import per_dimension
from gradpy.ops.checks import require_float
from gradpy.ops.creation import arange
from gradpy.ops.precision import widened
from gradpy.ops.random import rand
from gradpy.primitives.memory import places_along
from gradpy.primitives.pointwise import apply

__all__ = ["fractional_max_pool2d", "fractional_max_pool3d"]

Ratios = float | Sequence[float]


@overridable
def fractional_max_pool2d(
    input: Tensor,
    kernel_size: Dims,
    output_size: Dims | None = None,
    output_ratio: Ratios | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Any:
    """Return the largest pixel of each window, and with `return_indices` its place in its plane. The windows are
    spread, at random for each plane, to give `output_size` results, or `output_ratio` times the input's size."""
    results = _pooled(2, input, kernel_size, output_size, output_ratio, _random_samples)
    return results if return_indices else results[0]


@overridable
def fractional_max_pool3d(
    input: Tensor,
    kernel_size: Dims,
    output_size: Dims | None = None,
    output_ratio: Ratios | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Any:
    """Like `fractional_max_pool2d`, for volumes."""
    results = _pooled(3, input, kernel_size, output_size, output_ratio, _random_samples)
    return results if return_indices else results[0]


@formula()
def _window_start(draw: Expr, place: Expr, last_place: Expr, last_start: Expr) -> Expr:
    step = s.settled(last_start / s.maximum(last_place, 1))
    return s.where(place < last_place, s.trunc(s.settled(place + draw) * step) - s.trunc(draw * step), last_start)


def _counts(name: str, lengths: Shape, output_size: Dims | None, ratios: Ratios | None) -> Shape:
    if output_size is None:
        if ratios is None:
            raise ValueError(f"{name} needs output_size or output_ratio")
        ratios = ratios if isinstance(ratios, Sequence) else [ratios] * len(lengths)
        if len(ratios) != len(lengths):
            raise ValueError(f"{name}: output_ratio must be one number or {len(lengths)}, got {ratios}")
        output_size = [int(length * ratio) for length, ratio in zip(lengths, ratios)]
    return per_dimension(name, len(lengths), output_size)[0]


def _pooled(
    rank: int, input: Tensor, kernel_size: Dims, output_size: Dims | None, ratios: Ratios | None, draws: Tensor | None
) -> tuple[Tensor, Tensor]:
    name, planes, lengths = f"fractional_max_pool{rank}d", input.shape[:-rank], input.shape[-rank:]
    require_float(name, input)
    if input.ndim - rank not in (1, 2):
        raise RuntimeError(f"{name}: expected a {rank + 1}-D or {rank + 2}-D input, got shape {list(input.shape)}")
    (size,), counts = per_dimension(name, rank, kernel_size), _counts(name, lengths, output_size, ratios)
    if min(*size, *counts) <= 0 or any(count + k - 1 > n for count, k, n in zip(counts, size, lengths)):
        raise RuntimeError(f"{name}: {list(counts)} windows of size {list(size)} do not fit shape {list(input.shape)}")
    shape = (planes[:-1].numel(), planes[-1], rank)
    draws = rand(shape, device=input.device) if draws is None else widened(draws.detach().to(input.device))
    if draws.shape[1:] != shape[1:] or len(draws) < shape[0]:
        raise RuntimeError(f"{name}: expected _random_samples of shape {list(shape)}, got {list(draws.shape)}")

    # Each pixel's place in its plane, with the shape (planes, windows so far, pixels of a window so far).
    places = arange(1, device=input.device).view(1, 1, 1)
    by_axis = draws[: shape[0]].reshape(-1, 1, rank).unbind(2)
    by_axis = by_axis[::-1] if rank == 2 else by_axis  # for images, PyTorch has the width's first
    for draw, length, k, count in zip(by_axis, lengths, size, counts):
        starts = apply(_window_start, draw, places_along(draw, (count,), 0), count - 1, length - k).long()
        own = starts[:, None, :, None, None] + arange(k, device=input.device)
        places = (places[:, :, None, :, None] * length + own).flatten(3).flatten(1, 2)
    pixels = input.reshape(planes.numel(), math.prod(lengths))
    best = pixels.detach().gather(1, places.flatten(1)).view(places.shape).argmax(2, keepdim=True)
    chosen = places.gather(2, best).squeeze(2)
    return standalone(pixels.gather(1, chosen).view(*planes, *counts)), standalone(chosen.view(*planes, *counts))
