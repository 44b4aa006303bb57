"""What a capture records: calls of backend primitives, on blocks of memory that each replay provides afresh."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from gradpy.backends.array import Array, Storage
from gradpy.backends.base import Backend, Epilogue, Prologue
from gradpy.core.layout import Layout

# Every primitive that computes, and the arguments that it writes.
WRITES = {
    "pointwise": ("outs",),
    "reduce": ("out", "where"),
    "scan": ("out",),
    "argsort": ("out",),
    "select": ("out",),
    "histogram": ("out",),
    "matmul": ("out",),
    "conv": ("y",),
    "gather": ("out",),
    "scatter": ("target",),
    "random": ("out",),
    "factor": ("outs",),
    "fourier": ("out",),
    "softmax": ("out",),
    "softmax_grad": ("out",),
    "nll_loss": ("out", "total"),
    "max_pool": ("out", "where"),
    "max_unpool": ("out",),
    "concat": ("out",),
    "pad": ("out",),
    "grid_sample": ("out",),
    "grid_sample_grad": ("out",),
    "grid_taps": ("places", "weights"),
    "resample": ("out",),
    "statistics": ("outs",),
    "normalize": ("out", "mean", "var"),
    "normalize_grad": ("out", "slopes", "levels"),
    "recur": ("outs",),
    "recur_grad": ("outs",),
    "attend": ("out", "summary"),
    "attend_grad": ("outs",),
}
CREATES = ("upload", "receive")  # these allocate their results, which steps list as "out"


@dataclass(eq=False)
class Block:
    """Stands for a storage."""

    backend: Backend
    layout: Layout  # what was allocated, or how the input saw it
    input: int | None = None  # the number of the tensor that brings it to each call
    held: Storage | None = None  # the same for each call
    place: int = -1  # in the list of storages that a replay fills

    @property
    def temporary(self) -> bool:
        return self.input is None and self.held is None

    @cached_property
    def nbytes(self) -> int:
        """An input may repeat its elements, as an expanded one does."""
        return min(self.layout.numel, self.layout.end - self.layout.offset) * self.layout.dtype.itemsize


def gpu_bytes(blocks: Iterable[Block]) -> int:
    return sum(block.nbytes for block in blocks if block.backend.device.type == "gpu")


class Ref(NamedTuple):
    """Stands for an array."""

    block: Block
    layout: Layout

    @property
    def whole(self) -> bool:
        """Whether it has each element of a temporary block once."""
        own, allocated = self.layout, self.block.layout
        return self.block.temporary and own.dtype is allocated.dtype and own.numel == allocated.numel and own.is_dense

    def overlaps(self, other: Ref) -> bool:
        return self.block is other.block and self.layout.overlaps(other.layout)

    def array(self, memory: Sequence[Any], shifts: dict[Block, int]) -> Array:
        """What it stands for in one replay. `shifts` has how far each block has moved within its memory."""
        (block, layout), shift = self, shifts.get(self.block)
        if shift and layout.dtype is not block.layout.dtype:  # complex numbers as pairs, or the reverse
            shift, left = divmod(shift * block.layout.dtype.itemsize, layout.dtype.itemsize)
            if left:
                raise RuntimeError("view_as_complex: the offset must be even")
        return Array(memory[block.place], layout.replace(offset=layout.offset + shift) if shift else layout)


def nowhere(backend: Backend, layout: Layout) -> Ref:
    """An array that has no memory."""
    return Ref(Block(backend, layout, held=Storage(backend, None)), layout)


class Live:
    """A number that changes from one replay to the next."""

    index: int  # among the numbers that a replay's host work returns


class LiveInt(Live, int):
    pass


class LiveFloat(Live, float):
    pass


@dataclass(eq=False)
class Step:
    """One call of a primitive."""

    primitive: str
    backend: Backend
    args: dict[str, Any]
    ops: tuple[str, ...]  # the names of the eager calls whose work it does
    batched: bool = False  # whether it may share a launch with others of its formula
    reads: list[Ref] = field(default_factory=list)
    writes: list[Ref] = field(default_factory=list)

    @classmethod
    def of(cls, primitive: str, backend: Backend, args: dict[str, Any]) -> Step:
        written = WRITES.get(primitive, ("out",))
        if primitive == "conv":
            written = ({"forward": "y", "input_grad": "x", "weight_grad": "w"}[args["which"]],)
        step = cls(primitive, backend, args, (_name(primitive, args),))
        for name, value in args.items():
            if name not in written or primitive == "scatter":
                step.reads += refs_in(value)
            if name in written:
                step.writes += refs_in(value)
        return step

    @property
    def refs(self) -> list[Ref]:
        return self.reads + self.writes


def _name(primitive: str, args: dict[str, Any]) -> str:
    """As the profiler calls its kernel."""
    match primitive:
        case "pointwise":
            return str(args["formula"].name)
        case "reduce":
            return str(args["op"])
        case "conv":
            return f"conv_{args['which']}"
        case "normalize" | "normalize_grad":
            primitive = primitive.replace("normalize", args["norm"].op)
        case "statistics":
            return str(args["kind"])
        case "attend" | "attend_grad":
            primitive = primitive.replace("attend", "attention")
        case "recur" | "recur_grad":
            return str(args["cell"].name)
        case "random":
            return str(args["distribution"])
    return "log_" * args.get("log", False) + primitive.replace("_grad", "_backward")


def refs_in(value: Any) -> Iterator[Ref]:
    if isinstance(value, Ref):
        yield value
    elif type(value) in (list, tuple):
        for each in value:
            yield from refs_in(each)


def mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    """An argument with each of its arrays and numbers changed. Sequences of arrays become lists."""
    if type(value) in (Epilogue, Prologue):
        return type(value)(*(mapped(each, change) for each in value))
    if type(value) is list or (type(value) is tuple and not all(type(each) is int for each in value)):
        return [mapped(each, change) for each in value]
    return change(value)
