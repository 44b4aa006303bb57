"""Describes all that a function can reach from one object: its closure, its globals, their attributes and so on.

Two calls whose descriptions are equal, and whose tensors are alike, launch the same kernels. Tensors and containers
are known by their place in the description, so a plan serves whichever ones stand there.
"""

from __future__ import annotations

import builtins
import functools
import gc
import importlib.util
import pathlib
import sys
import weakref
from collections import defaultdict, deque
from collections.abc import Iterable
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from gradpy._tensor import Tensor
from gradpy.compiler.guards import code, kinds
from gradpy.compiler.guards.names import Names
from gradpy.compiler.guards.watches import ABSENT, Attributes, Watches, slots
from gradpy.nn.modules.hooks import CALL_TABLES
from gradpy.nn.modules.module import OTHER_TABLES, Module
from gradpy.optim.fused import FusedOptimizer
from gradpy.optim.lbfgs import LBFGS
from gradpy.optim.lr_scheduler import LRScheduler
from gradpy.optim.optimizer import ON_HOST

MOST_VALUES = 100_000
MOST_ARRAY_BYTES = 1 << 20

_UNSPOKEN = ("._modules", "._parameters", "._buffers", ".__wrapped__", ".__self__")
# Not guessed to run. From Python 3.14 on, a class holds a function that computes its annotations.
_SELDOM_RUN = ("__class__", "__repr__", "__str__", "__init__", "__annotate__", "__annotate_func__")

_STATE = {"state", "state_dict", "load_state_dict"}
_HOOK_TABLES = {*CALL_TABLES, *OTHER_TABLES}

Path = tuple[Any, ...]  # how a value was reached: () or (the path of its holder, a name or an index)


def token(value: Any) -> Any:
    """Equal for plain values that no program can tell apart, which 0.0 and -0.0, or 1 and True, are not."""
    if isinstance(value, (float, complex, np.generic)):
        return type(value), np.asarray(value).tobytes() if type(value) is not float else value.hex()
    return type(value), value


