"""Describes all that a function can reach from one object: its closure, its globals, their attributes and so on.

Two calls whose descriptions are equal, and whose tensors are alike, launch the same kernels. Tensors and containers
are known by their place in the description, so a plan serves whichever ones stand there.
"""

from __future__ import annotations

import enum
import functools
import io
import os
import random
import sys
import weakref
from collections import deque
from collections.abc import Iterable, Iterator
from types import BuiltinMethodType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from gradpy._tensor import Tensor
from gradpy.compiler.guards import code
from gradpy.compiler.guards.names import Names
from gradpy.compiler.guards.watches import ABSENT, Attributes, Watches, slots
from gradpy.core import devices, dtypes
from gradpy.optim.fused import FusedOptimizer
from gradpy.optim.lbfgs import LBFGS
from gradpy.optim.lr_scheduler import LRScheduler

MOST_VALUES = 100_000
MOST_ARRAY_BYTES = 1 << 20

PLAIN = (
    type(None), type(...), int, float, complex, str, bytes, range, np.generic, np.dtype, enum.Enum, os.PathLike,
    dtypes.dtype, devices.device,
)  # fmt: skip

# What the objects that wrap others hold.
_PARTS: dict[Any, tuple[str, ...]] = {
    MethodType: ("__func__", "__self__"),
    functools.partial: ("func", "args", "keywords"),
    property: ("fget", "fset"),
    functools.cached_property: ("func",),
    (staticmethod, classmethod): ("__func__",),
    slice: ("start", "stop", "step"),
}
INTERNAL = tuple(f"gradpy.{name}" for name in ("backends", "core", "engine", "formula", "ops", "primitives"))
_OPAQUE = (*INTERNAL, "gradpy.profiler")
_UNSPOKEN = ("._modules", "._parameters", "._buffers", ".__wrapped__")
_GENERATORS = (random.Random, np.random.RandomState, np.random.Generator)
_MAKES_GENERATOR = {"default_rng", "RandomState", "Random", "SystemRandom"}
# From Python 3.14 on, a class holds a function that computes its annotations.
_NEVER_RUN = ("__class__", "__repr__", "__str__", "__init__", "__annotate__", "__annotate_func__")

Path = tuple[Any, ...]  # how a value was reached: () or (the path of its holder, a name or an index)


def token(value: Any) -> Any:
    """Equal for plain values that no program can tell apart, which 0.0 and -0.0, or 1 and True, are not."""
    return type(value), repr(value) if isinstance(value, (float, complex, np.generic)) else value


def spelled(path: Path) -> str:
    parts = []
    while path:
        path, part = path
        parts.append(f".{part}" if isinstance(part, str) else f"[{part}]")
    return "".join(each for each in reversed(parts) if each not in _UNSPOKEN).lstrip(".")


