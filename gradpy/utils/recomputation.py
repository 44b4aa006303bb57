"""The two calls of a checkpointed function.

The first is recorded as usual, and then its nodes let go of their saved tensors. When the walk reaches one, the
function runs again, and the matching node of that second graph does the work.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, NamedTuple

from gradpy._tensor import Tensor, dispatch
from gradpy._tensor.tensor import history
from gradpy.core import devices, pytree
from gradpy.engine import anomaly
from gradpy.engine.grad_mode import enable_grad, mode
from gradpy.engine.graph import Node, recording
from gradpy.engine.transforms import current, reopened
from gradpy.ops.generator import RandomState
from gradpy.primitives.saved import already_freed, unhooked


class CheckpointError(RuntimeError):
    """A checkpointed function did something else in the backward pass than in the forward pass."""


class Options(NamedTuple):
    same_random: bool
    check_tensors: bool
    early_stop: bool
    debug: bool
    context: AbstractContextManager[Any]  # of the second call


class _Op(NamedTuple):
    """An op that saved tensors."""

    name: str
    tracked: list[bool]  # which inputs get a gradient
    saved: list[tuple[Any, ...]]  # the shape, dtype and device of each
    callers: tuple[anomaly.Caller, ...]

    def __str__(self) -> str:
        saved = ", ".join(f"{dtype.name} {list(shape)} on {device}" for shape, dtype, device in self.saved)
        return f"{self.name}, which saved {saved}" + "".join(f", at {each.file}:{each.line}" for each in self.callers)


class _Enough(Exception):
    """Ends the second call."""


class Part:
    """A call that can be repeated."""

    def __init__(self, call: Callable[[], Any], inputs: Iterable[Tensor], options: Options) -> None:
        self._call, self._options = call, options
        self._inputs = [unhooked(each, None) for each in inputs]
        self._random = RandomState() if options.same_random else None
        self._scopes = devices.scopes.get()
        self._autocast = dispatch.thread.autocast and dispatch.thread.autocast.without_cache()
        self._transforms = current.levels, current.reverse
        self._ops: list[_Op] = []
        self._needed: list[int] = []  # the places in `_ops` of those in the result's history
        self._twins: dict[int, Node] = {}

    def run(self) -> Any:
        """The first call."""
        places: dict[float, int] = {}
        outer = recording.observer  # that of a checkpoint around this one

        def observe(node: Node) -> None:
            if op := self._described(node):
                places[node.sequence] = len(self._ops)
                self._ops.append(op)
            if outer:
                outer(node)

        with _observed(observe):
            result = self._call()
        for number, node in enumerate(_in_history(result, places)):
            self._needed.append(places[node.sequence])
            node.release()
            deferred = _Deferred(self, number, node.op)
            vars(node).update(backward=deferred.backward, release=deferred.release)
        return result

    def take(self, number: int) -> Node:
        """A node of the second graph. It is handed over, so its tensors go as soon as they have been used."""
        if number not in self._twins:
            for each in self._inputs:
                each.restore(Node("checkpoint", (), ()))  # raises if it has been overwritten
            with ExitStack() as undo:
                if self._random:
                    undo.callback(RandomState().restore)
                    self._random.restore()
                undo.callback(devices.scopes.reset, devices.scopes.set(self._scopes))
                undo.callback(dispatch.set_autocast, dispatch.set_autocast(self._autocast))
                with enable_grad(), reopened(*self._transforms), self._options.context:
                    twins = self._run_again()
            self._twins = dict(enumerate(twins))
        return self._twins.pop(number)

    def _run_again(self) -> list[Node]:
        ops: list[_Op] = []
        places: dict[float, int] = {}
        kept: list[Node] = []
        needed, enough = set(self._needed), _Enough()
        # Once the ops differ, only the end can tell whether that was in work that the result does not depend on.
        may_stop = self._options.early_stop

        def observe(node: Node) -> None:
            nonlocal may_stop
            if len(kept) < len(needed) or not may_stop:
                if not (op := self._described(node)):
                    return
                place = places[node.sequence] = len(ops)
                ops.append(op)
                may_stop = may_stop and self._alike(op, self._ops[place])
                if may_stop and place in needed:
                    kept.append(node)
            if may_stop and len(kept) == len(needed):
                raise enough  # and again at each later op, if the function catches it

        try:
            with _observed(observe):
                result = self._call()
        except _Enough as error:
            if error is not enough:
                raise
            error.__traceback__ = None  # a cycle, through frames that hold tensors
        if may_stop and len(kept) == len(needed):
            return kept
        nodes = _in_history(result, places)
        self._check([ops[places[each.sequence]] for each in nodes], ops)
        return nodes

    def _described(self, node: Node) -> _Op | None:
        if not (arrays := node.saved_arrays()):
            return None
        saved = [(each.layout.shape, each.layout.dtype, each.storage.backend.device) for each in arrays]
        callers = anomaly.callers(1) if self._options.debug else ()
        return _Op(node.op, [edge is not None for edge in node.edges], saved, callers)

    def _alike(self, one: _Op, other: _Op) -> bool:
        return one[:2] == other[:2] and (one.saved == other.saved or not self._options.check_tensors)

    def _check(self, needed: list[_Op], ops: list[_Op]) -> None:
        for first, again in itertools.zip_longest((self._ops[place] for place in self._needed), needed):
            if first and again and self._alike(first, again):
                continue
            what = "saved tensors with different metadata" if first and again and first[:2] == again[:2] else ""
            lines = [
                f"checkpoint: the function {what or 'ran other ops'} in the backward pass than in the forward pass.",
                f"Forward: {first or 'no more ops that save tensors'}",
                f"Backward: {again or 'no more ops that save tensors'}",
            ]
            if self._options.debug:
                lines += ["The ops that saved tensors in the forward pass:", *(f"  {each}" for each in self._ops)]
                lines += ["And in the backward pass:", *(f"  {each}" for each in ops)]
            else:
                lines.append("Pass use_reentrant=False and debug=True to list the ops of both, with their lines.")
            raise CheckpointError("\n".join(lines))


@contextmanager
def _observed(observer: Callable[[Node], None]) -> Iterator[None]:
    """What the call saves is dropped or used at once, so `saved_tensors_hooks` around it have nothing to do."""
    before = recording.observer, mode.saving
    recording.observer, mode.saving = observer, ()
    try:
        yield
    finally:
        recording.observer, mode.saving = before


def _in_history(result: Any, sequences: dict[float, int]) -> list[Node]:
    """The nodes with these sequence numbers that the result depends on, oldest first."""
    found: set[Node] = set()
    edges = [history(each) for each in pytree.leaves(result, Tensor)] if sequences else []
    oldest = min(sequences, default=0)
    while edges:
        if (edge := edges.pop()) and (node := edge[0]).sequence >= oldest and node not in found:
            found.add(node)
            edges += node.edges
    return sorted((each for each in found if each.sequence in sequences), key=lambda each: each.sequence)


class _Deferred:
    """The `backward` and `release` of a node inside a checkpoint."""

    def __init__(self, part: Part, number: int, op: str) -> None:
        self._part: Part | None = part
        self._number, self._op = number, op

    def backward(self, grads: list[Tensor | None], wanted: Sequence[bool]) -> Sequence[Tensor | None]:
        if self._part is None:
            raise already_freed(Node(self._op, (), ()))
        return self._part.take(self._number).backward(grads, wanted)

    def release(self) -> None:
        self._part = None
