"""What a call leaves behind, apart from the values in memory: its result, gradients, and changed Python state."""

from __future__ import annotations

import pickle
import random
import weakref
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import root, wrap
from gradpy.backends.array import Array, Storage, WriteCounter
from gradpy.compiler.capture.recipes import Recipe, Replay, UnrepeatableError, Writer
from gradpy.compiler.capture.recorder import Recorder
from gradpy.compiler.guards.call import Call, settings
from gradpy.compiler.guards.kinds import PLAIN
from gradpy.compiler.guards.watches import Change
from gradpy.compiler.steps import Block, Ref
from gradpy.core.layout import Layout
from gradpy.engine.graph import Edge, Leaf, Node


class _TensorState(NamedTuple):
    """Memory is held weakly, so that a captured call frees it as early as an eager one."""

    storage: weakref.ref[Storage]
    layout: Layout
    version: int
    counter: WriteCounter
    writes: int
    edge: Edge | None
    base_edge: Edge | None
    hooks: Any
    grad: weakref.ref[Tensor] | None

    @classmethod
    def of(cls, tensor: Tensor) -> _TensorState:
        storage, node, grad = tensor._array.storage, tensor._edge and tensor._edge[0], tensor._grad
        hooks = node and ([list(each) for each in (node.hooks or {}).values() if each], list(node.keepers or ()))
        memory = (
            weakref.ref(storage),
            tensor._array.layout,
            storage.counter.version,
            tensor._counter,
            tensor._counter.version,
        )
        return cls(*memory, tensor._edge, root(tensor)._edge, hooks, None if grad is None else weakref.ref(grad))


class Before:
    """The state that a capture starts from."""

    def __init__(self, call: Call) -> None:
        self.tensors = [_TensorState.of(each) for each in call.tensors]
        self.logs = [(log, len(log)) for snapshot in call.snapshots for log in snapshot.logs]
        self.counts = call.counts()
        self.host_random = _host_random(call)
        self.settings = settings()


def _host_random(call: Call) -> bytes:
    """With the global generators, from which gradpy's own code may draw."""
    return pickle.dumps((random.getstate(), np.random.get_state(), [each.generators for each in call.snapshots]))


