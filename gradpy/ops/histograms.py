"""Histograms with any edges, in one dimension or several."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import standalone
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import Formula, formula
from gradpy.ops.checks import refuse, require_float
from gradpy.ops.creation import linspace
from gradpy.ops.declare import FUNCTION, op
from gradpy.ops.precision import in_float32
from gradpy.ops.sorting import searchsorted
from gradpy.primitives.memory import places_along
from gradpy.primitives.pointwise import apply


class Histogram(NamedTuple):
    hist: Tensor
    bin_edges: Tensor


class HistogramDD(NamedTuple):
    hist: Tensor
    bin_edges: tuple[Tensor, ...]


@formula("floating")
def _edge(low: Expr, high: Expr, place: Expr, bins: Expr) -> Expr:
    margin = 0.5 * s.eq(low, high)
    low, high = low - margin, high + margin
    step = (high - low) / bins
    return s.where(2 * place < bins, low + step * place, high - step * (bins - place))  # both ends are exact


_UNBOUNDED = Formula("histogram", lambda low, high: s.logical_not(s.isfinite(low) & s.isfinite(high)), 2, "to_bool")


def _edges(name: str, values: Tensor, bins: int | Tensor, bounds: Sequence[float] | None) -> Tensor:
    if isinstance(bins, Tensor):
        if bounds is not None:
            raise TypeError(f"{name}() takes a range only with a number of bins")
        if bins.ndim != 1 or len(bins) < 2 or bins.dtype is not values.dtype:
            raise RuntimeError(
                f"{name}: expected a {values.dtype} vector of two or more edges, got {bins.dtype} {list(bins.shape)}"
            )
        return bins.detach().to(values.device, copy=True)
    if bins <= 0:
        raise RuntimeError(f"{name}: bins must be positive, got {bins}")
    if bounds is None and len(values):
        ends = values.aminmax()
        refuse(apply(_UNBOUNDED, *ends), f"{name}: the range of the elements is not finite")
        return apply(_edge, *ends, places_along(values, (bins + 1,), 0), bins)
    low, high = bounds or (0, 1)
    if not -math.inf < low <= high < math.inf:
        raise RuntimeError(f"{name} needs a finite, rising range, got {low} to {high}")
    margin = 0.5 * (low == high)
    return linspace(low - margin, high + margin, bins + 1, dtype=values.dtype, device=values.device)


def _histogram(
    name: str,
    points: Tensor,
    bins: Sequence[int | Tensor],
    bounds: Sequence[float] | None,
    weight: Tensor | None,
    density: bool,
) -> HistogramDD:
    require_float(name, points)
    columns = points.detach().reshape(points.shape[:-1].numel(), points.shape[-1]).unbind(1)
    if len(bins) != len(columns) or not columns or (bounds is not None and len(bounds) != 2 * len(columns)):
        raise RuntimeError(f"{name}: expected bins, and two bounds if any, for each of {len(columns)} dimensions")
    if weight is not None and (weight.shape != points.shape[:-1] or weight.dtype is not points.dtype):
        raise RuntimeError(
            f"{name}: expected {points.dtype} weights of shape {list(points.shape[:-1])}, got {weight.dtype} "
            f"{list(weight.shape)}"
        )
    edges = [_edges(name, x, bins[i], bounds and bounds[2 * i : 2 * i + 2]) for i, x in enumerate(columns)]
    shape = [len(each) - 1 for each in edges]
    weights = points.new_ones(len(columns[0])) if weight is None else weight.detach().reshape(-1)
    places: Tensor | int = 0
    for values, own, count in zip(columns, edges, shape):
        places = places * count + searchsorted(own[1:-1], values, right=True)
        weights = weights.where((values >= own[0]) & (values <= own[-1]), 0)
    assert isinstance(places, Tensor)
    counts = standalone(points.new_zeros(math.prod(shape)).scatter_add(0, places, weights).view(shape))
    if density:
        counts = counts / counts.sum()
        for dim, own in enumerate(edges):
            counts = counts / own.diff().view(-1, *[1] * (len(edges) - 1 - dim))
    return HistogramDD(counts, tuple(edges))


@op
@in_float32
def histogram(
    input: Tensor,
    bins: int | Tensor = 100,
    *,
    range: Sequence[float] | None = None,
    weight: Tensor | None = None,
    density: bool = False,
) -> Histogram:
    """Return the number or `weight` of the elements in each bin, and the edges. `bins` is those edges, or a number of
    equal bins over `range` or the data's own. With `density`, the histogram's integral is 1."""
    counts, (edges,) = _histogram("histogram", input.unsqueeze(-1), [bins], range, weight, density)
    return Histogram(counts, edges)


@op(FUNCTION)
@in_float32
def histogramdd(
    input: Tensor,
    bins: int | Sequence[int | Tensor],
    range: Sequence[float] | None = None,
    weight: Tensor | None = None,
    density: bool = False,
) -> HistogramDD:
    """Like `histogram`, for points whose coordinates lie along the last dimension. `range` has two bounds each."""
    if input.ndim < 2:
        raise RuntimeError(f"histogramdd: expected at least 2 dimensions, got shape {list(input.shape)}")
    return _histogram(
        "histogramdd", input, bins if isinstance(bins, Sequence) else [bins] * input.shape[-1], range, weight, density
    )
