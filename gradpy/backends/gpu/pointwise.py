"""Launches any formula over any strided arrays as one kernel."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from gradpy.backends.array import Array
from gradpy.backends.gpu.limits import Limits
from gradpy.backends.gpu.plan import CACHE_SIZE, Operand, Plan, Space, ceil_div, make_plan, pages
from gradpy.backends.gpu.runtime import Runtime
from gradpy.backends.gpu.shaders import element_type
from gradpy.core import dtypes
from gradpy.core.layout import Layout
from gradpy.formula.expr import Op, evaluate
from gradpy.formula.formula import Formula

_WORTH_A_LAUNCH = 16384  # elements whose wide loads save more time than a second launch costs


def pointwise(
    gpu: Runtime, formula: Formula, dtype: dtypes.dtype, outs: Sequence[Array], args: Sequence[Array | dtypes.Scalar]
) -> None:
    arrays, scalars = list(outs), []
    layouts: list[Layout | None] = [out.layout for out in outs]
    for arg in args:
        if isinstance(arg, Array):
            layouts.append(arg.layout)
            if arg.layout.dtype is not dtypes.position:
                arrays.append(arg)
        else:
            layouts.append(None)
            scalars.append(in_range(arg))
    if dtype is dtypes.int64 and not gpu.limits.int64:
        gpu.check_int64(*scalars)
    for plan in _plans(gpu.limits, formula, dtype, tuple(layouts)):
        gpu.launch(plan, arrays, scalars)


def in_range(value: dtypes.Scalar) -> dtypes.Scalar:
    """Past the range of float32 lies infinity. `struct` would raise instead."""
    return math.inf * value if abs(value) >= dtypes.FLOAT32_OVERFLOW else value


@lru_cache(maxsize=CACHE_SIZE)
def _plans(limits: Limits, formula: Formula, dtype: dtypes.dtype, layouts: tuple[Layout | None, ...]) -> list[Plan]:
    """`layouts` has the outputs, then the arguments, with None for a scalar."""
    first = layouts[0]
    assert first is not None
    if not first.numel:
        return []
    names = [f"out{i}" for i in range(len(formula.outputs))] + [f"in{i}" for i in range(len(formula.inputs))]
    order = first.memory_order()
    arrays = {name: each.expand(first.shape).permute(order) for name, each in zip(names, layouts) if each}
    space = Space.of("space", arrays["out0"].shape, **{name: each.strides for name, each in arrays.items()})
    arrays = {name: each._replace(shape=space.shape, strides=space.strides[name]) for name, each in arrays.items()}
    return [_plan(limits, formula, dtype, part) for part in _split(limits, arrays)]


def _split(limits: Limits, arrays: dict[str, Layout]) -> Iterator[dict[str, Layout]]:
    """Cut the work into parts that fit one binding an array, and cut an awkward tail off a long row."""
    shape = arrays["out0"].shape
    stored = (each for each in arrays.values() if each.dtype is not dtypes.position)
    large = next((each for each in stored if pages(limits, each)[1] > 1), None)
    if large:
        dim = max(range(len(shape)), key=lambda d: (shape[d] - 1) * large.strides[d])
        cut = 1 << (shape[dim] - 1).bit_length() - 1
    elif len(shape) == 1 and shape[0] > _WORTH_A_LAUNCH and shape[0] % 8:
        dim, cut = 0, shape[0] // 8 * 8
    else:
        yield arrays
        return
    for start, length in (0, cut), (cut, shape[dim] - cut):
        yield from _split(limits, {name: each.slice(dim, start, length) for name, each in arrays.items()})


def _plan(limits: Limits, formula: Formula, dtype: dtypes.dtype, arrays: dict[str, Layout]) -> Plan:
    type = element_type(limits, dtype)
    space = Space("space", arrays["out0"].shape, {name: each.strides for name, each in arrays.items()})
    positions = {name: each for name, each in arrays.items() if each.dtype is dtypes.position}
    widths = {name: space.width(limits, name, each) for name, each in arrays.items() if name not in positions}
    width = max(widths.values())
    # wgpu refuses one buffer bound both ways, and an output may share its buffer with any input.
    operands = [Operand(name, arrays[name], each, writable=True) for name, each in widths.items()]

    def source(name: str) -> str:
        if name not in arrays:
            return "scalar"
        if name in positions:
            return "position"
        return "repeated" if space.strides[name][-1] == 0 else "array"

    sources = tuple(source(f"in{i}") for i in range(len(formula.inputs)))
    runs = math.prod(space.shape) // width
    repeat = 16 if limits.software and runs >= 8192 else 1  # starting a thread is slow in software
    return make_plan(
        limits,
        "pointwise",
        operands,
        name=formula.name,
        jobs=ceil_div(runs, repeat),
        threads=64 if limits.software else 256,
        constants=formula_constants(formula, type) | {"width": width, "sources": sources},
        params={"runs": runs, "repeat": repeat} | {f"{name}_offset": each.offset for name, each in positions.items()},
        spaces=[space],
        scalars={f"in{i}": type for i, each in enumerate(sources) if each == "scalar"},
    )


@lru_cache(maxsize=CACHE_SIZE)
def formula_constants(formula: Formula, type: str) -> dict[str, object]:
    """What `wgsl/lib/formula.wgsl` needs: the formula as WGSL statements, and the names of its results."""
    statements: list[str] = []

    def constant(value: float) -> str:
        if type != "f32":
            return f"T({int(value)})"
        if math.isfinite(value):
            return f"T({float(value)!r})"
        return f"from_bits({np.float32(value).view(np.uint32)}u)"  # WGSL has no literal for these

    def call(op: Op, *args: str) -> str:
        text = op.int_wgsl if op.int_wgsl and type != "f32" else op.wgsl
        statements.append(f"let v{len(statements)} = {text.format(*args)};")
        return f"v{len(statements) - 1}"

    results = evaluate(formula.outputs, [f"in{i}" for i in range(len(formula.inputs))], constant, call)
    return {"type": type, "arity": len(formula.inputs), "body": (tuple(statements), tuple(results))}
