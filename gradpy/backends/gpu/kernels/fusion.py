"""Puts a formula in the place of a kernel's result or input. See `wgsl/lib/fused.wgsl`.

A kernel that has too few bindings for that leaves the formula to a launch of its own.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from gradpy.backends.array import Array
from gradpy.backends.base import Epilogue, Prologue
from gradpy.backends.gpu.kernels.pointwise import pointwise
from gradpy.backends.gpu.kernels.runs import collapsed, describe, unpacked
from gradpy.backends.gpu.runtime.limits import Limits
from gradpy.backends.gpu.runtime.plan import LaunchPlan, make_plan
from gradpy.backends.gpu.runtime.regions import Operand, pages
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core import dtypes
from gradpy.core.layout import Layout, contiguous
from gradpy.formula.formula import Formula

# A formula with the layouts of its results and arguments. None stands for a scalar, or for the kernel's result.
Tail = tuple[Formula, tuple[Layout | None, ...]]


class StandIn(NamedTuple):
    """What a template sees of the array that a formula replaces."""

    name: str
    dtype: dtypes.dtype
    type: str
    width: int
    writable: bool


def tail_of(then: Epilogue | None) -> Tail | None:
    return then and (then.formula, _layouts(*then.outs, *then.args))


def head_of(first: Prologue | None) -> Tail | None:
    return first and (first.formula, (contiguous(dtypes.float32, first.shape), *_layouts(*first.outs, *first.args)))


def _layouts(*values: object) -> tuple[Layout | None, ...]:
    return tuple([each.layout if isinstance(each, Array) else None for each in values])


def fused_plan(
    limits: Limits, template: str, operands: list[Operand], formulas: dict[str, Tail | None], **options: Any
) -> LaunchPlan | None:
    """`make_plan`, with formulas in the place of the operands that have their names."""
    parts, added = [], []
    for own in operands:
        if not (tail := formulas.get(own.name)):
            continue
        (formula, layouts), prefix = tail, f"{own.name}_"
        assert layouts[0]
        shape = layouts[0].shape
        arrays = collapsed(formula, layouts, shape, range(len(shape)), prefix)
        runs = describe(limits, formula, "f32", arrays, own.width, prefix, feeds=not own.writable)
        added += runs.operands
        parts.append((StandIn(own.name, dtypes.float32, "f32", own.width, own.writable), tuple(runs.constants.items())))
        rounds_to = {*options["constants"].get("rounds_to", ()), *runs.constants["rounds_to"]}
        options["constants"] |= {"type": "f32", "fused": tuple(parts), "rounds_to": tuple(sorted(rounds_to))}
        options["params"] |= runs.params
        options["spaces"] = [*options.get("spaces", ()), runs.space]
        options["scalars"] = options.get("scalars", {}) | runs.scalars
        options["name"] = "+".join([options["name"], formula.name][:: 1 if own.writable else -1])
    operands = [each for each in operands if not formulas.get(each.name)] + added
    if parts and sum(pages(limits, each.layout) for each in operands) >= limits.bindings:
        return None
    return make_plan(limits, template, operands, **options)


def launch(
    gpu: Runtime, plan: LaunchPlan, arrays: list[Array], scalars: list[Any], *formulas: Prologue | Epilogue | None
) -> None:
    """Launch a `fused_plan` on the arrays that no formula replaces. The formulas are in the order of their operands."""
    for each in filter(None, formulas):
        _, more, numbers = unpacked(each.outs, [arg for arg in each.args if arg is not None])
        arrays, scalars = arrays + more, scalars + numbers
    gpu.launch(plan, arrays, scalars)


def begin(gpu: Runtime, x: Layout, first: Prologue) -> Array:
    """Run a prologue as a kernel of its own."""
    made = gpu.empty(contiguous(x.dtype, first.shape))
    pointwise(gpu, first.formula, x.dtype, [made, *first.outs], first.args)
    return Array(made.storage, x)


def room_for(gpu: Runtime, c: Layout, then: Epilogue, inputs: Sequence[Array | None]) -> Array:
    """Where a result waits for an epilogue that is a kernel of its own: in that one's result, if it can."""
    out, *others = then.outs
    alone = all(x.storage.data is not out.storage.data for x in (*others, *then.args, *inputs) if isinstance(x, Array))
    fits = out.layout.dtype is c.dtype and out.layout.is_contiguous and not out.layout.offset
    c = c.replace(offset=0)
    return Array(out.storage, c) if alone and fits else gpu.empty(c)


def finish(gpu: Runtime, c: Array, then: Epilogue) -> None:
    """Run an epilogue as a kernel of its own."""
    args: list[Any] = [c.reshaped(then.outs[0].layout.shape), *then.args[1:]]
    pointwise(gpu, then.formula, c.layout.dtype, then.outs, args)
