"""Moves the pointwise step that makes a reduction's terms into the reduction's kernel."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from gradpy.backends.base import Prologue
from gradpy.compiler.passes.groups import Group, compute_type, with_result_first
from gradpy.compiler.steps import Block, Step, nowhere
from gradpy.core import dtypes

_MOST_OPERATIONS, _MOST_ARRAYS = 64, 8  # the formula is written out for each element of a load
_TERMS = {"reduce": "x", "softmax_grad": "grad"}


def fused(steps: list[Step], kept: set[Block]) -> list[Step]:
    users = Counter(block for step in steps for block in {ref.block for ref in step.refs})
    result: list[Step] = []
    makers: dict[Block, Step] = {}
    for step in steps:
        x = step.args[_TERMS[step.primitive]] if step.primitive in _TERMS else None
        maker = makers.get(x.block) if x else None
        for ref in step.writes:
            makers[ref.block] = step
        if x and maker and (both := _joined(maker, step, stores=users[x.block] > 2 or x.block in kept)):
            at = next(at for at in reversed(range(len(result))) if result[at] is maker)
            rises = _is_independent(step, result[at + 1 :])
            if rises or _is_independent(maker, result[at + 1 :]):
                del result[at]
                result.insert(at if rises else len(result), both)
                makers.update((ref.block, both) for ref in both.writes)
                continue
        result.append(step)
    return result


def _is_independent(step: Step, others: Sequence[Step]) -> bool:
    reads, writes = ({ref.block for ref in refs} for refs in (step.reads, step.writes))
    return all(
        writes.isdisjoint(ref.block for ref in other.refs) and reads.isdisjoint(ref.block for ref in other.writes)
        for other in others
    )


def _joined(maker: Step, reduction: Step, stores: bool) -> Step | None:
    """`stores` says whether anything else needs the terms."""
    x = reduction.args[terms := _TERMS[reduction.primitive]]
    if reduction.primitive != "reduce" and (stores or len(maker.writes) > 1):  # it loads each term twice
        return None
    if maker.primitive != "pointwise" or not maker.backend.fused or reduction.args.get("where") is not None:
        return None
    made = [ref for ref in maker.writes if ref.block is x.block]
    if len(made) != 1 or not (made[0].whole and x.whole and x.layout.numel) or made[0] in maker.reads:
        return None
    if {compute_type(maker), x.layout.dtype, reduction.args["out"].layout.dtype._compute} != {dtypes.float32}:
        return None
    # One thread's results must not reach another's, so only the terms may pass from the first step to the second.
    others = [ref for ref in reduction.refs if ref is not x]
    if any(a.block is b.block and (a in maker.writes or b in reduction.writes) for a in maker.refs for b in others):
        return None
    if maker.args["formula"].size > _MOST_OPERATIONS or len(maker.refs) > _MOST_ARRAYS:
        return None
    index, group = maker.writes.index(made[0]), Group.of(maker)
    (statement,) = group.along(group.writes[index]).statements
    stored = [at for at in range(len(maker.writes)) if stores or at != index]
    outs = [statement.outs[at] for at in stored]
    formula = with_result_first(statement.formula, index, tuple(stored), len(statement.args))
    first = Prologue(formula, statement.outs[index].layout.shape, outs, statement.args)  # type: ignore[arg-type]
    args = reduction.args | {terms: nowhere(maker.backend, x.layout), "first": first}
    reads = maker.reads + [ref for ref in reduction.reads if ref is not x]
    return Step(
        reduction.primitive, maker.backend, args, maker.ops + reduction.ops, False, reads, reduction.writes + outs
    )
