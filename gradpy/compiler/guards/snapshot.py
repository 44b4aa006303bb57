"""Describes all that a function can reach from one object: its closure, its globals, their attributes and so on.

Two calls whose descriptions are equal, and whose tensors are alike, launch the same kernels. Tensors and containers
are known by their place in the description, so a plan serves whichever ones stand there.
"""

from __future__ import annotations

import functools
import gc
import io
import pathlib
import weakref
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from types import BuiltinMethodType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from gradpy._tensor import Tensor
from gradpy.compiler.guards import kinds, namespaces, optimizers
from gradpy.compiler.guards.names import Names
from gradpy.compiler.guards.watches import ABSENT, Attributes, Watches, slot, slots
from gradpy.nn.modules.hooks import CALL_TABLES
from gradpy.nn.modules.module import OTHER_TABLES, Module
from gradpy.ops.sparse_tensor import SparseTensor
from gradpy.optim.fused import FusedOptimizer
from gradpy.optim.lbfgs import LBFGS
from gradpy.optim.lr_scheduler import LRScheduler

MOST_VALUES = 100_000
MOST_ARRAY_BYTES = 1 << 20

_UNSPOKEN = ("._modules", "._parameters", "._buffers", ".__wrapped__", ".__self__", ".__class__", ".__base__")

_STATE = {"state", "state_dict", "load_state_dict"}
_HOOK_TABLES = {*CALL_TABLES, *OTHER_TABLES, "_non_persistent_buffers_set"}

Path = tuple[Any, ...]  # how a value was reached: () or (the path of its holder, a name or an index)


def token(value: Any) -> Any:
    """Equal for plain values that no program can tell apart, which 0.0 and -0.0, or 1 and True, are not."""
    if isinstance(value, (float, complex, np.generic)):
        return type(value), np.asarray(value).tobytes() if type(value) is not float else value.hex()
    return type(value), value


