"""Pointwise statements that run as one kernel, perhaps at the end of a product or a reduction."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from gradpy.backends.base import COPY, Epilogue
from gradpy.compiler.steps import Live, Ref, Step, nowhere
from gradpy.core import dtypes
from gradpy.core.layout import Layout
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import Formula

# A narrower integer wraps when it is stored, so its values cannot stay in registers. A narrower float is rounded there.
FUSABLE = (dtypes.float32, dtypes.float64, dtypes.complex64, dtypes.int32, dtypes.int64)

IsRead = Callable[[Step, Ref], bool]  # whether anything outside a group reads what one of its steps wrote


class Statement(NamedTuple):
    """Its arrays all have the group's shape. An argument may also be a step that has only numbers for its own."""

    step: Step
    formula: Formula
    outs: list[Ref]
    args: list[Any]


def compute_type(step: Step) -> dtypes.dtype:
    """A conversion to float32, also on the way to a narrower float, is the same on loading as on storing."""
    dtype, out = dtypes.accumulator(step.args["dtype"]), dtypes.accumulator(step.writes[0].layout.dtype)
    return out if step.args["formula"] is COPY and out is dtypes.float32 and dtype is not dtypes.float64 else dtype


@dataclass(frozen=True, eq=False)
class Group:
    dtype: dtypes.dtype
    statements: tuple[Statement, ...]
    anchor: Step | None = None  # a product or a reduction, whose first result is the argument of the first statement

    @classmethod
    def of(cls, step: Step) -> Group:
        if step.primitive != "pointwise":
            out = step.writes[0]
            stored = Statement(step, COPY, [out], [nowhere(step.backend, out.layout)])
            group = cls(dtypes.accumulator(out.layout.dtype), (stored,), step)
        else:
            group = cls(
                compute_type(step), (Statement(step, step.args["formula"], step.args["outs"], step.args["args"]),)
            )
        shape = step.writes[0].layout.shape
        dims = [dim for dim, size in enumerate(shape) if size != 1]  # the others have arbitrary strides
        return group._relaid(lambda layout: layout.expand(shape).permute(dims))

    @cached_property
    def writes(self) -> list[Ref]:
        return [ref for each in self.statements for ref in each.outs]

    @cached_property
    def reads(self) -> list[Ref]:
        return [ref for each in self.statements for ref in each.args if isinstance(ref, Ref)]

    def _relaid(self, change: Callable[[Layout], Any]) -> Group:
        def moved(values: list[Any]) -> list[Any]:
            return [Ref(x.block, change(x.layout)) if isinstance(x, Ref) else x for x in values]

        return replace(
            self, statements=tuple(x._replace(outs=moved(x.outs), args=moved(x.args)) for x in self.statements)
        )

    def along(self, ref: Ref) -> Group:
        """The same work, with the dimensions in the order of the memory of `ref`."""
        order = ref.layout.memory_order()
        return self._relaid(lambda layout: layout.permute(order))

    def _shaped_like(self, other: Group) -> Group | None:
        shape = other.writes[0].layout.shape
        if not all(ref.layout.reshape(shape) for ref in self.reads + self.writes):
            return None
        return self._relaid(lambda layout: layout.reshape(shape))

    def followed_by(self, later: Group) -> Group | None:
        """One group that does the work of both, if an element's thread would need no other thread's results."""
        if later.anchor or later.dtype is not self.dtype or later.writes[0].layout.numel != self.writes[0].layout.numel:
            return None
        links = ((a, b) for a in self.writes for b in later.reads + later.writes if a.overlaps(b))
        if not (link := next(links, None)):
            return None
        first, second = self.along(link[0]), later.along(link[1])
        if first.writes[0].layout.shape != second.writes[0].layout.shape:
            if reshaped := first._shaped_like(second):
                first = reshaped
            elif reshaped := second._shaped_like(first):
                second = reshaped
            else:
                return None
        if any(a != b and a.overlaps(b) for a, b in _pairs(first, second)):
            return None
        if any(
            dtypes.accumulator(ref.layout.dtype) not in (self.dtype, dtypes.bool_)
            for ref in first.writes
            if ref in second.reads
        ):
            return None
        if self.anchor and any(a.block is b.block for a in self.anchor.reads for b in second.writes):
            return None
        extras = {ref.block for ref in self.anchor.writes[1:]} if self.anchor else set()  # other threads write these
        if not extras.isdisjoint(ref.block for ref in second.reads + second.writes):
            return None
        return Group(self.dtype, first.statements + second.statements, self.anchor)

    def kernel(self, is_read: IsRead) -> Kernel:
        group = self.along(self.statements[0].args[0]) if self.anchor else self
        builder = _Builder()
        last_writes = {}
        for statement in group.statements:
            number = builder.add(statement.formula, statement.args)
            for index, ref in enumerate(statement.outs):
                builder.values[ref] = (number, index, ref.layout.dtype)
                last_writes[ref] = statement.step
        outs = [ref for ref, step in last_writes.items() if is_read(step, ref)] or group.writes[-1:]
        return Kernel(tuple(builder.parts), tuple(builder.values[ref] for ref in outs), outs, builder.args)

    def step(self, is_read: IsRead) -> Step:
        first, kernel = self.statements[0].step, self.kernel(is_read)
        if len(kernel.parts) == 1:
            return first
        formula = _formula(kernel.parts, kernel.results, len(kernel.args), bool(self.anchor))
        ops = tuple(op for each in self.statements for op in each.step.ops)
        reads = [each for each in kernel.args if isinstance(each, Ref)]
        if not self.anchor:
            args = {"formula": formula, "dtype": self.dtype, "outs": kernel.outs, "args": kernel.args}
            batched = any(each.step.batched for each in self.statements)
            return Step("pointwise", first.backend, args, ops, batched, reads, kernel.outs)
        unused = nowhere(first.backend, first.writes[0].layout)
        args = {name: unused if value is first.writes[0] else value for name, value in first.args.items()}
        args["then"] = Epilogue(formula, kernel.outs, [None, *kernel.args[1:]])  # type: ignore[arg-type]
        return Step(
            first.primitive, first.backend, args, ops, False, first.reads + reads[1:], kernel.outs + first.writes[1:]
        )


