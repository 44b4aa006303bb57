"""Turns the objects that a captured call made into recipes, which make their likes from a replay's memory.

A result that still has a gradient graph gets a copy of that graph, so `backward` works on it as usual.
"""

from __future__ import annotations

import functools
import gc
import operator
import weakref
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from types import FunctionType, MethodType, ModuleType
from typing import Any, NoReturn, cast

import numpy as np

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import FIELDS, history, root, wrap
from gradpy.autograd.function import FunctionCtx
from gradpy.backends.array import Array, SharedCounter, Storage, WriteCounter
from gradpy.backends.batched import Batched, Samples
from gradpy.compiler.capture import sections
from gradpy.compiler.capture.recorder import Recorder
from gradpy.compiler.guards.call import Call
from gradpy.compiler.guards.kinds import INTERNAL, PLAIN
from gradpy.compiler.guards.watches import ABSENT, CONTENTS, slots
from gradpy.compiler.steps import Block, Ref
from gradpy.engine.graph import Leaf, Node
from gradpy.primitives.saved import Saved, already_freed


class UnrepeatableError(Exception):
    """A replay cannot make this object. The message completes a sentence that starts "it"."""


class Replay:
    """What recipes read: the call, its memory, and the objects made so far."""

    def __init__(self, call: Call, memory: list[Any], shifts: dict[Block, int]) -> None:
        self.call, self.memory, self.shifts = call, memory, shifts
        self.made: dict[int, Any] = {}


Recipe = Callable[[Replay], Any]


class Constant:
    def __init__(self, value: object) -> None:
        self.value = value

    def __call__(self, replay: Replay) -> Any:
        return self.value


class Spent(Node):
    """Stands for a node that has been differentiated, and for the graph behind it."""

    def backward(self, grads: list[Tensor | None], wanted: Sequence[bool]) -> NoReturn:
        raise already_freed(self)

    @property
    def spent(self) -> bool:
        return True


_ONWARD = [(Node("differentiated", (), ()), 0)]  # the walk only runs a node that has somewhere to go


class Objects:
    """The mutable objects that a replay makes. All are first made empty and then filled, since graphs are too deep
    for recursion."""

    def __init__(self) -> None:
        self.empties: list[tuple[int, Callable[[], Any]]] = []
        self.fields: list[tuple[int, Callable[[Any, Any, Any], None], Recipe, Recipe]] = []
        self.views: list[int] = []
        self.plain: dict[int, Ref] = {}  # tensors with nothing but new memory, as most gradients are

    def make(self, replay: Replay) -> None:
        made, memory = replay.made, replay.memory
        for number in self.plain:
            if number not in made:
                block, layout = self.plain[number]
                made[number] = wrap(Array(memory[block.place], layout))
        for number, empty in self.empties:
            made[number] = empty()
        for number, put, key, value in self.fields:
            put(made[number], key(replay), value(replay))
        for number in self.views:
            made[number]._base_edge = made[number]._base._edge


