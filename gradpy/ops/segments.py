"""Reductions over consecutive runs of elements."""

from __future__ import annotations

import math

from gradpy._tensor import Tensor
from gradpy.core import shapes
from gradpy.ops.checks import check_index, refuse, require_float
from gradpy.ops.creation import arange
from gradpy.ops.declare import FUNCTION, op
from gradpy.ops.precision import in_float32
from gradpy.ops.sorting import searchsorted

_NEUTRAL = {"sum": 0.0, "mean": 0.0, "prod": 1.0, "max": -math.inf, "min": math.inf}


@op(FUNCTION)
@in_float32
def segment_reduce(
    data: Tensor,
    reduce: str,
    *,
    lengths: Tensor | None = None,
    offsets: Tensor | None = None,
    dim: int = 0,
    unsafe: bool = False,
    initial: float | None = None,
) -> Tensor:
    """Return the "sum", "mean", "prod", "max" or "min" of `initial` and each run along `dim`. The runs have `lengths`,
    or lie between `offsets`, which have the dimensions of `data` before `dim`. `unsafe` skips checking them."""
    require_float("segment_reduce", data)
    if not -data.ndim <= dim < data.ndim:
        raise RuntimeError(f"segment_reduce: data of shape {list(data.shape)} has no dimension {dim}")
    dim %= data.ndim
    given = offsets if lengths is None else lengths
    if reduce not in _NEUTRAL:
        raise RuntimeError(f"segment_reduce: reduce must be sum, mean, prod, max or min, got {reduce!r}")
    if given is None or given.shape[:-1] != data.shape[:dim] or not given.ndim:
        raise RuntimeError(f"segment_reduce needs lengths or offsets of shape {[*data.shape[:dim], 'runs']}")
    check_index("segment_reduce", given)
    given = given.to(data.device).long()
    sizes, ends = (given.diff(), given[..., 1:]) if lengths is None else (given, given.cumsum(-1))
    if not unsafe and lengths is not None:
        wrong = (sizes < 0).any(-1) | (sizes.sum(-1) != data.shape[dim])
        refuse(wrong, f"segment_reduce: lengths must not be negative, and must add up to {data.shape[dim]}")

    count, spread = sizes.shape[-1], (..., *[None] * (data.ndim - 1 - dim))
    places = arange(data.shape[dim], device=data.device).expand(data.shape[: dim + 1])
    runs = searchsorted(ends, places, right=True)  # one more run takes the elements that are in none
    runs = runs.masked_fill(places < given[..., :1], count) if lengths is None else runs
    start = data.new_full(
        shapes.replaced(tuple(data.shape), dim, count + 1), _NEUTRAL[reduce] if initial is None else initial
    )
    folded = start.scatter_reduce(dim, runs[spread].expand_as(data), data, "sum" if reduce == "mean" else reduce)
    result = folded.narrow_copy(dim, 0, count)
    return result / (sizes if initial is None else sizes.clamp(min=1))[spread] if reduce == "mean" else result
