"""The tensors that a node keeps for its gradient."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import history, wrap
from gradpy.backends.array import Array, WriteCounter
from gradpy.engine.grad_mode import mode, no_grad
from gradpy.engine.graph import Edge, Node
from gradpy.engine.repeat import cannot_repeat
from gradpy.engine.transforms import current

_new = tuple.__new__  # a named tuple's own constructor is slow


class Saved(NamedTuple):
    """A tensor as it was when an op used it. For the op's own results, `edge` is just the result's number."""

    array: Array
    counter: WriteCounter
    version: int
    edge: Edge | int | None
    source: weakref.ref[Tensor] | None  # an input, whose `.data` may yet be replaced
    original: Array | None  # what that input held

    def restore(self, node: Node) -> Tensor:
        array, counter, version, edge, source, original = self
        if source and original and (tensor := source()) is not None and tensor._array is not original:
            array = _swapped(array, original, tensor._array)
        if counter.version != version:
            raise RuntimeError(
                f"one of the variables needed for gradient computation has been modified by an inplace "
                f"operation: {node.name()} saved a {array.layout.dtype.name} tensor of shape "
                f"{list(array.layout.shape)} at version {version}, and it is now at version {counter.version}"
            )
        return _linked(array, counter, edge, node)


def _swapped(saved: Array, old: Array, new: Array) -> Array:
    """The new values in the saved shape. An op such as `t_()` gives a tensor a new array too, but no new values."""
    moved = new.storage is not old.storage or new.layout.offset != old.layout.offset
    layout = new.layout.reshape(saved.layout.shape) if moved and new.layout.shape == old.layout.shape else None
    return saved if layout is None else Array(new.storage, layout)


class Packed(NamedTuple):
    """What a `saved_tensors_hooks` block has made of a tensor."""

    value: Any
    unpack: Callable[[Any], Tensor]
    edge: Edge | int | None

    def restore(self, node: Node) -> Tensor:
        tensor = self.unpack(self.value)
        if not isinstance(tensor, Tensor):
            raise TypeError(f"Output of saved tensor unpack_hook expected to be a Tensor, got {type(tensor).__name__}")
        return _linked(tensor._array, tensor._counter, self.edge, node)


def _linked(array: Array, counter: WriteCounter, edge: Edge | int | None, node: Node) -> Tensor:
    tensor = wrap(array)
    tensor._counter = counter
    tensor._edge = (node, edge) if isinstance(edge, int) else edge
    return tensor


def save(tensor: Tensor, result: int | None = None, hooked: bool = True) -> Saved | Packed:
    """`result` is the tensor's number among the results of the op that saves it, if it is one."""
    if mode.saving and hooked and not current.followers:  # what the hooks give back would have no tangent
        return _packed(tensor, history(tensor) if result is None else result)
    counter = tensor._counter
    if result is not None:
        return _new(Saved, (tensor._array, counter, counter.version, result, None, None))
    source = tensor if tensor._stands_for is None else tensor._stands_for
    return _new(Saved, (tensor._array, counter, counter.version, history(tensor), weakref.ref(source), source._array))


def unhooked(tensor: Tensor, result: int | None) -> Saved:
    return cast(Saved, save(tensor, result, hooked=False))


def pinned(tensor: Tensor) -> Tensor:
    """To be saved in place of `tensor`, for a gradient that must not follow a new `.data`."""
    result = tensor._detached()
    result._edge = history(tensor)
    return result


def _packed(tensor: Tensor, edge: Edge | int | None) -> Packed:
    cannot_repeat("saves tensors through saved_tensors_hooks")
    pack, unpack = mode.saving[-1]
    given, version = (
        tensor._detached() if isinstance(edge, int) else tensor,
        tensor._counter.version,
    )  # no cycle by a result
    with no_grad():
        value = pack(given)
    if tensor._counter.version != version:
        raise RuntimeError("A saved tensor pack hook is modifying its input in place")
    return Packed(value, unpack, edge)


def restored(values: Sequence[Any], node: Node) -> list[Any]:
    results = []
    for each in values:  # a comprehension would cost a call
        results.append(each.restore(node) if type(each) in KEPT else each)
    return results


KEPT = frozenset((Saved, Packed))


def already_freed(node: Node) -> RuntimeError:
    return RuntimeError(
        f"Trying to backward through the graph a second time: {node.name()} has freed its saved tensors. "
        "Pass retain_graph=True the first time, or detach() what is carried from one step to the next."
    )
