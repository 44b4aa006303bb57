"""Describes functions, classes and modules: only the parts of them that the code names."""

from __future__ import annotations

import builtins
import gc
import importlib.util
import sys
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

from gradpy.compiler.guards import code, kinds
from gradpy.compiler.guards.watches import ABSENT, Attributes

if TYPE_CHECKING:
    from gradpy.compiler.guards.snapshot import Snapshot

# Not guessed to run. From Python 3.14 on, a class holds a function that computes its annotations.
_SELDOM_RUN = ("__class__", "__repr__", "__str__", "__init__", "__annotate__", "__annotate_func__")


def describe_cache(snapshot: Snapshot, cache: Any) -> None:
    """The results that an `lru_cache` holds are within reach."""
    snapshot.note_identity(cache)
    snapshot.follow([("__wrapped__", cache.__wrapped__)])
    if not kinds.is_stateless(cache.__module__):
        snapshot.watches.size(_CacheSize(cache))
        snapshot.follow(enumerate(_results_in(cache)))


def describe_function(snapshot: Snapshot, function: FunctionType) -> None:
    snapshot.note_identity(function.__code__)
    known, fields = function.__globals__, vars(function)
    cells = dict(zip(function.__code__.co_freevars, map(Attributes, function.__closure__ or ())))
    if kinds.is_trusted(known):  # it has no state of its own, but may call what it was given
        snapshot.names.reflective |= function in kinds.REFLECTIVE_FUNCTIONS
        held = ((name, cell.get("cell_contents", ABSENT)) for name, cell in cells.items())
        if "__wrapped__" not in fields:
            return snapshot.follow(held)
        if not known["__name__"].startswith("gradpy."):  # such as the registry of `singledispatch`
            snapshot.follow_unlikely([("__closure__", tuple(value for _, value in held))])
        return snapshot.follow([("__wrapped__", fields["__wrapped__"])])
    snapshot.read.update(code.nested(function.__code__))
    guessed = kinds.is_users(known) and not snapshot.names.narrow
    if not guessed:
        snapshot.unread.update(code.nested(function.__code__))
    snapshot.follow_entries(fields, snapshot.named(fields), growing=True)
    if not guessed and function.__code__ not in snapshot.names.ran:
        return None
    snapshot.names.add(uses := code.uses(function.__code__, None if guessed else snapshot.names.ran))
    snapshot.follow_entries(Attributes(function), ["__code__", "__defaults__", "__kwdefaults__"])
    for name, cell in cells.items():
        if name in uses.cells and not (uses.cells[name] and snapshot.is_tally(cell.get("cell_contents", ABSENT))):
            snapshot.note(name)
            snapshot.follow([(name, snapshot.watches.entries(cell, ["cell_contents"])["cell_contents"])])
    names = [name for name, tally in uses.globals.items() if not (tally and snapshot.tallies(known, name))]
    snapshot.follow_entries(known, names)
    natives = ((name, vars(builtins).get(name)) for name in names if name not in known)
    snapshot.follow((name, each) for name, each in natives if not kinds.is_understood(each))
    for name in uses.imports:
        if name[:1] != "." or known.get("__package__"):
            module = importlib.util.resolve_name(name, known.get("__package__"))
            snapshot.follow_entries(sys.modules, {module.partition(".")[0]: None, module: None})


def describe_module(snapshot: Snapshot, module: ModuleType) -> None:
    snapshot.note_identity(module)
    fields = vars(module)
    snapshot.watches.size(fields)
    users, hook = kinds.is_users(fields), [name for name in ["__getattr__"] if name in fields]
    snapshot.follow_entries(fields, [*snapshot.named(fields, computed=users), *hook], growing=users)


def describe_class(snapshot: Snapshot, kind: type) -> None:
    snapshot.note_identity(kind)
    if kinds.native_base(kind) is kind or str(kind.__module__).startswith(kinds.INTERNAL):
        return
    users, members = kinds.is_users(kinds.namespace_of(kind)), Attributes(kind)
    names = dict.fromkeys(snapshot.named(members, computed=users))
    made = snapshot.path[1:] != ("__class__",)  # the code names it, so it may make one
    for name, member in vars(kind).items():
        codes = {each.__code__ for each in kinds.functions_in(member) if not kinds.is_trusted(each.__globals__)}
        special = name.startswith("__") and callable(member) and name not in _SELDOM_RUN
        inherited = users and name in kinds.trusted_attributes(kind) and not name.startswith("__")
        if (
            (users and (special or (made and name == "__init__")))
            or inherited
            or not codes.isdisjoint(snapshot.names.ran)
        ):
            names[name] = None
        elif name not in names:
            snapshot.unread |= codes
    snapshot.follow_entries(members, names, growing=True)
    snapshot.follow(("__base__" if made else "__class__", each) for each in kind.__bases__)
    snapshot.follow([("__class__", type(kind))])


def _results_in(cache: Any) -> list[Any]:
    """With their arguments. Only the collector can see them."""
    held = [each for each in gc.get_referents(cache) if each is not vars(cache) and not isinstance(each, type)]
    table = next(each for each in reversed(held) if type(each) is dict)
    if cache.cache_info().maxsize is None:
        return list(table.items())
    return [each for each in held if each is not table]  # which holds only links to the entries


class _CacheSize:
    def __init__(self, cache: Any) -> None:
        self._info = cache.cache_info

    def __len__(self) -> int:
        return int(self._info().currsize)