class Writer:
    """Writes the recipes of one capture. `blocks` and `inputs` collect the memory and the tensors that they need."""

    def __init__(self, call: Call, recorder: Recorder, stand_ins: Mapping[Node, Node] | None = None) -> None:
        self.blocks: dict[Block, Storage] = {}
        self.inputs: set[int] = set()
        self.plain: dict[int, tuple[int, Ref]] = {}  # by identity, the entries of `Objects.plain`
        self._objects, self._recorder = Objects(), recorder
        self._known: dict[Any, Recipe] = {}  # by identity, and for edges by value
        self._unfilled: deque[tuple[int, Any]] = deque()
        self._order: dict[int, float] = {}
        self._alive: list[object] = []  # so that no id is used twice
        self._stand_ins = stand_ins or {}
        self._plain: set[Node] = set()  # the nodes that a section can hold
        self._pinned: set[Node] = set()  # those that something else refers to
        self._pins, self._in_node = True, False
        for view, snapshot in enumerate(call.snapshots):
            for place, each in enumerate(snapshot.objects):
                self._known.setdefault(id(each), functools.partial(_reached, view, place))
        for number, tensor in reversed(list(enumerate(call.tensors))):
            if tensor is None:
                continue
            self._known.setdefault(id(root(tensor)), functools.partial(_input, root, number))
            self._known[id(tensor)] = functools.partial(_input, _itself, number)
            if tensor._counter is not tensor._array.storage.counter:
                self._known[id(tensor._counter)] = functools.partial(_input, _counter, number)
            if tensor._leaf:
                self._known[id(tensor._leaf)] = functools.partial(_input, _leaf, number)
            for find in (root, _itself):
                if (edge := history(find(tensor))) and not isinstance(edge[0], Leaf):
                    self._known[id(edge[0]), edge[1]] = functools.partial(_input, _edge_of(find), number)
            if root(tensor)._leaf:
                self._known.setdefault(id(root(tensor)._leaf), functools.partial(_input, _root_leaf, number))

    def finish(self) -> Objects:
        while self._unfilled:
            number, value = self._unfilled.popleft()
            plain = isinstance(value, Node) and sections.is_plain(value) and not _hides_tensor(_unsaved(value))
            if plain:
                self._plain.add(value)
            self._pins, self._in_node = not plain, plain or (isinstance(value, Node) and value.folded)
            self._fill(number, value)
        self._objects.empties.sort(key=lambda empty: self._order.get(empty[0], 0))  # nodes are made oldest first
        return self._objects

    def stand_ins(self, kind: type[Any]) -> dict[Node, Node]:
        """For the last node of each section of the finished graph, a node that stands for the section."""
        nodes, found = [each for each in self._alive if isinstance(each, Node) and each.edges], {}
        lasting = {storage for block, storage in self.blocks.items() if not block.temporary}
        for part in sections.cut(nodes, self._plain, self._pinned, lasting):
            section, edges, saved = sections.outlined(part)
            node = found[part[0]] = kind(part[0].op, edges, part[0].specs)
            node.section, node.saved, node.sequence = section, saved, part[0].sequence
        return found

    def recipe(self, value: Any) -> Recipe:
        if isinstance(value, Node):
            value = self._stand_ins.get(value, value)
            if self._pins:
                self._pinned.add(value)
        if isinstance(value, (*PLAIN, type, ModuleType, sections.Section)) or value is ABSENT or value is CONTENTS:
            return Constant(value)
        if id(value) in self._known:
            return self._use(id(value))
        if isinstance(value, Array):
            return self._array(value)
        if isinstance(value, SharedCounter):  # the tangents that it kept apart are gone
            return self.recipe(value.other)
        if isinstance(value, Node) and value.spent and value.sequence > self._recorder.first_node:
            return Constant(Spent(value.op, _ONWARD, value.specs))  # it can only raise, so all replays share it
        if isinstance(value, Saved):
            return self._saved(value)
        if isinstance(value, tuple):
            return self._tuple(value)
        if type(value) is list and self._in_node:
            return self._list(value)
        if isinstance(value, weakref.ref):
            target = self.recipe(value())
            return Constant(value) if value() is None else lambda replay: weakref.ref(target(replay))
        if isinstance(value, (np.ndarray, set, bytearray)) and not _hides_tensor(value):
            kept = value.copy()
            return lambda replay: kept.copy()
        if make := self._empty(value):
            number = len(self._alive)
            self._alive.append(value)
            if _is_plain_tensor(value) and (ref := self._recorder.ref(value._array)).block.temporary:
                self._array(value._array)
                self._objects.plain[number] = ref
                self.plain[id(value)] = number, ref
            else:
                self._objects.empties.append((number, make))
                self._unfilled.append((number, value))
            self._order[number] = value.sequence if isinstance(value, Node) else 0
            recipe = self._known[id(value)] = lambda replay: replay.made[number]
            return recipe
        if type(value).__module__.startswith(INTERNAL) or not _hides_tensor(value):
            return Constant(value)
        raise UnrepeatableError(f"leaves behind a {type(value).__name__} that holds tensors")

    def _use(self, key: Any) -> Recipe:
        recipe = self._known[key]
        if isinstance(recipe, functools.partial) and recipe.func is _input:
            self.inputs.add(recipe.args[1])
        return recipe

    def _array(self, array: Array) -> Recipe:
        if isinstance(array.storage.backend, Batched):
            return self._batched(array)
        ref = self._recorder.ref(array)
        block = ref.block
        self.blocks[block] = array.storage
        self._known.setdefault(id(array.storage.counter), lambda replay: replay.memory[block.place].counter)
        return lambda replay: ref.array(replay.memory, replay.shifts)

    def _batched(self, array: Array) -> Recipe:
        """All replays share the levels of `vmap` that the capture made. Those have ended, and so no longer change."""
        backend, nbytes, (memory, steps) = array.storage.backend, array.storage.nbytes, array.storage.data
        first_sample = self._array(Array(memory, array.layout))

        def make(replay: Replay) -> Array:
            first = first_sample(replay)
            storage = Storage(backend, Samples(first.storage, steps), nbytes)
            storage.exposed = True
            return Array(storage, first.layout)

        return make

    def _saved(self, saved: Saved) -> Recipe:
        array, counter, edge = self._array(saved.array), self.recipe(saved.counter), self.recipe(saved.edge)
        lag = saved.version - saved.counter.version
        tensor = None if saved.source is None else saved.source()
        followed = tensor is not None and id(tensor) in self._known and tensor._array is saved.original
        source = self.recipe(tensor if followed else None)

        def make(replay: Replay) -> Saved:
            own, given = counter(replay), source(replay)
            origin = (None, None) if getattr(given, "_array", None) is None else (weakref.ref(given), given._array)
            return Saved(array(replay), own, own.version + lag, edge(replay), *origin)

        return make

    def _tuple(self, value: tuple[Any, ...]) -> Recipe:
        if len(value) == 2 and isinstance(value[0], Node) and (id(value[0]), value[1]) in self._known:
            return self._use((id(value[0]), value[1]))
        parts, kind = [self.recipe(each) for each in value], type(value)
        if all(type(each) is Constant for each in parts):
            same = [cast(Constant, each).value for each in parts]
            return Constant(value if all(map(operator.is_, same, value)) else tuple.__new__(kind, same))
        return lambda replay: tuple.__new__(kind, [each(replay) for each in parts])

    def _empty(self, value: Any) -> Callable[[], Any] | None:
        """What makes an empty one of its kind, unless it is to be shared."""
        kind: Any = type(value)
        if isinstance(value, Node):
            if value.sequence < self._recorder.first_node or "backward" in vars(value):
                raise UnrepeatableError(
                    "returns a gradient graph with a checkpoint, or with parts that it did not make"
                )
            return functools.partial(_node, kind, value.op, (), value.specs)
        if isinstance(value, Tensor):
            return functools.partial(_blank_tensor, kind)
        if isinstance(value, WriteCounter):  # a saved tensor reads it while objects are still being filled
            return functools.partial(WriteCounter, value.version)
        if isinstance(value, defaultdict):
            return functools.partial(kind, value.default_factory)
        if isinstance(value, deque):
            return functools.partial(kind, maxlen=value.maxlen)
        if kind.__module__.startswith(INTERNAL) and not isinstance(value, FunctionCtx):
            return None
        plain = kind.__new__ is object.__new__ and (hasattr(value, "__dict__") or hasattr(kind, "__slots__"))
        if isinstance(value, (list, dict)) or (plain and kind.__module__ != "builtins"):
            return functools.partial(kind.__new__, kind)
        return functools.partial(kind.__new__, kind) if kind.__name__ == "SimpleNamespace" else None

    def _fill(self, number: int, value: Any) -> None:
        if isinstance(value, Tensor):
            history(value)  # a view catches up with its base
        fields = dict(getattr(value, "__dict__", {}))
        fields |= {name: getattr(value, name) for name in slots(type(value)) if hasattr(value, name)}
        if isinstance(value, Node):
            del fields["sequence"], fields["op"]
        elif isinstance(value, Tensor):
            fields = {
                name: each
                for name, each in fields.items()
                if name not in Tensor.__slots__ or getattr(_BLANK, name, ABSENT) is not each
            }
        entries: list[tuple[Any, Any, Any]] = [(object.__setattr__, *each) for each in fields.items()]
        if isinstance(value, Tensor) and value._base is not None:  # `history` compares this with `is`
            entries = [each for each in entries if each[1] != "_base_edge"]
            self._objects.views.append(number)
        if isinstance(value, dict):
            entries += [(type(value).__setitem__, *each) for each in value.items()]
        elif isinstance(value, (list, deque)):
            entries += [(_append, None, each) for each in value]
        self._objects.fields += [(number, put, self.recipe(key), self.recipe(each)) for put, key, each in entries]

    def _list(self, value: list[Any]) -> Recipe:
        """One of a node's own lists, which nothing else knows of."""
        parts = [self.recipe(each) for each in value]
        return lambda replay: [each(replay) for each in parts]


