"""Launches any formula over any strided arrays as one kernel."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache

from gradpy.backends.array import Array
from gradpy.backends.base import COPY
from gradpy.backends.gpu.kernels.runs import collapsed, describe, unpacked
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan, make_plan
from gradpy.backends.gpu.runtime.regions import pages, span
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.backends.gpu.runtime.shaders import element_type
from gradpy.core import dtypes
from gradpy.core.layout import Layout
from gradpy.core.shapes import ceil_div
from gradpy.formula.formula import Formula

_WORTH_A_LAUNCH = 16384  # elements whose wide loads save more time than a second launch costs


def pointwise(
    gpu: Runtime, formula: Formula, dtype: dtypes.dtype, outs: Sequence[Array], args: Sequence[Array | dtypes.Scalar]
) -> None:
    layouts, arrays, scalars = unpacked(outs, args)
    if scalars and dtype is dtypes.uint64:
        scalars = [dtypes.wrap_scalar(each, dtypes.int64) for each in scalars]
    elif scalars and dtype.is_complex:
        scalars = [part for each in scalars for part in (each.real, each.imag)]
    for plan in _plans(gpu.limits, formula, dtype, layouts):
        gpu.launch(plan, arrays, scalars)


@lru_cache(maxsize=4 * CACHE_SIZE)  # most ops come here
def _plans(
    limits: Limits, formula: Formula, dtype: dtypes.dtype, layouts: tuple[Layout | None, ...]
) -> list[LaunchPlan]:
    """`layouts` has the outputs, then the arguments, with None for a scalar."""
    first = layouts[0]
    assert first is not None
    if not first.numel:
        return []
    if formula is COPY and layouts[1] and layouts[1].dtype is first.dtype and first.dtype._narrow_float:
        layouts = first.as_bits(), layouts[1].as_bits()  # which is quicker, and keeps every NaN as it is
        return _plans(limits, formula, first.as_bits().dtype, layouts)
    arrays = collapsed(formula, layouts, first.shape, first.memory_order())
    return [_plan(limits, formula, dtype, part) for part in _split(limits, arrays)]


def _split(limits: Limits, arrays: dict[str, Layout]) -> Iterator[dict[str, Layout]]:
    """Cut the work into parts that fit one binding an array, and cut an awkward tail off a long row."""
    shape = arrays["out0"].shape
    stored = [each for each in arrays.values() if each.dtype is not dtypes.position]
    large = max(stored, key=lambda each: (each.end - each.offset) * each.dtype.itemsize)
    sharers = len(stored) if len(stored) >= limits.bindings else 1  # of one binding, if some must be packed
    start, end = span(limits, large)
    if any(pages(limits, each) > 1 for each in stored) or (
        sharers * (end - start) > limits.binding_bytes and large.end - large.offset > 1
    ):
        large = next((each for each in stored if pages(limits, each) > 1), large)
        dim = max(range(len(shape)), key=lambda d: (shape[d] - 1) * large.strides[d])
        cut = 1 << (shape[dim] - 1).bit_length() - 1
    elif len(shape) == 1 and shape[0] > _WORTH_A_LAUNCH and shape[0] % 8:
        dim, cut = 0, shape[0] // 8 * 8
    else:
        yield arrays
        return
    for start, length in (0, cut), (cut, shape[dim] - cut):
        yield from _split(limits, {name: each.slice(dim, start, length) for name, each in arrays.items()})


def _plan(limits: Limits, formula: Formula, dtype: dtypes.dtype, arrays: dict[str, Layout]) -> LaunchPlan:
    runs = describe(limits, formula, element_type(dtype), arrays)
    count = arrays["out0"].numel // runs.width
    repeat = 16 if limits.software and count >= 8192 else 1  # starting a thread is slow in software
    return make_plan(
        limits,
        "pointwise",
        runs.operands,
        name=formula.name,
        jobs=ceil_div(count, repeat),
        threads=64 if limits.software else 256,
        constants=runs.constants,
        params={"runs": count, "repeat": repeat} | runs.params,
        spaces=[runs.space],
        scalars=runs.scalars,
    )
