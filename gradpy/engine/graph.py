"""The nodes of the gradient graph. Edges point from results to inputs only, so there are no cycles."""

from __future__ import annotations

import itertools
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal

from gradpy.backends.array import Array
from gradpy.backends.base import Backend
from gradpy.core.layout import Layout
from gradpy.engine import anomaly

if TYPE_CHECKING:
    from gradpy._tensor import Tensor

Edge = tuple["Node", int]  # one result of a node
Spec = tuple[Layout, Backend]  # the shape, dtype and device that a gradient must have
Moment = Literal["before", "after", "accumulated"]  # when a hook of the node itself runs

_counter = itertools.count()
_LOCKS = [threading.RLock() for _ in range(16)]


class _Recording(threading.local):
    observer: Callable[[Node], None] | None = None  # is shown each op's node, once that is complete


recording = _Recording()


class RemovableHandle:
    """Stands for the hook that is under its `id` in a dictionary. `remove()`, or the end of a `with` block, takes that
    out, and out of any `extra_dict`."""

    _extras: Sequence[dict[int, Any]] = ()

    def __init__(self, hooks_dict: dict[int, Any], hook: Any = None, *, extra_dict: Any = None) -> None:
        self._hooks, self._extras = hooks_dict, [extra_dict] if isinstance(extra_dict, dict) else extra_dict or ()
        # An unpickled table has the ids of another process.
        self.id = next(each for each in _counter if each not in hooks_dict)
        if hook is not None:
            hooks_dict[self.id] = hook

    def remove(self) -> None:
        for each in self._hooks, *self._extras:
            each.pop(self.id, None)

    def __enter__(self) -> RemovableHandle:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


class Node:
    """One recorded op: a tensor's `grad_fn`."""

    # Few nodes have either. A tensor's hooks are under its number among the results.
    hooks: dict[int | Moment, dict[int, Callable[..., Any]]] | None = None
    keepers: dict[int, weakref.ref[Tensor]] | None = None  # by result, the tensor whose `.grad` gets the gradient

    folded = False  # whether it stands for a part of the graph, which `unfold` brings back

    # Only under anomaly detection.
    site: anomaly.Site | None = None
    origins: dict[int, anomaly.Origin] | None = None  # by result, for those that hold a NaN; None if unchecked

    def __init__(self, op: str, edges: Sequence[Edge | None], specs: Sequence[Spec | None]) -> None:
        self.op = op
        self.edges = edges
        self.specs = specs
        self.sequence: float = next(_counter)  # a node is always newer than its inputs
        if anomaly.mode.enabled and edges:
            self.site = anomaly.site_of(op)

    def backward(self, grads: list[Tensor | None], wanted: Sequence[bool]) -> Sequence[Tensor | None]:
        """Turn the gradients of the results into one for each edge that is wanted."""
        raise NotImplementedError

    def unfold(self) -> None:
        """Become the last node of the part that it stands for."""

    def saved_arrays(self) -> list[Array]:
        """The values of the saved tensors."""
        return []

    def release(self) -> None:
        """Let go of the saved tensors."""

    @property
    def spent(self) -> bool:
        """Whether it has let go of a tensor that `backward` would need."""
        return False

    def name(self) -> str:
        return self.op.title().replace("_", "") + "Backward"

    @property
    def next_functions(self) -> tuple[tuple[Node | None, int], ...]:
        self.unfold()
        return tuple(edge or (None, 0) for edge in self.edges)

    def register_prehook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Call `hook(grad_outputs)` before this node runs. A tuple that it returns replaces them."""
        return self.add_hook("before", hook)

    def register_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Call `hook(grad_inputs, grad_outputs)` after this node has run. A returned tuple replaces the former."""
        return self.add_hook("after", hook)

    def add_hook(self, key: int | Moment, hook: Callable[..., Any]) -> RemovableHandle:
        if not isinstance(key, int):
            self.unfold()
        self.hooks = self.hooks or {}
        return RemovableHandle(self.hooks.setdefault(key, {}), hook)

    def keep_in(self, index: int, tensor: Tensor) -> None:
        self.keepers = (self.keepers or {}) | {index: weakref.ref(tensor)}

    def __repr__(self) -> str:
        return f"<{self.name()}>"


class Leaf(Node):
    """Where the graph ends: a tensor that asked for its gradient."""

    def __init__(self, tensor: Tensor) -> None:
        super().__init__("leaf", (), [tensor._spec()])
        self.keep_in(0, tensor)

    @property
    def variable(self) -> Tensor | None:
        """The tensor, unless nothing else holds it any more."""
        return self.keepers[0]() if self.keepers else None

    @property
    def lock(self) -> threading.RLock:
        """Held while a gradient is added to `.grad`. Leaves share a few, so that a graph stays plain data."""
        return _LOCKS[int(self.sequence) % len(_LOCKS)]

    def name(self) -> str:
        return "AccumulateGrad"
