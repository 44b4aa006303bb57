"""Strategies for shapes and tensors."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as numpy_st

from gradpy._tensor import Tensor
from gradpy.core import dtypes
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


@st.composite
def tensors(
    draw: st.DrawFn,
    shape: Sequence[int] | st.SearchStrategy[Shape] | None = None,
    *,
    dtype: dtypes.dtype = dtypes.float32,
    device: DeviceLike | None = None,
    min_value: float = -2,
    max_value: float = 2,
    requires_grad: bool = False,
    views: Sequence[str] = _VIEWS,
) -> Tensor:
    """Draw a leaf tensor, which may be any mix of the `views` listed: "transposed", "sliced" and "expanded".

    Its floats lie well apart, so that a maximum has no ties unless the tensor is expanded.
    """
    if not set(views) <= set(_VIEWS):
        raise ValueError(f"views must be a list of names from {_VIEWS}, got {views!r}")
    if not min_value <= max_value:
        raise ValueError(f"min_value={min_value} is above max_value={max_value}")
    shape = shapes() if shape is None else shape
    sizes = draw(shape) if isinstance(shape, st.SearchStrategy) else tuple(shape)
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


def _values(rng: np.random.Generator, shape: Shape, dtype: dtypes.dtype, low: float, high: float) -> np.ndarray:
    count = math.prod(shape)
    if dtype.is_floating_point:  # one from the middle of each of `count` equal intervals
        return (low + (high - low) * (rng.permutation(count) + rng.uniform(0.25, 0.75, count)) / count).reshape(shape)
    least, most = (0, 1) if dtype is dtypes.bool_ else (np.iinfo(dtype.name).min, np.iinfo(dtype.name).max)
    return np.asarray(rng.integers(math.ceil(max(low, least)), math.floor(min(high, most)), shape, endpoint=True))