class Effects:
    """Raises `UnrepeatableError` for an effect that a replay could not have."""

    def __init__(self, before: Before, call: Call, recorder: Recorder, result: Any, folded: type[Node] | None) -> None:
        _check(before, call)
        self._write(before, call, recorder, result, writer := Writer(call, recorder))
        if folded and (stand_ins := writer.stand_ins(folded)):  # only now is it known who refers to each node
            self._write(before, call, recorder, result, Writer(call, recorder, stand_ins))

    def _write(self, before: Before, call: Call, recorder: Recorder, result: Any, writer: Writer) -> None:
        self._result = writer.recipe(result)
        self._changes = [
            (view, container, writer.recipe(key), writer.recipe(value))
            for view, snapshot in enumerate(call.snapshots)
            for container, key, value in snapshot.watches.changes()
        ]
        self._increments = [new - old for new, old in zip(call.counts(), before.counts)]
        self.new_grads: dict[int, tuple[int, Ref] | None] = {}  # by the tensor's number; see `Objects.plain`
        self._grads: list[tuple[int, Recipe]] = []
        self._plain_grads: dict[int, int] = {}
        self._arrays: list[tuple[int, Recipe]] = []
        self._requires_grad: list[tuple[int, bool]] = []
        self._writes: list[tuple[Block, int]] = []
        self._own_writes: list[tuple[int, int]] = []  # to the tensors that keep their own count
        for number, (tensor, old) in enumerate(zip(call.tensors, before.tensors)):
            if tensor is not None and call.inputs.first(number) == number:  # neither freed nor seen before
                self._compare(number, tensor, old, writer, recorder)
        self._objects = writer.finish()
        self._exposed = [block for block, x in writer.blocks.items() if x.exposed]
        self._meant_for = [(block, x.meant_for) for block, x in writer.blocks.items() if x.meant_for]
        self._writes += [
            (block, n) for block, x in writer.blocks.items() if block.temporary and (n := x.counter.version)
        ]
        self.blocks = {*writer.blocks, *(block for block, _ in self._writes)}
        self.inputs = writer.inputs | {
            number for number, _ in (*self._arrays, *self.new_grads.items(), *self._requires_grad, *self._own_writes)
        }

    def _compare(self, number: int, tensor: Tensor, old: _TensorState, writer: Writer, recorder: Recorder) -> None:
        new = _TensorState.of(tensor)
        if (storage := old.storage()) and storage.counter.version != old.version:
            block = recorder.ref(Array(storage, old.layout)).block
            self._writes += [(block, storage.counter.version - old.version)] * (block.input == number)
        if old.counter.version != old.writes and not (storage and storage.counter is old.counter):
            self._own_writes.append((number, old.counter.version - old.writes))
        if new.edge != old.edge or new.base_edge != old.base_edge:
            if not all(edge is None or isinstance(edge[0], Leaf) for edge in (old.edge, new.edge, new.base_edge)):
                raise UnrepeatableError("records an in-place op on a tensor from outside. Use no_grad() or detach()")
            self._requires_grad.append((number, new.edge is not None))
        elif new.hooks != old.hooks:
            raise UnrepeatableError("registers a hook on a tensor from outside")
        if new.storage is not old.storage or new.layout != old.layout:  # an object has one weak reference
            self._arrays.append((number, writer.recipe(tensor._array)))
        if new.grad is not old.grad:
            recipe = writer.recipe(tensor._grad)
            self.new_grads[number] = plain = writer.plain.get(id(tensor._grad))
            if plain:
                self._plain_grads[number] = plain[0]
            else:
                self._grads.append((number, recipe))

    @cached_property
    def _by_place(self) -> tuple[dict[int, int], list[int]]:
        """The counts of writes and the exposed memory, once a program has given the blocks their places."""
        return {block.place: count for block, count in self._writes}, [block.place for block in self._exposed]

    def apply(self, replay: Replay) -> Any:
        """Have the effects again, once a replay has filled its memory, and return the result."""
        call, memory, tensors = replay.call, replay.memory, replay.call.tensors
        writes, exposed = self._by_place
        for place, count in writes.items():
            memory[place].counter.version += count
        for number, count in self._own_writes:
            tensors[number]._counter.version += count
        for place in exposed:
            memory[place].exposed = True
        for block, backend in self._meant_for:
            memory[block.place].meant_for = backend
        for number, value in self._requires_grad:
            tensors[number].requires_grad = value
        self._objects.make(replay)
        for number, array in self._arrays:
            tensors[number].data = wrap(array(replay))
        for number, grad in self._grads:
            tensors[number]._grad = grad(replay)
        for number, made in self._plain_grads.items():
            tensors[number]._grad = replay.made[made]
        if any(self._increments):
            call.set_counts([count + more for count, more in zip(call.counts(), self._increments)])
        for view, container, key, contents in self._changes:
            call.snapshots[view].watches.apply(Change(container, key(replay), contents(replay)))
        return self._result(replay)


def _check(before: Before, call: Call) -> None:
    if _host_random(call) != before.host_random:
        raise UnrepeatableError("draws random numbers from Python or NumPy. Use gradpy's")
    if not all(type(each) is int for each in call.counts()):
        raise UnrepeatableError("turns a counter into something other than an integer")
    if settings() != before.settings:
        raise UnrepeatableError("leaves grad mode, autocast or the default dtype changed")
    if not all(each.watches.repeatable() for each in call.snapshots):
        raise UnrepeatableError("changes a NumPy array")
    if any(map(vars, call.given)):
        raise UnrepeatableError("sets an attribute on an argument")
    if not all(_is_plain(each) for log, length in before.logs for each in log[length:]):
        raise UnrepeatableError("appends tensors or other objects to a list. Return them instead")


def _is_plain(value: object) -> bool:
    return all(map(_is_plain, value)) if isinstance(value, tuple) else isinstance(value, PLAIN)