def _pairs(first: Group, second: Group) -> Iterator[tuple[Ref, Ref]]:
    """The arrays of one group and of the other, of which at least one is written."""
    yield from ((a, b) for a in first.writes for b in second.reads + second.writes)
    yield from ((a, b) for a in first.reads for b in second.writes)


# A value is the number of an argument, or (part, which of its results, the dtype in which that was stored).
Value = int | tuple[int, int, dtypes.dtype]
Part = tuple[Formula, tuple[Value, ...]]


class Kernel(NamedTuple):
    parts: tuple[Part, ...]
    results: tuple[Value, ...]
    outs: list[Ref]
    args: list[Any]

    @property
    def size(self) -> int:
        return sum(formula.size + 1 for formula, _ in self.parts)

    @property
    def arrays(self) -> list[Ref]:
        return self.outs + [each for each in self.args if isinstance(each, Ref)]


class _Builder:
    def __init__(self) -> None:
        self.parts: list[Part] = []
        self.args: list[Any] = []
        self.values: dict[Any, Value] = {}

    def add(self, formula: Formula, args: list[Any]) -> int:
        self.parts.append((formula, tuple([self._value(each) for each in args])))
        return len(self.parts) - 1

    def _value(self, arg: Any) -> Value:
        key = arg if isinstance(arg, (Ref, Step)) else arg.index if isinstance(arg, Live) else repr(arg)
        if key not in self.values:
            if isinstance(arg, Step):
                self.values[key] = (self.add(arg.args["formula"], arg.args["args"]), 0, arg.args["dtype"])
            else:
                self.values[key] = len(self.args)
                self.args.append(arg)
        return self.values[key]


def with_result_first(formula: Formula, index: int, others: tuple[int, ...], arity: int) -> Formula:
    """A formula with one of this one's results, and then some others."""
    results = tuple((0, each, dtypes.float32) for each in (index, *others))
    return _formula(((formula, tuple(range(arity))),), results, arity, False)


@lru_cache(maxsize=4096)
def _formula(parts: tuple[Part, ...], results: tuple[Value, ...], arity: int, after_anchor: bool) -> Formula:
    """Cached, so that plans for other shapes, and the parameters of one optimizer, share their kernels."""

    def fused(*inputs: Expr) -> tuple[Expr, ...]:
        done: list[list[Expr]] = []

        def find(value: Value, to_store: bool = False) -> Expr:
            if isinstance(value, int):
                return inputs[value]
            part, index, dtype = value
            if dtype._narrow_float and not to_store:
                return s.settled(s.rounded_to(dtype)(done[part][index]))
            return s.logical_not(s.logical_not(done[part][index])) if dtype is dtypes.bool_ else done[part][index]

        for formula, args in parts:
            done.append([s.settled(each) for each in formula(*map(find, args))])
        return tuple(find(each, to_store=True) for each in results)

    names = [formula.name for formula, _ in parts[after_anchor:] if formula is not COPY] or ["copy"]
    return Formula("+".join(names if len(names) <= 5 else [*names[:4], f"{len(names) - 4} more"]), fused, arity)