def is_bare(value: object) -> bool:
    """Whether its token says all about it. An enum, or a subclass of `str`, has attributes and methods too."""
    return isinstance(value, kinds.PLAIN) and kinds.is_stateless(type(value).__module__)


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
        self.flags: list[list[bool]] = []  # of modules that have never had a hook
        self.problem = ""
        self._names = names
        self._waiting: deque[tuple[Any, Path]] = deque([(root, () if name is None else ((), name))])
        self._last: deque[tuple[Any, Path]] = deque()  # optimizers, as a model has better names for its parameters
        # The fields of libraries' objects that only a computed name could reach. What lies behind them is watched as
        # far as it is understood, or any `getattr` would find the locks and streams behind a logger.
        self._unlikely: deque[tuple[Any, Path]] = deque()
        self._walk(strict=True)
        self._waiting, self._unlikely = self._unlikely, self._unlikely
        self._walk(strict=False)
        self._waiting.clear()

    def _walk(self, strict: bool) -> None:
        while (self._waiting or self._last) and not self.problem:
            value, self._path = (self._waiting or self._last).popleft()
            if id(value) in self.places:
                self._note(self.places[id(value)])
            elif is_bare(value) or value is ABSENT:
                self._note(token(value))
            elif isinstance(value, Tensor) or kinds.is_understood(value):
                self._visit(value)
            elif strict:
                self.problem = kinds.objection_to(value, spelled(self._path) or "a function")
            if len(self.key) + len(self._waiting) > MOST_VALUES:
                self.problem = f"can reach more than {MOST_VALUES:,} Python values, such as {spelled(self._path)}"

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
        if type(value) is tuple:  # equal ones may or may not be one object
            self._note(tuple, len(value))
            return self._follow(enumerate(value))
        self.places[id(value)] = len(self.objects)
        self.objects.append(value)
        if isinstance(value, Tensor):
            self._tensor(value)
        elif isinstance(value, FunctionType):
            self._function(value)
        elif isinstance(value, type):
            self._class(value)
        elif isinstance(value, ModuleType):
            self._module(value)
        elif kinds.is_opaque(value):
            self._note_identity(value)
        elif isinstance(value, (np.ndarray, bytearray)):
            self._array(value)
        elif isinstance(value, kinds.CACHE):
            self._cache(value)
        elif isinstance(value, kinds.VIEWS):
            self._note(type(value))
            self._follow(enumerate(gc.get_referents(value)))
        elif parts := next((parts for kind, parts in kinds.PARTS.items() if isinstance(value, kind)), None):
            self._note(type(value))
            self._follow((part, getattr(value, part)) for part in parts)
        else:
            self._contents(value)
            self._instance(value)

    def _tensor(self, tensor: Tensor) -> None:
        self._note(Tensor)
        self.tensors.append(tensor)
        self.tensor_paths.append(self._path)
        if own := vars(tensor):
            self._follow_entries(own, self._named(own, sorted(own)), growing=True)
        else:
            self.watches.size(own)
        if not kinds.is_stateless(type(tensor).__module__):
            self._follow([("__class__", type(tensor))])
        if tensor._leaf:
            self._follow_entries(vars(tensor._leaf), ["hooks"])

    def _contents(self, value: Any) -> None:
        """What an object holds apart from its attributes."""
        if isinstance(value, kinds.PLAIN):
            self._note(token(value))
        elif isinstance(value, (tuple, frozenset)):
            self._note(len(value))
            self._follow(enumerate(value))
        elif isinstance(value, kinds.CONTAINERS):
            contents = self.watches.whole(value)
            self._note(len(contents), value.maxlen if isinstance(value, deque) else None)
            if isinstance(contents, dict):
                self._follow((key if isinstance(key, str) else i, x) for i, (key, x) in enumerate(contents.items()))
            if isinstance(value, defaultdict):
                self._follow([("default_factory", value.default_factory)])
            self._follow(enumerate(contents))

    def _array(self, array: Any) -> None:
        if np.asarray(array).nbytes > MOST_ARRAY_BYTES:
            self.problem = f"uses the array {spelled(self._path)}, which is too large to compare at each call"
        else:
            self._note(self.watches.probe(lambda: ((now := np.asarray(array)).dtype, now.shape, now.tobytes())))

    def _cache(self, cache: Any) -> None:
        """The results that an `lru_cache` holds are within reach."""
        self._note_identity(cache)
        self._follow([("__wrapped__", cache.__wrapped__)])
        if not kinds.is_stateless(cache.__module__):
            self.watches.size(_CacheSize(cache))
            self._follow(enumerate(_results_in(cache)))

    def _function(self, function: FunctionType) -> None:
        self._note_identity(function.__code__)
        known, fields = function.__globals__, vars(function)
        cells = dict(zip(function.__code__.co_freevars, map(Attributes, function.__closure__ or ())))
        if kinds.is_trusted(known):  # it has no state of its own, but may call what it was given
            if "__wrapped__" in fields:
                return self._follow([("__wrapped__", fields["__wrapped__"])])
            return self._follow((name, cell.get("cell_contents", ABSENT)) for name, cell in cells.items())
        guessed = kinds.is_users(known) and not self._names.narrow
        if not guessed:
            self.unread.update(code.nested(function.__code__))
        self._follow_entries(fields, self._named(fields), growing=True)
        if not guessed and function.__code__ not in self._names.ran:
            return None
        self._names.add(uses := code.uses(function.__code__, None if guessed else self._names.ran))
        self._follow_entries(Attributes(function), ["__code__", "__defaults__", "__kwdefaults__"])
        for name, cell in cells.items():
            if name in uses.cells and not (uses.cells[name] and self._is_tally(cell.get("cell_contents", ABSENT))):
                self._note(name)
                self._follow([(name, self.watches.entries(cell, ["cell_contents"])["cell_contents"])])
        names = [name for name, tally in uses.globals.items() if not (tally and self._tallies(known, name))]
        self._follow_entries(known, names)
        natives = ((name, vars(builtins).get(name)) for name in names if name not in known)
        self._follow((name, each) for name, each in natives if not kinds.is_understood(each))
        for name in uses.imports:
            if name[:1] != "." or known.get("__package__"):
                module = importlib.util.resolve_name(name, known.get("__package__"))
                self._follow_entries(sys.modules, {module.partition(".")[0]: None, module: None})

    def _module(self, module: ModuleType) -> None:
        self._note_identity(module)
        fields = vars(module)
        self.watches.size(fields)
        hook = [name for name in ["__getattr__"] if name in fields]
        self._follow_entries(fields, [*self._named(fields, computed=kinds.is_users(fields)), *hook])

    def _class(self, kind: type) -> None:
        self._note_identity(kind)
        if kinds.native_base(kind) is kind or str(kind.__module__).startswith(kinds.INTERNAL):
            return
        users, members = kinds.is_users(kinds.namespace_of(kind)), Attributes(kind)
        names = dict.fromkeys(self._named(members, computed=users))
        made = self._path[1:] != ("__class__",)  # the code names it, so it may make one
        for name, member in vars(kind).items():
            codes = {each.__code__ for each in kinds.functions_in(member) if not kinds.is_trusted(each.__globals__)}
            special = name.startswith("__") and callable(member) and name not in _SELDOM_RUN
            inherited = users and name in kinds.trusted_attributes(kind) and not name.startswith("__")
            if (
                (users and (special or (made and name == "__init__")))
                or inherited
                or not codes.isdisjoint(self._names.ran)
            ):
                names[name] = None
            elif name not in names:
                self.unread |= codes
        self.watches.size(vars(kind))
        self._follow_entries(members, names)
        self._follow(("__base__" if made else "__class__", each) for each in kind.__bases__)
        self._follow([("__class__", type(kind))])

    def _instance(self, value: Any) -> None:
        kind, fields = type(value), getattr(value, "__dict__", None)
        self._follow([("__class__", kind)])
        if isinstance(value, pathlib.PurePath) or (fields is None and kinds.native_base(kind) is kind):
            return  # a path's fields only remember what follows from its text
        if isinstance(value, kinds.CONTAINERS) and kinds.is_stateless(kind.__module__):  # a module has a dozen
            return self._follow_entries(fields or {}, self._named(fields or {}))
        self.watches.form(value)
        if slots(kind):
            self._fields(kind, Attributes(value))
        if not isinstance(fields, dict):
            return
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
            self._fields(kind, fields)

    def _fields(self, kind: type, fields: Any) -> None:
        """Trusted code is not read, so it may use any field of its own classes."""
        namespace = kinds.namespace_of(kind)
        trusted = fields if kinds.is_trusted(namespace) and kinds.native_base(kind) is not kind else ()
        ours = kinds.is_users(namespace) or kinds.is_trusted(namespace)
        used = {*self._named(fields, computed=ours), *trusted, *kinds.trusted_attributes(kind)}
        if issubclass(kind, Module) and fields.get("_may_have_hooks", True) == [] and not self._reads_state:
            self.flags.append(fields["_may_have_hooks"])  # its hook tables are most of a model's objects
            used -= _HOOK_TABLES - self._names.used
        self._follow_entries(fields, [name for name in fields if name in used], growing=isinstance(fields, dict))
        if computed := [name for name in fields if name not in used and self._names.may_compute(name)]:
            self._note(*computed)
            self._unlikely += [(x, (self._path, name)) for name, x in self.watches.entries(fields, computed).items()]

    def _optimizer(self, optimizer: FusedOptimizer) -> None:
        """Its numbers reach kernels anew at each replay, so all that matters of one is whether it is zero."""
        self._note_weakly(optimizer)
        fields, groups, used = vars(optimizer), optimizer.param_groups, self._names.used
        always = ["_optimizer_step_pre_hooks", "_optimizer_step_post_hooks", *["state"] * self._reads_state]
        self._follow_entries(fields, dict.fromkeys(n for n in (*always, *self._named(fields)) if n != "param_groups"))
        if not self._reads_state:
            self._private_state(self.watches.entries(fields, ["state"])["state"])
        self.watches.entries(fields, ["param_groups"])
        self.watches.whole(groups)
        for group in groups:
            numbers = [name for name, value in group.items() if _is_numeric(value)]
            named = [name for name in numbers if name in used and "param_groups" in used]
            self.options += [(group, name, group[name]) for name in named]
            self._follow_entries(group, [name for name in group if name not in numbers or name in named])
            self._note(self.watches.probe(functools.partial(_switched_on, group)))

    def _private_state(self, states: dict[Any, Any]) -> None:
        """What only the optimizer uses: its kernels' tensors, and counts that it reads anew at each replay."""
        path, states = (self._path, "state"), self.watches.whole(states)
        self._follow(enumerate(states))
        for number, (param, state) in enumerate(states.items()):
            entries = self.watches.entries(state, state, growing=True)
            self._note(*entries)
            for name, value in entries.items():
                counts = isinstance(value, Tensor) and name in ON_HOST and value.device != param.device
                self._note(type(value), counts)
                if isinstance(value, Tensor) and not counts:
                    self.tensors.append(value)
                    self.tensor_paths.append(((path, number), name))

    @property
    def _reads_state(self) -> bool:
        """Whether the code may get at the state of a module or an optimizer, or run the hooks of that."""
        names = self._names
        return names.reflective or not (_STATE.isdisjoint(names.used) and _STATE.isdisjoint(names.called))

    def _named(self, fields: Any, among: Iterable[str] | None = None, computed: bool = True) -> list[str]:
        """The attributes that the code may read or set, also by a name that it has `computed`."""
        names = self._names
        return [
            name
            for name in list(fields if among is None else among)
            if names.names(name, fields.get(name, ABSENT))
            or (computed and names.may_compute(name))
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


def _results_in(cache: Any) -> list[Any]:
    """With their arguments. A bounded cache's table holds only links, and the collector sees its entries directly."""
    held = [x for x in gc.get_referents(cache) if x is not vars(cache) and not isinstance(x, type)]
    if cache.cache_info().maxsize is None:
        return [tuple(each.items()) for each in held if type(each) is dict]
    return [
        x for x in held if not (type(x) is dict and all(type(v).__name__ == "_lru_list_elem" for v in x.values()) and x)
    ]


class _CacheSize:
    def __init__(self, cache: Any) -> None:
        self._info = cache.cache_info

    def __len__(self) -> int:
        return int(self._info().currsize)


def _is_numeric(option: object) -> bool:
    if type(option) in (tuple, list):
        return bool(option) and all(map(_is_numeric, option))  # type: ignore[call-overload]
    return isinstance(option, (int, float, np.floating)) and not isinstance(option, bool)


def _switched_on(group: dict[str, Any]) -> tuple[bool, ...]:
    """The numbers that choose an optimizer's formula, and whether the rate is one."""
    return bool(group.get("weight_decay")), bool(group.get("momentum")), isinstance(group["lr"], Tensor)
