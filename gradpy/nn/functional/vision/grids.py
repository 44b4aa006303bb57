"""Reading images and volumes at any coordinates, as spatial transformers and optical flow do."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy._tensor.tensor import standalone
from gradpy.core.errors import RankError
from gradpy.ops.checks import require_float
from gradpy.ops.creation import arange
from gradpy.ops.joining import stack
from gradpy.ops.precision import in_float32
from gradpy.primitives import placement

__all__ = ["affine_grid", "grid_sample"]


_CUBIC = -0.75  # the slope of the cubic kernel at a distance of one pixel


@overridable
@in_float32
def affine_grid(theta: Tensor, size: Sequence[int], align_corners: bool | None = None) -> Tensor:
    """Return the grid for `grid_sample` that applies a batch of (2, 3) or (3, 4) matrices to a result of `size`."""
    rank = len(size) - 2
    if not theta.is_floating_point() or rank not in (2, 3) or theta.shape[1:] != (rank, rank + 1) or min(size) <= 0:
        raise ValueError(
            "affine_grid: expected float matrices of shape (batch, 2, 3) with 4 positive sizes, or (batch, 3, 4) with "
            f"5, got {theta.dtype} of shape {list(theta.shape)} and size {list(size)}"
        )
    if theta.shape[0] != size[0]:
        raise RuntimeError(f"affine_grid: got {theta.shape[0]} matrices for a batch of {size[0]}")
    axes = []
    for later, count in enumerate(reversed(size[2:])):
        centres = arange(1 - count, count, 2, dtype=theta.dtype, device=theta.device)
        axes.append((centres / max(count - bool(align_corners), 1)).view(-1, *[1] * later).expand(*size[2:]))
    points = stack([*axes, theta.new_ones(tuple(size[2:]))], -1).view(-1, rank + 1)
    return standalone((points @ theta.mT).view(size[0], *size[2:], rank))


@overridable
@in_float32
def grid_sample(
    input: Tensor, grid: Tensor, mode: str = "bilinear", padding_mode: str = "zeros", align_corners: bool | None = None
) -> Tensor:
    """Read `input` at the points of `grid`, whose last dimension holds (x, y[, z]), from -1 to 1 across the input."""
    if mode not in ("bilinear", "nearest", "bicubic") or padding_mode not in ("zeros", "border", "reflection"):
        raise ValueError(f"grid_sample: unknown mode {mode!r} or padding_mode {padding_mode!r}")
    rank = input.ndim - 2
    fits = rank in (2, 3) and grid.ndim == input.ndim and (grid.shape[0], grid.shape[-1]) == (input.shape[0], rank)
    if not fits or 0 in input.shape[2:] or (mode == "bicubic" and rank == 3):
        raise RankError(f"grid_sample: cannot read shape {list(input.shape)} at a {mode} grid of {list(grid.shape)}")
    require_float("grid_sample", input)
    input, grid = placement.together("grid_sample", input, grid)
    coordinates = grid.flatten(1, -2).unsqueeze(1).unbind(-1)[::-1]
    sizes, pixels = input.shape[2:], input.flatten(2)
    axes = [_taps(each, size, mode, padding_mode, bool(align_corners)) for each, size in zip(coordinates, sizes)]
    result = None
    for (place, weight), *others in itertools.product(*axes):
        for (index, share), size in zip(others, sizes[1:]):
            place, weight = place * size + index, weight * share
        values = pixels.gather(2, place.expand(-1, input.shape[1], -1))
        result = values * weight if result is None else result.addcmul(values, weight)
    assert result is not None
    return standalone(result.unflatten(2, grid.shape[1:-1]))


def _taps(x: Tensor, size: int, mode: str, padding: str, corners: bool) -> list[tuple[Tensor, Tensor]]:
    """The pixels along one axis that each point reads, with their weights."""
    x = x * ((size - corners) / 2) + (size - 1) / 2
    if mode != "bicubic":
        x = _brought_in(x, size, padding, corners)
    if mode == "nearest":
        taps = [(x.round(), x.new_ones(()))]
    else:
        low = x.detach().floor()
        t = x - low
        taps = [(low, 1 - t), (low + 1, t)]
        if mode == "bicubic":
            weights = _far(t + 1), _near(t), _near(1 - t), _far(2 - t)
            taps = [(_brought_in(low + i, size, padding, corners), w) for i, w in enumerate(weights, -1)]
    found = []
    for place, weight in taps:
        # The clamp keeps the read in range. A tap that it moved lay outside, and counts for nothing.
        index = place.detach().nan_to_num().clamp(0, size - 1)
        found.append((index.long(), weight * (index == place) + (place * 0 if mode == "nearest" else 0)))
    return found


def _brought_in(x: Tensor, size: int, padding: str, corners: bool) -> Tensor:
    if padding == "zeros":
        return x
    if padding == "reflection" and size > 1:
        edge, span = (0, size - 1) if corners else (-0.5, size)
        x = edge + span - ((x - edge) % (2 * span) - span).abs()
    return x.where((x > 0) & (x < size - 1), x.detach().clamp(0, size - 1))  # no gradient on the border itself


def _near(distance: Tensor) -> Tensor:
    return ((_CUBIC + 2) * distance - (_CUBIC + 3)) * distance.square() + 1


def _far(distance: Tensor) -> Tensor:
    return _CUBIC * (distance - 1) * (distance - 2).square()
