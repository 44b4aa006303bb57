"""Describes a formula over strided arrays to `wgsl/lib/runs.wgsl`, which evaluates it a few elements at a time."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from gradpy.backends.array import Array
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, Space
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.core import dtypes
from gradpy.core.layout import Layout, contiguous
from gradpy.core.shapes import Shape
from gradpy.formula import complex as c
from gradpy.formula.expr import Op, evaluate
from gradpy.formula.formula import Formula


class Access(NamedTuple):
    """How a run gets an argument or leaves a result. The address and the step between elements are WGSL."""

    kind: str  # "array", "repeated" along the run, "position", "scalar", or "passed" in registers
    name: str
    address: str = ""
    step: str = ""


class Runs(NamedTuple):
    """The parts of a plan that evaluate a formula."""

    width: int
    operands: list[Operand]
    space: Space
    constants: dict[str, Any]
    params: dict[str, int]
    scalars: dict[str, str]


def unpacked(
    outs: Sequence[Array], args: Sequence[Array | dtypes.Scalar]
) -> tuple[tuple[Layout | None, ...], list[Array], list[dtypes.Scalar]]:
    """The layouts of the results and the arguments, with None for a scalar; the arrays to bind; and the scalars."""
    arrays, scalars = list(outs), []
    layouts: list[Layout | None] = [out.layout for out in outs]
    for arg in args:
        if isinstance(arg, Array):
            layouts.append(arg.layout)
            if arg.layout.dtype is not dtypes.position:
                arrays.append(arg)
        else:
            layouts.append(None)
            scalars.append(arg)
    return tuple(layouts), arrays, scalars


def collapsed(
    formula: Formula, layouts: Sequence[Layout | None], shape: Shape, order: Sequence[int], prefix: str = ""
) -> dict[str, Layout]:
    """The arrays by name, with their dimensions in this order and then merged as far as all of them allow."""
    names = [f"out{i}" for i in range(len(formula.outputs))] + [f"in{i}" for i in range(len(formula.inputs))]
    arrays = {prefix + name: each.expand(shape).permute(order) for name, each in zip(names, layouts) if each}
    space = Space.of("space", arrays[f"{prefix}out0"].shape, **{name: each.strides for name, each in arrays.items()})
    return {name: each.replace(shape=space.shape, strides=space.strides[name]) for name, each in arrays.items()}


def describe(
    limits: Limits,
    formula: Formula,
    type: str,
    arrays: dict[str, Layout],
    passed: int = 0,
    prefix: str = "",
    feeds: bool = False,
) -> Runs:
    """Inside another kernel, up to `passed` elements at a time stay in registers: the first argument's, or if the
    formula `feeds` that kernel, the first result's. Every name starts with the `prefix`."""
    shape, space = arrays[f"{prefix}out0"].shape, f"{prefix}space"
    arrays = dict(list(arrays.items())[feeds:])
    every = Space("space", shape, {name: each.strides for name, each in arrays.items()})
    positions = {name: each for name, each in arrays.items() if each.dtype is dtypes.position}
    widths = {name: every.width(limits, name, each) for name, each in arrays.items() if name not in positions}
    width = math.gcd(passed, shape[-1]) if passed else max(widths.values())

    # Arrays with the same strides share an address, which saves arithmetic and room among the parameters.
    places = {contiguous(dtypes.bool_, shape).strides: ("index", "1u"), (0,) * len(shape): ("0u", "0u")}
    walked = {}
    for name, each in arrays.items():
        if each.strides not in places:
            places[each.strides] = f"{space}_{name}", f"p.{space}_{name}{len(shape) - 1}"
            walked[name] = each.strides

    def access(name: str) -> Access:
        if name not in arrays:
            return Access("passed" if passed and name == prefix + ("out0" if feeds else "in0") else "scalar", name)
        repeated = arrays[name].strides[-1] == 0 and name.startswith(f"{prefix}in")
        kind = "position" if name in positions else "repeated" if repeated else "array"
        return Access(kind, name, *places[arrays[name].strides])

    def load_width(name: str) -> int:
        narrowed = min(widths[name], width)
        return 1 if narrowed == 2 and arrays[name].dtype.itemsize == 1 else narrowed

    sources = tuple(access(f"{prefix}in{i}") for i in range(len(formula.inputs)))
    targets = tuple(access(f"{prefix}out{i}") for i in range(len(formula.outputs)))
    return Runs(
        width,
        [Operand(name, arrays[name], load_width(name), writable=name.startswith(f"{prefix}out")) for name in widths],
        Space(space, shape if walked else shape[:1], walked),
        formula_constants(formula, type) | {"width": width, "sources": sources, "targets": targets},
        {f"{name}_offset": each.offset for name, each in positions.items()},
        {each.name: type for each in sources if each.kind == "scalar"},
    )


@lru_cache(maxsize=CACHE_SIZE)
def formula_constants(formula: Formula, type: str) -> dict[str, object]:
    """What `wgsl/lib/formula.wgsl` needs: the formula as WGSL statements, and the names of its results."""
    statements: list[str] = []
    rounds_to: set[str] = set()  # the narrow types that values pass through, without any array of that type

    def constant(value: float) -> str:
        if type == "i64":
            return f"join(vec2({int(value) % 2**32}u, {int(value) % 2**64 >> 32}u))"
        if type == "i32":
            return f"T({int(value)})"
        return f"T({_literal(value.real)}, {_literal(value.imag)})" if type == "c64" else _literal(value)

    def call(op: Op, *args: str) -> str:
        rounds_to.update([op.name] if op.name in dtypes.ALL else [])
        text = c.WGSL[op] if type == "c64" else op.int_wgsl if op.int_wgsl and type != "f32" else op.wgsl
        statements.append(f"let v{len(statements)} = {text.format(*args)};")
        return f"v{len(statements) - 1}"

    results = evaluate(formula.outputs, [f"in{i}" for i in range(len(formula.inputs))], constant, call)
    body = tuple(statements), tuple(results)
    return {"type": type, "arity": len(formula.inputs), "body": body, "rounds_to": tuple(sorted(rounds_to))}


def _literal(value: float) -> str:
    if math.isfinite(value):
        return f"f32({float(value)!r})"
    return f"from_bits({np.float32(value).view(np.uint32)}u)"  # WGSL has no literal for these
