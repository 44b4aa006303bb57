"""What a call leaves behind, apart from the values in memory: its result, gradients, and changed Python state."""

from __future__ import annotations

import random
from typing import Any, NamedTuple

import numpy as np

from gradpy._tensor import Tensor
from gradpy.backends.array import Array, Storage
from gradpy.compiler.call import Call
from gradpy.compiler.recipes import Recipe, Replay, UnrepeatableError, Writer
from gradpy.compiler.recorder import Recorder
from gradpy.compiler.snapshot import PLAIN
from gradpy.compiler.steps import Block
from gradpy.compiler.watches import Change
from gradpy.engine.grad_mode import mode
from gradpy.engine.graph import Edge, Leaf
from gradpy.ops.aliasing import root
from gradpy.ops.base import wrap


class _TensorState(NamedTuple):
    array: Array
    version: int
    edge: Edge | None
    base_edge: Edge | None
    hooks: Any
    grad: Tensor | None

    @classmethod
    def of(cls, tensor: Tensor) -> _TensorState:
        node = tensor._edge[0] if tensor._edge else None
        hooks = node and ([list(each) for each in (node.hooks or {}).values() if each], node.keepers)
        return cls(tensor._array, tensor._array.storage.version, tensor._edge, root(tensor)._edge, hooks, tensor._grad)


class Before:
    """The state that a capture starts from."""

    def __init__(self, call: Call) -> None:
        self.tensors = [_TensorState.of(each) for each in call.tensors]
        self.logs = [(log, len(log)) for snapshot in call.snapshots for log in snapshot.logs]
        self.host_random = _host_random()
        self.grad_mode = mode.enabled


def _host_random() -> tuple[Any, ...]:
    _, words, *rest = np.random.get_state()
    return random.getstate(), np.asarray(words).tobytes(), rest


class Effects:
    """Raises `UnrepeatableError` for an effect that a replay could not have."""

    def __init__(self, before: Before, call: Call, recorder: Recorder, result: Any) -> None:
        _check(before, call)
        writer = Writer(call, recorder)
        self._result = writer.recipe(result)
        self._changes = [
            (view, container, writer.recipe(key), writer.recipe(value))
            for view, snapshot in enumerate(call.snapshots)
            for container, key, value in snapshot.watches.changes()
        ]
        self.replaced_grads: list[int] = []
        self._grads: list[tuple[int, Recipe]] = []
        self._arrays: list[tuple[int, Recipe]] = []
        self._requires_grad: list[tuple[int, bool]] = []
        self._writes: list[tuple[Block, int]] = []
        for number, (tensor, old) in enumerate(zip(call.tensors, before.tensors)):
            if not isinstance(call.key[1][number], int):  # which would be the same tensor again
                self._compare(number, tensor, old, writer, recorder)
        self._book = writer.finish()
        self._marks = [
            (block, x.exposed, x.meant_for) for block, x in writer.blocks.items() if x.exposed or x.meant_for
        ]
        self._writes += [(block, x.version) for block, x in writer.blocks.items() if block.temporary and x.version]
        self.blocks = {*writer.blocks, *(block for block, _ in self._writes)}
        self.inputs = writer.inputs  # the tensors that the recipes name

    def _compare(self, number: int, tensor: Tensor, old: _TensorState, writer: Writer, recorder: Recorder) -> None:
        new = _TensorState.of(tensor)
        block = recorder.ref(old.array).block
        if block.input == number and old.array.storage.version != old.version:
            self._writes.append((block, old.array.storage.version - old.version))
        if new.edge != old.edge or new.base_edge != old.base_edge:
            if not all(edge is None or isinstance(edge[0], Leaf) for edge in (old.edge, new.edge, new.base_edge)):
                raise UnrepeatableError("records an in-place op on a tensor from outside. Use no_grad() or detach()")
            self._requires_grad.append((number, new.edge is not None))
        elif new.hooks != old.hooks:
            raise UnrepeatableError("registers a hook on a tensor from outside")
        if new.array is not old.array:
            self._arrays.append((number, writer.recipe(new.array)))
        if new.grad is not old.grad:
            self._grads.append((number, writer.recipe(new.grad)))
            self.replaced_grads.append(number)

    def apply(self, call: Call, storages: dict[Block, Storage], shifts: dict[Block, int]) -> Any:
        """Have the effects again, once a replay has filled `storages`, and return the result."""
        replay, tensors = Replay(call, storages, shifts), call.tensors
        for block, count in self._writes:
            storages[block].version += count
        for block, exposed, meant_for in self._marks:
            storages[block].exposed |= exposed
            storages[block].meant_for = meant_for
        for number, value in self._requires_grad:
            tensors[number].requires_grad = value
        self._book.prepare(replay)
        for number, array in self._arrays:
            tensors[number].data = wrap(array(replay))
        for number, grad in self._grads:
            tensors[number]._grad = grad(replay)
        for view, container, key, contents in self._changes:
            call.snapshots[view].watches.apply(Change(container, key(replay), contents(replay)))
        return self._result(replay)


def _check(before: Before, call: Call) -> None:
    if _host_random() != before.host_random:
        raise UnrepeatableError("draws random numbers from Python or NumPy. Use gradpy's")
    if mode.enabled != before.grad_mode:
        raise UnrepeatableError("leaves grad mode changed")
    if not all(each.watches.probes_unchanged() for each in call.snapshots):
        raise UnrepeatableError("changes a NumPy array, or draws from a Python or NumPy generator")
    if not all(_is_plain(each) for log, length in before.logs for each in log[length:]):
        raise UnrepeatableError("appends tensors or other objects to a list. Return them instead")


def _is_plain(value: object) -> bool:
    return all(map(_is_plain, value)) if isinstance(value, tuple) else isinstance(value, PLAIN)