def is_bare(value: object) -> bool:
    """Whether its token says all about it. An enum, or a subclass of `str`, has attributes and methods too."""
    kind = type(value)
    return isinstance(value, kinds.PLAIN) and kinds.is_stateless(kind.__module__) and kind is not np.void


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
        self.places: dict[int, int] = {}  # in `objects`, by identity
        self.watches = Watches()
        self.logs: list[list[Any]] = []  # lists that are only appended to
        self.counters: list[tuple[Any, str]] = []  # entries of mappings, which are only counted up or down
        self.options: list[tuple[dict[str, Any], str, Any]] = []  # of optimizers, which the user's code names
        self.unread: set[CodeType] = set()  # within reach, but read only as far as it has been seen to run
        self.read: set[CodeType] = set()
        self.generators: list[Any] = []  # Python's and NumPy's
        self.flags: list[list[bool]] = []  # of modules that have never had a hook
        self.problem = ""
        self.names = names
        self._waiting: deque[tuple[Any, Path]] = deque([(root, () if name is None else ((), name))])
        self._last: deque[tuple[Any, Path]] = deque()  # optimizers, as a model has better names for its parameters
        # Fields that no code names. An object there that is not understood matters only if `getattr` could fetch it,
        # and the code call it or one of its methods. Otherwise each `getattr` would find the locks behind a logger.
        self._unlikely: deque[tuple[Any, Path]] = deque()
        self._walk(strict=True)
        self._fetched = {id(value) for value, _ in self._unlikely if names.reflective}
        self._waiting = self._unlikely
        self._walk(strict=False)
        self._waiting.clear()

    def _walk(self, strict: bool) -> None:
        while (self._waiting or self._last) and not self.problem:
            value, self.path = (self._waiting or self._last).popleft()
            if isinstance(value, (MethodType, BuiltinMethodType)) and isinstance(value.__self__, kinds.GENERATORS):
                value = value.__self__
            if id(value) in self.places:
                self.note(self.places[id(value)])
            elif is_bare(value) or value is ABSENT:
                self.note(token(value))
            elif isinstance(value, Tensor) or kinds.is_understood(value):
                self._visit(value)
            elif strict or (id(value) in self._fetched and self._may_call(value)):
                self.problem = kinds.objection_to(value, spelled(self.path) or "a function")
            if len(self.key) + len(self._waiting) > MOST_VALUES:
                self.problem = f"can reach more than {MOST_VALUES:,} Python values, such as {spelled(self.path)}"

    def _may_call(self, value: object) -> bool:
        unnamed = (callable(value) or isinstance(value, Iterator)) and not isinstance(value, (weakref.ref, io.IOBase))
        return unnamed or any(hasattr(type(value), name) for name in self.names.called)

    def note(self, *description: Any) -> None:
        self.key.append(description)
        self.paths.append(self.path)

    def note_identity(self, value: object) -> None:
        self.note(id(value), value)  # holding the value keeps its id from being used again

    def note_weakly(self, value: object) -> None:
        self.note(id(value), weakref.ref(value))  # an old plan must not keep a model alive

    def follow(self, values: Iterable[tuple[Any, Any]]) -> None:
        for name, value in values:
            (self._last if isinstance(value, FusedOptimizer) else self._waiting).append((value, (self.path, name)))

    def follow_unlikely(self, values: Iterable[tuple[Any, Any]]) -> None:
        self._unlikely += [(value, (self.path, name)) for name, value in values]

    def follow_entries(self, mapping: Any, keys: Iterable[str], growing: bool = False) -> None:
        entries = self.watches.entries(mapping, keys, growing)
        self.note(*entries)
        self.follow(entries.items())

    def _visit(self, value: Any) -> None:
        if type(value) is tuple:  # equal ones may or may not be one object
            self.note(tuple, len(value))
            return self.follow(enumerate(value))
        self.places[id(value)] = len(self.objects)
        self.objects.append(value)
        if isinstance(value, Tensor):
            self._tensor(value)
        elif isinstance(value, FunctionType):
            namespaces.describe_function(self, value)
        elif isinstance(value, type):
            namespaces.describe_class(self, value)
        elif isinstance(value, ModuleType):
            namespaces.describe_module(self, value)
        elif kinds.is_opaque(value):
            self.note_identity(value)
        elif isinstance(value, kinds.GENERATORS):
            self.note_identity(value)
            self.generators.append(value)
        elif isinstance(value, (np.ndarray, bytearray)):
            self._array(value)
        elif isinstance(value, kinds.CACHE):
            namespaces.describe_cache(self, value)
        elif isinstance(value, kinds.VIEWS):
            self.note(type(value))
            self.follow(enumerate(gc.get_referents(value)))
        elif parts := next((parts for kind, parts in kinds.PARTS.items() if isinstance(value, kind)), None):
            self.note(type(value))
            # gradpy's own hooks hold their owners weakly, and say so themselves if they cannot be replayed.
            own = isinstance(value, functools.partial) and weakref.ref in map(type, value.args)
            own = own and str(value.func.__module__).startswith("gradpy.")
            (self.follow_unlikely if own else self.follow)((part, getattr(value, part)) for part in parts)
        else:
            self._contents(value)
            self._instance(value)

    def _tensor(self, tensor: Tensor) -> None:
        self.note(Tensor)
        self.tensors.append(tensor)
        self.tensor_paths.append(self.path)
        names = sorted(own := vars(tensor))
        self.follow_entries(own, names if isinstance(tensor, SparseTensor) else self.named(own, names), growing=True)
        if not kinds.is_stateless(type(tensor).__module__):
            self.follow([("__class__", type(tensor))])
        if tensor._leaf:
            self.follow_entries(vars(tensor._leaf), ["hooks"])
        elif tensor.dtype._inexact:  # it may yet be unfrozen, and then get a hook
            self.watches.attribute(tensor, "_leaf")

    def _contents(self, value: Any) -> None:
        """What an object holds apart from its attributes."""
        if isinstance(value, kinds.PLAIN):
            self.note(token(value))
        elif isinstance(value, (tuple, frozenset)):
            self.note(len(value))
            self.follow(enumerate(value))
        elif isinstance(value, kinds.CONTAINERS):
            contents = self.watches.whole(value)
            self.note(len(contents), value.maxlen if isinstance(value, deque) else None)
            if isinstance(contents, dict):
                self.follow((key if isinstance(key, str) else i, x) for i, (key, x) in enumerate(contents.items()))
            if isinstance(value, defaultdict):
                self.watches.attribute(value, "default_factory")
                self.follow([("default_factory", value.default_factory)])
            self.follow(enumerate(contents))

    def _array(self, array: Any) -> None:
        if np.asarray(array).nbytes > MOST_ARRAY_BYTES:
            self.problem = f"uses the array {spelled(self.path)}, which is too large to compare at each call"
        else:
            self.note(self.watches.probe(lambda: ((now := np.asarray(array)).dtype, now.shape, now.tobytes())))

    def _instance(self, value: Any) -> None:
        kind, fields = type(value), slot(value, "__dict__", None)
        if fields is None and kinds.native_base(kind) is kind:
            return self.note_identity(kind)
        self.follow([("__class__", kind)])
        if isinstance(value, pathlib.PurePath):
            return  # its fields only remember what follows from its text
        if isinstance(value, kinds.CONTAINERS) and kinds.is_stateless(kind.__module__):  # a module has a dozen
            return None if fields is None else self.follow_entries(fields, self.named(fields), growing=True)
        self.watches.form(value)
        if slots(kind):
            self._fields(kind, Attributes(value))
        if not isinstance(fields, dict):
            return
        if isinstance(value, FusedOptimizer) and "param_groups" in vars(value):
            optimizers.describe(self, value)
        elif isinstance(value, LRScheduler):  # each replay steps it, so only what the user's code reads matters
            self.note_weakly(value)
            self.watches.size(fields)
            self.follow_entries(fields, self.named(fields))
        elif isinstance(value, LBFGS):  # its step cannot be replayed, and its closure does not use its history
            self.follow_entries(fields, ["param_groups", *self.named(fields)], growing=True)
        elif kind.__module__.startswith("gradpy.compiler.compiled"):
            self.follow_entries(fields, [name for name in self.named(fields) if name[0] != "_" or name[1] == "_"])
        else:
            self._fields(kind, fields)

    def _fields(self, kind: type, fields: Any) -> None:
        """Trusted code is not read, so it may use any field of its own classes."""
        trusted = kinds.is_trusted(kinds.namespace_of(kind)) and kinds.native_base(kind) is not kind
        is_dict, skipped = isinstance(fields, dict), set()
        if is_dict and fields and not trusted:
            self.watches.newest_key(fields)
        if issubclass(kind, Module) and fields.get("_may_have_hooks", True) == [] and not self.reads_state:
            self.flags.append(fields["_may_have_hooks"])  # its hook tables are most of a model's objects
            skipped = _HOOK_TABLES - self.names.used
        named = {*self.named(fields, computed=False), *kinds.trusted_attributes(kind)}
        possible = [x for x in fields if (x in named or trusted or self.names.may_compute(x)) and x not in skipped]
        entries = self.watches.entries(fields, possible, growing=is_dict)
        self.note(*entries)
        named -= {name for name, value in entries.items() if trusted and isinstance(value, weakref.ref)}
        self.follow((name, value) for name, value in entries.items() if name in named)
        self.follow_unlikely((name, value) for name, value in entries.items() if name not in named)

    @property
    def reads_state(self) -> bool:
        """Whether the code may get at the state of a module or an optimizer, or run the hooks of that."""
        names = self.names
        return names.reflective or not (_STATE.isdisjoint(names.used) and _STATE.isdisjoint(names.called))

    def named(self, fields: Any, among: Iterable[str] | None = None, computed: bool = True) -> list[str]:
        """The attributes that the code may read or set, also by a name that it has `computed`."""
        names = self.names
        return [
            name
            for name in list(fields if among is None else among)
            if names.names(name, fields.get(name, ABSENT))
            or (computed and names.may_compute(name))
            or (name in names.tallied and not self.tallies(fields, name))
        ]

    def tallies(self, mapping: Any, name: str) -> bool:
        """`is_tally` for an attribute or a global, where a replay keeps the count."""
        value = mapping.get(name, ABSENT)
        if type(value) is int:
            self.note(name)
            self.counters.append((mapping, name))
            return True
        return isinstance(value, (list, dict)) and self.is_tally(value)

    def is_tally(self, value: object) -> bool:
        """Whether counting or appending to this has no effect but on itself."""
        if type(value) is list:
            self.logs.append(value)
            return not any(isinstance(each, Tensor) for each in value[:8])
        if isinstance(value, dict):
            return all(isinstance(each, (int, float)) for each in value.values())
        return isinstance(value, (int, float))
