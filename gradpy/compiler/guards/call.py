"""One call of a compiled function: the tensors that it may use, and the key under which its plan is kept."""

from __future__ import annotations

from collections.abc import Iterable
from types import CodeType
from typing import Any

from gradpy._tensor import Tensor, dispatch
from gradpy.backends.registry import get_default_device
from gradpy.compiler.guards.inputs import Inputs, Memo, descriptions
from gradpy.compiler.guards.names import Names
from gradpy.compiler.guards.snapshot import Path, Snapshot, is_bare, spelled, token
from gradpy.core import dtypes
from gradpy.engine.grad_mode import mode
from gradpy.nn.modules import global_hooks as module_hooks
from gradpy.optim import Optimizer
from gradpy.optim import hooks as optimizer_hooks
from gradpy.optim.fused import FusedOptimizer
from gradpy.optim.lr_scheduler import LRScheduler

Key = tuple[list[Any], tuple[Any, ...]]  # describes the Python values, and the tensors

# Any function can reach these, without naming them.
_GLOBAL_HOOKS = [("global module hooks", module_hooks.everywhere), ("global step hooks", optimizer_hooks.everywhere)]


def settings() -> tuple[Any, ...]:
    """What decides how ops behave, apart from their arguments."""
    seam = dispatch.mode_is_open(), dispatch.thread.by_type, dispatch.thread.autocast
    return mode.enabled, bool(mode.saving), dtypes.default(), *seam


class Scope:
    """What is kept from one call to the next, so that state that has not changed is not described again."""

    def __init__(self, narrow: bool = False) -> None:
        self.names = Names(narrow)
        self.memos = Memo(), Memo()
        self._snapshots: dict[str | int | None, Snapshot] = {}

    def snapshot(self, name: str | int | None, value: object, version: int) -> Snapshot:
        old = self._snapshots.pop(name, None)
        valid = old and old.root is value and old.version == version and old.watches.unchanged()
        snapshot = old if old and valid else Snapshot(value, _label(name), self.names)
        if not isinstance(value, (tuple, list, dict, Tensor)):  # a batch must not be kept alive
            self._snapshots[name] = snapshot
        return snapshot


class Call:
    def __init__(self, scope: Scope, function: object, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._roots: dict[Any, Any] = {None: function}
        self._roots.update(enumerate(args), **kwargs)
        for name, hooks in _GLOBAL_HOOKS:
            if hooks:
                self._roots[name] = hooks
        version = None
        while version != (version := scope.names.version):  # code that was just reached may name more attributes
            values, given, reached = self._describe(scope, version)
        if len(self.snapshots) > 1:
            values.append(self._shared_objects())
        self.inputs = Inputs(given, reached, scope.memos)
        self.tensors, self.given = self.inputs.tensors, given
        self.key: Key = values, self.inputs.key

    @property
    def problem(self) -> str:
        return next((each.problem for each in self.snapshots if each.problem), "")

    @property
    def unread(self) -> set[CodeType]:
        return set().union(*(each.unread for each in self.snapshots))

    @property
    def read(self) -> set[CodeType]:
        return set().union(*(each.read for each in self.snapshots))

    def _describe(self, scope: Scope, version: int) -> tuple[list[Any], list[Tensor], list[Tensor]]:
        """The key's values, the arguments that are bare tensors, and the other tensors."""
        self.snapshots: list[Snapshot] = []
        values: list[Any] = [(settings(), get_default_device(), *self._roots)]
        given, reached = [], []
        for name, value in self._roots.items():
            if type(value) is Tensor and not (value._leaf and value._leaf.hooks) and not vars(value):
                values.append(Tensor)
                given.append(value)
            elif not callable(value) and is_bare(value):  # the first test is only quicker
                values.append(token(value))
            else:
                self.snapshots.append(snapshot := scope.snapshot(name, value, version))
                values.append(snapshot.key)
                reached += snapshot.tensors
        return values, given, reached

    def _shared_objects(self) -> list[tuple[int, int]]:
        """Which arguments are also within reach of the function or of another argument, and where."""
        return [
            (view, each.places.get(id(other.root), -1))
            for view, each in enumerate(self.snapshots)
            for other in self.snapshots[1:]
        ]

    def counts(self) -> list[Any]:
        """The value of each counter."""
        return [mapping.get(name, 0) for each in self.snapshots for mapping, name in each.counters]

    def set_counts(self, values: list[Any]) -> None:
        for (mapping, name), value in zip((x for each in self.snapshots for x in each.counters), values):
            mapping[name] = value

    def objection_to(self, owner: object) -> str:
        """Why a replay cannot step this optimizer or scheduler, if it cannot. None asks about the end of a call."""
        if owner is not None and not any(id(owner) in each.places for each in self.snapshots):
            return f"makes a {type(owner).__name__}, or gets one from where capture cannot see"
        if isinstance(owner, LRScheduler) and not isinstance(owner.optimizer, FusedOptimizer):
            return f"steps a scheduler for {type(owner.optimizer).__name__}, whose rate is part of the plan"
        if any(flag for each in self.snapshots for flag in each.flags):
            return "gives a module its first hook"
        if not all(each.watches.same_classes() for each in self.snapshots):
            return "changes the class of an object"
        for group, name, value in (option for each in self.snapshots for option in each.options):
            if group.get(name) != value or not isinstance(owner, Optimizer | None):
                return f"changes an optimizer's {name!r} and also uses it"
        return ""

    def tensor_names(self) -> list[str]:
        """What the function's code calls each of the tensors."""
        names = [str(_label(name)) for name, x in zip(self._roots, self.key[0][1:]) if x is Tensor]
        names += [spelled(path) for each in self.snapshots for path in each.tensor_paths]
        for number in self.inputs.grads():
            names.append(f"{names[number]}.grad")
        return names

    def difference(self, other: Key) -> str:
        """Something that is not as it was in the call that had the other key."""
        at = _first_difference(self.key[0], other[0])
        if at is None:
            at, names = _first_difference(descriptions(self.key[1]), descriptions(other[1])), self.tensor_names()
            return f"the shape or state of {names[min(at or 0, len(names) - 1)]}"
        if at == 0:
            return "grad mode, autocast, the default device or dtype, a global hook or the number of arguments"
        if at > len(self._roots):
            return "which arguments are the same object"
        snapshot, path = next((each for each in self.snapshots if each.key is self.key[0][at]), None), Path()
        if snapshot and isinstance(other[0][at], list):
            path = snapshot.paths[min(_first_difference(snapshot.key, other[0][at]) or 0, len(snapshot.paths) - 1)]
        return spelled(path) or _label(list(self._roots)[at - 1]) or "the function"


def _label(name: str | int | None) -> str | None:
    return f"argument {name}" if isinstance(name, int) else name


def _first_difference(these: Iterable[Any], those: Iterable[Any]) -> int | None:
    return next((at for at, (a, b) in enumerate(zip(these, those)) if a != b), None)