class Snapshot:
    def __init__(self, root: object, name: str | None, names: Names) -> None:
        self.root, self.version = root, names.version
        self.key: list[Any] = []
        self.paths: list[Path] = []  # one for each entry of the key
        self.tensors: list[Tensor] = []
        self.tensor_paths: list[Path] = []
        self.objects: list[Any] = []
        self.watches = Watches()
        self.logs: list[list[Any]] = []  # lists that are only appended to
        self.counters: list[tuple[Any, str]] = []  # entries of mappings, which are only counted up or down
        self.options: list[tuple[dict[str, Any], str, Any]] = []  # of optimizers, which the user's code names
        self.generators: list[Any] = []  # Python's and NumPy's
        self.problem = ""
        self._names = names
        self.places: dict[int, int] = {}  # in `objects`, by identity
        self._waiting: deque[tuple[Any, Path]] = deque([(root, () if name is None else ((), name))])
        self._last: deque[tuple[Any, Path]] = deque()  # optimizers, as a model has better names for its parameters
        while (self._waiting or self._last) and not self.problem:
            value, self._path = (self._waiting or self._last).popleft()
            self._visit(value)
            if len(self.key) + len(self._waiting) > MOST_VALUES:
                self.problem = f"can reach more than {MOST_VALUES:,} Python values, such as {spelled(self._path)}"
        self._waiting.clear()

    def _note(self, *description: Any) -> None:
        self.key.append(description)
        self.paths.append(self._path)

    def _note_identity(self, value: object) -> None:
        self._note(id(value), value)  # holding the value keeps its id from being used again

    def _note_weakly(self, value: object) -> None:
        self._note(id(value), weakref.ref(value))  # an old plan must not keep a model alive

    def _follow(self, values: Iterable[tuple[Any, Any]]) -> None:
        for name, value in values:
            (self._last if isinstance(value, FusedOptimizer) else self._waiting).append((value, (self._path, name)))

    def _follow_entries(self, mapping: Any, keys: Iterable[str], growing: bool = False) -> None:
        entries = self.watches.entries(mapping, keys, growing)
        self._note(*entries)
        self._follow(entries.items())

    def _visit(self, value: Any) -> None:
        if isinstance(value, (tuple, enum.Enum)) and type(value) is not tuple:  # it may have methods
            self._follow([("__class__", type(value))])
        elif isinstance(value, type) and self._path[1:] != ("__class__",) and code.is_users_class(value):
            self._follow([("__init__", getattr(value, "__init__"))])  # noqa: B009  # the code may make one
        if isinstance(value, PLAIN) or value is ABSENT:
            return self._note(token(value))
        if isinstance(value, tuple):
            self._note(type(value), len(value))
            return self._follow(enumerate(value))
        if id(value) in self.places:
            return self._note(self.places[id(value)])
        self.places[id(value)] = len(self.objects)
        self.objects.append(value)
        if isinstance(value, Tensor):
            self._tensor(value)
        elif isinstance(value, (dict, list, set, deque)):
            self._container(value)
        elif isinstance(value, FunctionType):
            self._function(value)
        elif isinstance(value, (type, ModuleType)):
            self._namespace(value)
        elif isinstance(value, np.ndarray):
            self._array(value)
        elif isinstance(value, (frozenset, bytearray)):
            self._note(self.watches.probe(value.copy))
        elif isinstance(value, _GENERATORS):
            self._note_identity(value)
            self.generators.append(value)
            if isinstance(value, random.SystemRandom):
                self.problem = f"uses the system's random numbers, through {spelled(self._path)}"
        elif isinstance(value, BuiltinMethodType):
            self._note(value.__qualname__)
            self._follow([("__self__", value.__self__)])
        elif isinstance(value, Iterator) and not isinstance(value, io.IOBase):
            self.problem = f"uses the iterator {spelled(self._path)}"
        elif parts := next((parts for kind, parts in _PARTS.items() if isinstance(value, kind)), None):
            self._note(type(value))
            self._follow((part, getattr(value, part)) for part in parts)
        else:
            self._instance(value)

    def _tensor(self, tensor: Tensor) -> None:
        self._note(Tensor)
        self.tensors.append(tensor)
        self.tensor_paths.append(self._path)
        self.watches.size(vars(tensor))
        if own := vars(tensor):
            self._follow_entries(vars(tensor), self._named(vars(tensor), sorted(own)))
        if code.is_users_class(type(tensor)):
            self._follow([("__class__", type(tensor))])
        if tensor._leaf:
            self._follow_entries(vars(tensor._leaf), ["hooks"])

    def _container(self, container: Any) -> None:
        self._note(type(container), len(container))
        self.watches.whole(container)
        if isinstance(container, dict):
            self._follow((key if isinstance(key, str) else i, each) for i, (key, each) in enumerate(container.items()))
        self._follow(enumerate(container))
        if type(container).__module__ not in ("builtins", "collections"):
            self._instance(container)

    def _array(self, array: np.ndarray) -> None:
        if array.nbytes > MOST_ARRAY_BYTES or array.dtype.hasobject:
            self.problem = f"uses the NumPy array {spelled(self._path)}, which is too large to compare at each call"
        else:
            self._note(self.watches.probe(lambda: (array.dtype, array.shape, array.tobytes())))

    def _function(self, function: FunctionType) -> None:
        self._note_identity(function.__code__)
        users = code.is_users(function.__globals__)
        if users:
            self._follow_entries(vars(function), self._named(vars(function)), growing=True)
            if not self._names.may_run(function.__code__):
                return None
        self._follow([("__defaults__", function.__defaults__), ("__kwdefaults__", function.__kwdefaults__)])
        if function.__globals__.get("__name__", "").startswith("gradpy.") and hasattr(function, "__wrapped__"):
            return self._follow([("__wrapped__", function.__wrapped__)])
        uses = code.uses(function.__code__) if users else None
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
            contents = Attributes(cell)
            if not (uses and uses.cells.get(name) and self._is_tally(contents.get("cell_contents", ABSENT))):
                self._note(name)
                self._follow([(name, self.watches.entries(contents, ["cell_contents"])["cell_contents"])])
        if uses:
            self._names.add(uses)
            known = function.__globals__
            names = [name for name, tally in uses.globals.items() if not (tally and self._tallies(known, name))]
            self._follow_entries(known, names)
            self._follow((name, sys.modules.get(name)) for name in uses.imports)
            if not _MAKES_GENERATOR.isdisjoint(uses.names):
                self.problem = f"makes a random generator of Python's or NumPy's, in {function.__name__}. Use gradpy's"

    def _namespace(self, owner: type | ModuleType) -> None:
        self._note_identity(owner)
        if isinstance(owner, ModuleType):
            if code.is_users(vars(owner)):
                self.watches.size(vars(owner))
                self._follow_entries(vars(owner), self._named(vars(owner)))
        elif code.is_users_class(owner):
            special = [name for name in vars(owner) if _runs_unnamed(name, vars(owner)[name])]
            inherited = _library_attributes(owner)
            named = [name for name in vars(owner) if name in inherited and not name.startswith("__")]
            members = Attributes(owner)
            self.watches.size(vars(owner))
            self._follow_entries(members, [*self._named(members), *special, *named])
            self._follow(("__class__", base) for base in owner.__bases__)

    def _instance(self, value: Any) -> None:
        kind, fields = type(value), getattr(value, "__dict__", None)
        if kind.__module__.startswith(_OPAQUE) or (fields is None and not code.is_users_class(kind)):
            return self._note_identity(value)
        self._follow([("__class__", kind)])
        if slots(kind) and code.is_users_class(kind):
            self._follow_entries(Attributes(value), self._named(Attributes(value)))
        if not isinstance(fields, dict):
            return self._note_identity(value)
        if isinstance(value, FusedOptimizer):
            self._optimizer(value)
        elif isinstance(value, LRScheduler):  # each replay steps it, so only what the user's code reads matters
            self._note_weakly(value)
            self._follow_entries(fields, self._named(fields))
        elif isinstance(value, LBFGS):  # its step cannot be replayed, and its closure does not use its history
            self._follow_entries(fields, ["param_groups", *self._named(fields)])
        elif kind.__module__.startswith("gradpy.compiler.compiled"):
            self._follow_entries(fields, [name for name in self._named(fields) if name[0] != "_" or name[1] == "_"])
        else:
            library = fields if kind.__module__.startswith("gradpy.") else _library_attributes(kind)
            named = set(self._named(fields))
            self._follow_entries(fields, [name for name in fields if name in named or name in library], growing=True)

    def _optimizer(self, optimizer: FusedOptimizer) -> None:
        """Its numbers reach kernels anew at each replay, so all that matters of one is whether it is zero."""
        self._note_weakly(optimizer)
        fields, groups, used = vars(optimizer), optimizer.param_groups, self._names.used
        always = ["state", "_optimizer_step_pre_hooks", "_optimizer_step_post_hooks"]
        self._follow_entries(fields, dict.fromkeys(n for n in (*always, *self._named(fields)) if n != "param_groups"))
        self.watches.entries(fields, ["param_groups"])
        self.watches.whole(groups)
        for group in groups:
            numbers = [name for name, value in group.items() if _is_numeric(value)]
            named = [name for name in numbers if name in used and "param_groups" in used]
            self.options += [(group, name, group[name]) for name in named]
            self._follow_entries(group, [name for name in group if name not in numbers or name in named])
            self._note(self.watches.probe(functools.partial(_switched_on, group)))

    def _named(self, fields: Any, among: Iterable[str] | None = None) -> list[str]:
        """The attributes that the user's code may read or set."""
        names = self._names
        return [
            name
            for name in list(fields if among is None else among)
            if names.may_read(name, fields.get(name, ABSENT))
            or (name in names.tallied and not self._tallies(fields, name))
        ]

    def _tallies(self, mapping: Any, name: str) -> bool:
        """`_is_tally` for an attribute or a global, where a replay keeps the count."""
        value = mapping.get(name, ABSENT)
        if type(value) is int:
            self._note(name)
            self.counters.append((mapping, name))
            return True
        return isinstance(value, (list, dict)) and self._is_tally(value)

    def _is_tally(self, value: object) -> bool:
        """Whether counting or appending to this has no effect but on itself."""
        if type(value) is list:
            self.logs.append(value)
            return not any(isinstance(each, Tensor) for each in value[:8])
        if isinstance(value, dict):
            return all(isinstance(each, (int, float)) for each in value.values())
        return isinstance(value, (int, float))


def _runs_unnamed(name: str, member: object) -> bool:
    """Whether Python itself calls this method. A constructor is followed only where the code names the class."""
    return name.startswith("__") and callable(member) and name not in _NEVER_RUN


def _library_attributes(kind: type) -> frozenset[str]:
    bases = [base for base in kind.__mro__ if base.__module__.startswith("gradpy.")]
    return frozenset().union(*map(code.library_attributes, bases))


def _is_numeric(option: object) -> bool:
    if type(option) in (tuple, list):
        return bool(option) and all(map(_is_numeric, option))  # type: ignore[call-overload]
    return isinstance(option, (int, float, np.floating)) and not isinstance(option, bool)


def _switched_on(group: dict[str, Any]) -> tuple[bool, ...]:
    """The numbers that choose an optimizer's formula, and whether the rate is one."""
    return bool(group.get("weight_decay")), bool(group.get("momentum")), isinstance(group["lr"], Tensor)
