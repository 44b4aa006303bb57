"""Reading images and volumes at any coordinates, as spatial transformers and optical flow do."""

from __future__ import annotations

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
from gradpy.primitives.grid_sample import sampled

__all__ = ["affine_grid", "grid_sample"]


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
    return sampled(input, grid, mode, padding_mode, bool(align_corners))