def _node(kind: type[Node], op: str, edges: Any, specs: Any) -> Node:
    node = object.__new__(kind)
    Node.__init__(node, op, edges, specs)
    return node


def _blank_tensor(kind: type[Tensor]) -> Tensor:
    """With the fields that most tensors have, which saves a replay from setting them one by one."""
    tensor = object.__new__(kind)
    tensor._edge = tensor._leaf = tensor._grad = tensor._base = tensor._base_edge = tensor._stands_for = None
    tensor._unlinked = tensor._hides_history = False
    return tensor


_BLANK = _blank_tensor(Tensor)


def _is_plain_tensor(value: object) -> bool:
    if type(value) is not Tensor or vars(value) or value._counter is not value._array.storage.counter:
        return False
    if isinstance(value._array.storage.backend, Batched):
        return False
    return all(getattr(value, name) is getattr(_BLANK, name) for name in FIELDS if hasattr(_BLANK, name))


def _unsaved(node: Node) -> list[Any]:
    return [each for each in sections.values_in(node) if type(each) is not Saved]


def _append(sequence: Any, key: None, value: object) -> None:
    sequence.append(value)


def _reached(view: int, place: int, replay: Replay) -> Any:
    return replay.call.snapshots[view].objects[place]


def _input(find: Callable[[Tensor], Any], number: int, replay: Replay) -> Any:
    return find(replay.call.tensors[number])


def _itself(tensor: Tensor) -> Tensor:
    return tensor


def _counter(tensor: Tensor) -> WriteCounter:
    return tensor._counter


def _leaf(tensor: Tensor) -> Leaf:
    tensor._leaf = tensor._leaf or Leaf(tensor)
    return tensor._leaf


def _root_leaf(tensor: Tensor) -> Leaf:
    return _leaf(root(tensor))


def _edge_of(find: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Any]:
    return lambda tensor: history(find(tensor))


def _hides_tensor(value: object) -> bool:
    """Whether a tensor can be reached from an object that has no recipe, such as a closure."""
    waiting, seen = [value], set()
    while waiting:
        each = waiting.pop()
        if isinstance(each, (Tensor, Array, Node)):
            return True
        if id(each) in seen or isinstance(each, (type, ModuleType)):
            continue
        seen.add(id(each))
        if isinstance(each, FunctionType):
            waiting += [each.__closure__, each.__defaults__]
        elif isinstance(each, (tuple, MethodType)) or not type(each).__module__.startswith(INTERNAL):
            waiting += gc.get_referents(each)
    return False
