"""Strategies for shapes, dtypes and tensors."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as numpy_st

from gradpy._tensor import Tensor
from gradpy.core import dtypes as table
from gradpy.core.devices import DeviceLike
from gradpy.core.shapes import Shape
from gradpy.ops.from_data import tensor

_VIEWS = ("transposed", "sliced", "expanded")

# Numbers the tensors of one example. Hypothesis likes to repeat a seed, and equal tensors hide swapped operands.
_SERIALS = st.shared(st.builds(itertools.count))


def shapes(*, min_dims: int = 0, max_dims: int = 4, min_side: int = 1, max_side: int = 4) -> st.SearchStrategy[Shape]:
    """Draw a shape."""
    return numpy_st.array_shapes(min_dims=min_dims, max_dims=max_dims, min_side=min_side, max_side=max_side)


def broadcastable_shapes(
    count: int = 2, *, min_dims: int = 0, max_dims: int = 4, min_side: int = 1, max_side: int = 4
) -> st.SearchStrategy[tuple[Shape, ...]]:
    """Draw `count` shapes that broadcast together."""
    return numpy_st.mutually_broadcastable_shapes(
        num_shapes=count, min_dims=min_dims, max_dims=max_dims, min_side=min_side, max_side=max_side
    ).map(lambda drawn: drawn.input_shapes)


def dtypes(*, floating: bool | None = None, stored_only: bool = False) -> st.SearchStrategy[table.dtype]:
    """Draw a dtype that every device computes in, so not float64. `floating` chooses only floats, or none.

    `stored_only` adds the float8 types and the wider unsigned integers, whose arithmetic gives another dtype.
    """
    chosen = [each for each in table.ALL.values() if floating in (None, each.is_floating_point) and not each.is_complex]
    return st.sampled_from([each for each in chosen if each is not table.float64 and each._stored_only <= stored_only])


@st.composite
def tensors(
    draw: st.DrawFn,
    shape: Sequence[int] | st.SearchStrategy[Shape] | None = None,
    *,
    dtype: table.dtype | st.SearchStrategy[table.dtype] = table.float32,
    device: DeviceLike | None = None,
    min_value: float = -2,
    max_value: float = 2,
    requires_grad: bool = False,
    views: Sequence[str] = _VIEWS,
) -> Tensor:
    """Draw a leaf tensor, which may be any mix of the `views` listed: "transposed", "sliced" and "expanded".

    Its floats lie well apart, so that a maximum has no ties unless the tensor is expanded, or its dtype has
    too few values between the bounds.
    """
    if not set(views) <= set(_VIEWS):
        raise ValueError(f"views must be a list of names from {_VIEWS}, got {views!r}")
    if not min_value <= max_value:
        raise ValueError(f"min_value={min_value} is above max_value={max_value}")
    shape = shapes() if shape is None else shape
    sizes = draw(shape) if isinstance(shape, st.SearchStrategy) else tuple(shape)
    dtype = draw(dtype) if isinstance(dtype, st.SearchStrategy) else dtype
    dims = range(len(sizes))
    order = draw(st.permutations(dims)) if "transposed" in views else dims
    kept = [1 if "expanded" in views and draw(st.integers(0, 3)) == 3 else size for size in sizes]
    starts = [draw(st.integers(0, 1)) if "sliced" in views else 0 for _ in dims]
    steps = [draw(st.integers(1, 2)) if "sliced" in views else 1 for _ in dims]

    stored = tuple(starts[dim] + kept[dim] * steps[dim] for dim in order)
    rng = np.random.default_rng([draw(st.integers(0, 255)), next(draw(_SERIALS))])
    base = tensor(_values(rng, stored, dtype, min_value, max_value), dtype=dtype, device=device)
    view = base.permute([order.index(dim) for dim in dims])[tuple(map(slice, starts, [None] * len(dims), steps))]
    return view.expand(sizes).detach().requires_grad_(requires_grad)


def _values(rng: np.random.Generator, shape: Shape, dtype: table.dtype, low: float, high: float) -> np.ndarray:
    count = math.prod(shape)
    if dtype.is_floating_point:  # one from the middle of each of `count` equal intervals
        values = low + (high - low) * (rng.permutation(count) + rng.uniform(0.25, 0.75, count)) / count
        return (_rounded_apart(values, dtype, low, high) if dtype._narrow_float else values).reshape(shape)
    least, most = (0, 1) if dtype is table.bool_ else (table.iinfo(dtype).min, table.iinfo(dtype).max)
    bounds = math.ceil(max(low, least)), math.floor(min(high, most))
    return np.asarray(rng.integers(*bounds, shape, np.int64 if most < 2**63 else np.uint64, endpoint=True))


def _rounded_apart(values: np.ndarray, dtype: table.dtype, low: float, high: float) -> np.ndarray:
    """Nearby values of a narrow float. Plain rounding would make ties, and cross the bounds."""
    every = _values_of(dtype)
    allowed = every[(low <= every) & (every <= high)]
    if not len(allowed):
        raise ValueError(f"{dtype} has no value between min_value={low} and max_value={high}")
    order, ranks = values.argsort(), np.arange(len(values))
    places = allowed.searchsorted(values[order])
    if (spare := len(allowed) - len(values)) >= 0:
        places = np.maximum.accumulate(places - ranks).clip(max=spare) + ranks
    return allowed[places.clip(max=len(allowed) - 1)][order.argsort()]


@functools.cache
def _values_of(dtype: table.dtype) -> np.ndarray:
    """Every finite value, in order."""
    with np.errstate(invalid="ignore"):
        values = np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype._numpy).astype(np.float64)
    return np.unique(values[np.isfinite(values)])
