"""Launches many time steps of a small recurrent layer as one kernel, and their gradients as another."""

from __future__ import annotations

from functools import lru_cache

from gradpy.backends.array import Array
from gradpy.backends.base import COPY
from gradpy.backends.gpu.kernels.pointwise import pointwise
from gradpy.backends.gpu.kernels.runs import formula_constants
from gradpy.backends.gpu.runtime.limits import MEMORY_WORK, Limits
from gradpy.backends.gpu.runtime.plan import CACHE_SIZE, LaunchPlan, make_plan
from gradpy.backends.gpu.runtime.regions import Operand
from gradpy.backends.gpu.runtime.runtime import Runtime
from gradpy.core.layout import Layout, contiguous
from gradpy.formula.formula import Formula

_WORTH_TRANSPOSING = 32  # hidden units, past which the weights no longer stay in a core's first cache


def steps_at_once(gpu: Runtime, gates: int, steps: int, batch: int, weight: Layout) -> int:
    """Each sequence reads all the weights at every step. Past these sizes, a product that shares them is quicker."""
    limits, (width, size) = gpu.limits, weight.shape
    most_units, most_work = (32, 2**14) if limits.software else (128, 2**23)
    suits = width == gates * size and size <= most_units and 0 < batch * width * size <= most_work
    if not suits or 16 * steps * batch * width > limits.binding_bytes:  # so that they can share a binding
        return 0
    return max(4 * limits.loop // (size + 8), 1)


def recur(
    gpu: Runtime,
    cell: Formula,
    reverse: bool,
    projected: Array,
    hidden: Array,
    carried: Array,
    weight: Array,
    bias: Array | None,
    outs: list[Array],
) -> None:
    dtype, (width, size), _, _ = weight.layout.fields
    if size > _WORTH_TRANSPOSING:  # so that neighbouring threads read neighbouring weights
        original, weight = weight, gpu.empty(contiguous(dtype, (size, width)).permute((1, 0)))
        pointwise(gpu, COPY, dtype, [weight], [original])
    given = {"projected": projected, "hidden": hidden, "carried": carried, "weight": weight, "bias": bias}
    _launch(gpu, cell, reverse, given, dict(zip(("output", "last", "recurrent", "carries", "earlier"), outs)))


def recur_grad(
    gpu: Runtime,
    cell: Formula,
    reverse: bool,
    grads: list[Array | None],
    projected: Array,
    recurrent: Array,
    carried: Array,
    carries: Array,
    weight: Array,
    outs: list[Array],
) -> None:
    given = dict(zip(("grad_output", "grad_hidden", "grad_carried"), grads))
    given |= {"projected": projected, "recurrent": recurrent, "carried": carried, "carries": carries, "weight": weight}
    names = (*("shares0", "shares1")[: len(outs) - 2], "grad_first_hidden", "grad_first_carried")
    _launch(gpu, cell, reverse, given, dict(zip(names, outs)))


def _launch(gpu: Runtime, cell: Formula, reverse: bool, given: dict[str, Array | None], outs: dict[str, Array]) -> None:
    arrays = {name: each for name, each in (outs | given).items() if each}
    layouts = tuple([(name, each.layout) for name, each in arrays.items()])
    gpu.launch(_plan(gpu.limits, cell, reverse, layouts, len(outs)), list(arrays.values()))


@lru_cache(maxsize=CACHE_SIZE)
def _plan(limits: Limits, cell: Formula, reverse: bool, named: tuple[tuple[str, Layout], ...], outs: int) -> LaunchPlan:
    layouts = dict(named)
    (batch, size), (rows, width), (line, step) = (
        layouts["carried"].shape,
        layouts["projected"].shape,
        layouts["weight"].strides,
    )
    threads = (8 if size <= 8 else 32) if limits.software else 64 if size <= 64 else 128
    return make_plan(
        limits,
        "recur",
        [Operand(name, each, writable=place < outs) for place, (name, each) in enumerate(named)],
        name=cell.name,
        jobs=batch * threads,
        threads=threads,
        constants=formula_constants(cell, "f32") | {"gates": width // size, "by_group": True},
        params={"batch": batch, "size": size, "steps": rows // batch, "reverse": reverse, "line": line, "step": step},
        work=MEMORY_WORK * rows * width * size,
        steps=rows // batch * (size // 16 + 2),
    )
