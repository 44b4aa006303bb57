"""Records the primitives that a function calls, while it runs as usual."""

from __future__ import annotations

import contextlib
import functools
import inspect
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from gradpy.backends import registry
from gradpy.backends.array import Array, Storage
from gradpy.backends.base import Backend
from gradpy.backends.cpu import CPU
from gradpy.compiler.guards.call import Call
from gradpy.compiler.guards.watches import CONTENTS
from gradpy.compiler.steps import CREATES, WRITES, Block, LiveFloat, LiveInt, Ref, Step, mapped, nowhere
from gradpy.core import dtypes
from gradpy.engine import anomaly, repeat
from gradpy.engine.graph import Leaf, Node
from gradpy.optim.lr_scheduler import LRScheduler

_WATCHED = (*WRITES, *CREATES, "pointwise_each", "empty", "share", "download")

busy = threading.Lock()  # held while the backends are watched, which one recorder at a time can do


class Recorder:
    """`reason` says why the function cannot be replayed. `unsettled` says why this one call cannot."""

    def __init__(self, call: Call, strict: bool) -> None:
        self.steps: list[Step] = []
        self.host_work: list[repeat.Work] = []
        self.reason = self.unsettled = ""
        self.caller: anomaly.Caller | None = None
        self.first_node = Node("start", (), ()).sequence
        self._call, self._strict = call, strict
        self._thread = threading.get_ident()
        self._on_host = self.has_read = False
        self._numbers = 0
        self._read_on_host: set[Block] = set()
        self._shared: set[Block] = set()
        self._leaves = {tensor._leaf for tensor in call.tensors}
        # Weak, so that the call frees its memory as early as it would without a recorder.
        self._blocks: weakref.WeakKeyDictionary[Storage, Block] = weakref.WeakKeyDictionary()
        for number, tensor in enumerate(call.tensors):
            storage = tensor._array.storage
            self._blocks.setdefault(storage, Block(storage.backend, tensor._array.layout, input=number))

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        """Shadows the backends' methods, so that eager ops pay nothing for the chance of being recorded."""
        gpus = list(registry.open_gpus.values())
        backends: list[Backend] = [CPU, *gpus]
        watched = [(backend, name) for backend in backends for name in _WATCHED if hasattr(backend, name)]
        try:
            for backend, name in watched:
                setattr(backend, name, functools.partial(self._run, backend, name, getattr(backend, name)))
            repeat.current.capture = self
            yield
        finally:
            repeat.current.capture = None
            for backend, name in watched:
                vars(backend).pop(name, None)
        if len(gpus) != len(registry.open_gpus):
            self.unsettled = "opens a GPU"
        for step in self.steps:
            if any(ref.block in self._read_on_host for ref in step.refs):
                self.give_up("computes with a tensor that an optimizer or a scheduler reads as a number")
            if any(ref.block in self._shared for ref in step.writes) and step.primitive != "upload":
                self.give_up("writes to the memory of a NumPy array")

    def ref(self, array: Array) -> Ref:
        storage, layout = array.storage, array.layout
        if layout.dtype is dtypes.position:
            return nowhere(storage.backend, layout)
        if storage not in self._blocks:
            self._blocks[storage] = Block(storage.backend, layout, held=storage)
            if storage not in repeat.constants and storage.data is not None and not self.unsettled:
                self.give_up(f"uses a tensor of shape {list(layout.shape)} that comes from where capture cannot see")
        if layout.dtype.to_real() is not self._blocks[storage].layout.dtype.to_real():
            self.give_up("reads the same memory as two dtypes")
        return Ref(self._blocks[storage], layout)

    def let_go(self) -> None:
        """Free the memory that only the steps hold, such as an optimizer's first state. They can no longer run."""
        for block in list(self._blocks.values()):
            block.held = block.held and Storage(block.backend, None)

    # What the layers below report.

    def give_up(self, reason: str) -> None:
        if not self.reason:
            self.reason = reason
            self.caller = next(iter(anomaly.callers(1)), None) if repeat.current.capture is self else None

    def each_time(self, work: repeat.Work, owner: object, first: repeat.Work) -> Sequence[Any]:
        if owner is not None and (problem := self._call.objection_to(owner)):
            self.unsettled = problem
        state = self._python_state() if isinstance(owner, LRScheduler) else None
        self._on_host = True
        try:
            numbers = self._unrecorded(first) or ()
        finally:
            self._on_host = False
        if state is not None and state != self._python_state():  # a replay would overwrite the new value
            self.unsettled = "uses a value that a scheduler changes"
        self.host_work.append(work)
        live = [LiveInt(each) if isinstance(each, int) else LiveFloat(each) for each in numbers]
        for each in live:
            each.index, self._numbers = self._numbers, self._numbers + 1
        return live

    def _python_state(self) -> list[Any]:
        changes = (change for each in self._call.snapshots for change in each.watches.changes())
        return [self._call.counts(), *(id(each.value) for each in changes if each.key is not CONTENTS)]

    def differentiates(self, node: Node) -> None:
        if node.sequence < self.first_node and node not in self._leaves:
            if not isinstance(node, Leaf):
                self.give_up("differentiates ops that ran before it was called")
            elif any(keeper() is not None for keeper in (node.keepers or {}).values()):
                self.give_up("computes the gradient of a tensor that comes from where capture cannot see")

    # The backends' methods.

    def _unrecorded(self, method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        repeat.current.capture = None
        try:
            return method(*args, **kwargs)
        finally:
            repeat.current.capture = self

    def _run(self, backend: Backend, name: str, method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if self._on_host and threading.get_ident() == self._thread:
            if name == "download" and args[0].storage in self._blocks:
                self._read_on_host.add(self._blocks[args[0].storage])
            elif name == "empty" and not self.unsettled:
                self.unsettled = "sets up an optimizer's state"
        if repeat.current.capture is not self:  # another thread, or one primitive that is calling another
            return method(*args, **kwargs)
        if name == "download":
            self.give_up("reads a tensor's value")
            self.has_read = True
            if self._strict:
                raise RuntimeError("A function compiled with fullgraph=True cannot read a tensor's value")
        try:
            result = self._unrecorded(method, *args, **kwargs)
        except Exception:
            self.give_up("goes on after an error that depends on a tensor's values")
            raise
        if not self.reason:
            self._record(backend, name, dict(zip(_parameters(type(backend), name), args), **kwargs), result)
        return result

    def _record(self, backend: Backend, name: str, args: dict[str, Any], result: Array | None) -> None:
        if result is not None:
            block = self._blocks[result.storage] = Block(backend, result.layout)
            args["out"] = result
            if name == "share":
                self._shared.add(block)
                name, args = "upload", {"values": result.storage.data, "out": result}
        args = {
            key: np.array(value) if isinstance(value, np.ndarray) else mapped(value, self._symbolic)
            for key, value in args.items()
        }
        if name == "pointwise_each":
            for outs, operands in zip(map(list, zip(*args["outs"])), map(list, zip(*args["args"]))):
                each = {"formula": args["formula"], "dtype": outs[0].layout.dtype, "outs": outs, "args": operands}
                self.steps.append(Step.of("pointwise", backend, each))
                self.steps[-1].batched = True
        elif name != "empty":
            self.steps.append(Step.of(name, backend, args))

    def _symbolic(self, value: Any) -> Any:
        return self.ref(value) if isinstance(value, Array) else value


@functools.cache
def _parameters(backend: type, primitive: str) -> list[str]:
    return list(inspect.signature(getattr(backend, primitive)).parameters)[1:]
