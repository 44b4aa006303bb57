"""Which code and which objects the guards understand. A call that can reach any other runs eagerly.

An object written in Python is understood, as all its state lies in its attributes. One written in C may have state
anywhere, or read a clock or a file, so it is understood only if it is listed here.
"""

from __future__ import annotations

import abc
import collections
import copy
import dataclasses
import datetime
import decimal
import enum
import functools
import operator
import os
import pathlib
import random
import re
import sys
import sysconfig
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from gradpy.compiler.guards import code
from gradpy.core import devices, dtypes

# Compared by value.
PLAIN = (
    type(None), type(...), int, float, complex, str, bytes, range, np.generic, np.dtype, enum.Enum, pathlib.PurePath,
    decimal.Decimal, datetime.date, datetime.time, datetime.timedelta, dtypes.dtype, devices.device,
)  # fmt: skip

# Compared by their contents.
CONTAINERS = (collections.OrderedDict, dict, list, set, collections.deque)
VIEWS: tuple[type, ...] = (types.MappingProxyType, type({}.keys()), type({}.values()), type({}.items()))
CACHE = type(functools.cache(abs))

# Compared by identity. A call that draws from one is not replayed.
GENERATORS = (random.Random, np.random.RandomState, np.random.Generator)

# What the objects that wrap others hold.
PARTS: dict[Any, tuple[str, ...]] = {
    types.MethodType: ("__func__", "__self__"),
    (types.BuiltinMethodType, types.MethodWrapperType): ("__name__", "__self__"),
    (types.MethodDescriptorType, types.WrapperDescriptorType): ("__name__", "__objclass__"),
    functools.partial: ("func", "args", "keywords"),
    property: ("fget", "fset", "fdel"),
    functools.cached_property: ("func",),
    (staticmethod, classmethod): ("__func__",),
    slice: ("start", "stop", "step"),
}

# Compared by identity, as they never change.
_IMMUTABLE = (
    type(NotImplemented), types.CodeType, types.GenericAlias, types.UnionType, types.GetSetDescriptorType,
    types.MemberDescriptorType, type(vars(code.Uses)["globals"]), type(vars(abc.ABC)["_abc_impl"]),
    operator.itemgetter, re.Pattern, np.ufunc, type(np.concatenate),
)  # fmt: skip

# Packages whose functions' results depend only on their arguments, so their code needs no reading.
_STATELESS = {
    "abc", "bisect", "builtins", "cmath", "collections", "collections_abc", "contextlib", "copy", "dataclasses", "enum",
    "fractions", "functools", "gradpy", "heapq", "inspect", "itertools", "json", "math", "ml_dtypes", "numbers",
    "numpy", "operator", "re", "statistics", "string", "struct", "textwrap", "types", "typing", "typing_extensions",
    "warnings",
}  # fmt: skip
_STATELESS_FUNCTIONS = (os.fspath, sys.intern, sys.exit)
# These read all of an object's fields, without naming them.
REFLECTIVE_FUNCTIONS = (copy.copy, copy.deepcopy, dataclasses.replace, dataclasses.asdict, dataclasses.astuple)
_STATEFUL_FUNCTIONS = {
    "builtins": {"__import__", "breakpoint", "eval", "exec", "globals", "input", "open"},
    "numpy": {"fromfile", "fromregex", "genfromtxt", "load", "loadtxt", "save", "savetxt", "savez", "savez_compressed"},
    "inspect": {"currentframe", "stack"},
}

INTERNAL = tuple(f"gradpy.{name}" for name in ("backends", "core", "engine", "formula", "ops", "primitives"))
# Their objects hold nothing that a replay depends on.
_OPAQUE = (*INTERNAL, "gradpy.distributed", "gradpy.nn.parallel.reducer", "gradpy.profiler", "typing")
_INSTALLED = tuple(map(sysconfig.get_path, ("stdlib", "platstdlib", "purelib", "platlib")))
_HEAP_TYPE = 1 << 9
_NATIVE_MEMBERS = (types.MethodDescriptorType, types.WrapperDescriptorType, types.BuiltinFunctionType)


def _package(module: object) -> str:
    return str(module).partition(".")[0].lstrip("_")


def is_stateless(module: object) -> bool:
    return _package(module) in _STATELESS and not str(module).startswith("numpy.random")


def is_trusted(namespace: Any) -> bool:
    """Whether the module with these globals is a stateless one, and not a file of the user's that has its name."""
    name = namespace.get("__name__")
    if str(name).startswith("namedtuple_"):  # a constructor that `collections` wrote
        return True
    return is_stateless(name) and (_package(name) == "gradpy" or not is_users(namespace))


def is_users(namespace: Any) -> bool:
    """Whether the module with these globals is neither gradpy's, nor Python's, nor an installed one."""
    package, file = str(namespace.get("__name__")).partition(".")[0], namespace.get("__file__")
    return package != "gradpy" and (
        not str(file).startswith(_INSTALLED) if file else package not in sys.stdlib_module_names
    )


def namespace_of(kind: type) -> Any:
    return getattr(sys.modules.get(kind.__module__), "__dict__", {"__name__": kind.__module__})


def is_opaque(value: object) -> bool:
    kind = type(value)
    if value is sys.stdout or value is sys.stderr:  # printing is not replayed
        return True
    return kind is object or isinstance(value, _IMMUTABLE) or str(kind.__module__).startswith(_OPAQUE)


def native_base(kind: type) -> type:
    """The nearest of its bases that is written in C."""
    return next(base for base in kind.__mro__ if _is_native(base))


def _is_native(kind: type) -> bool:
    if kind.__module__ == "typing":  # `Generic` adds no state
        return False
    owners = (getattr(x, "__objclass__", None) or x.__self__ for x in vars(kind).values() if type(x) in _NATIVE_MEMBERS)
    return not kind.__flags__ & _HEAP_TYPE or any(owner is kind for owner in owners)


def is_understood(value: Any) -> bool:
    if isinstance(value, (types.BuiltinFunctionType, types.FunctionType)):
        if value.__name__ in _STATEFUL_FUNCTIONS.get(_package(value.__module__), ()):
            return False
        owner = getattr(value, "__self__", value)  # a method's object is judged for itself
        module = owner.__name__ if isinstance(owner, types.ModuleType) else value.__module__ if owner is None else None
        return module is None or is_stateless(module) or value in _STATELESS_FUNCTIONS
    if isinstance(value, type):
        return is_stateless(native_base(value).__module__) or issubclass(
            value, (*_IMMUTABLE, BaseException, decimal.Decimal)
        )
    if isinstance(value, (np.ndarray, np.void)):  # a record is a view
        return type(value) is np.ndarray and not value.dtype.hasobject
    if isinstance(value, random.SystemRandom) or (
        isinstance(value, np.ufunc) and value.__name__.endswith("(vectorized)")
    ):
        return False  # `frompyfunc` hides its function
    listed = (*GENERATORS, *PLAIN, *CONTAINERS, *VIEWS, *PARTS, CACHE, tuple, frozenset, bytearray, types.ModuleType)
    return isinstance(value, listed) or is_opaque(value) or native_base(type(value)) in (object, types.SimpleNamespace)


def objection_to(value: Any, name: str) -> str:
    """Why a call that uses an object which is not understood runs eagerly. It completes a sentence that starts "it"."""
    kind = value if isinstance(value, type) else type(value)
    if issubclass(kind, random.Random) or str(getattr(value, "__module__", kind.__module__)).startswith("numpy.random"):
        return f"draws random numbers from Python or NumPy, through {name}. Use gradpy's"
    if (isinstance(value, Iterator) and not hasattr(value, "close")) or isinstance(value, types.GeneratorType):
        return f"uses the iterator {name}"
    what = "" if callable(value) and hasattr(value, "__name__") else f"the {kind.__name__} "
    return f"uses {what}{name}, which has state where capture cannot see"


def functions_in(member: Any) -> Iterator[types.FunctionType]:
    """Those that run when a member of a class is used."""
    for kind, parts in PARTS.items():
        for part in parts if isinstance(member, kind) else ():
            yield from functions_in(getattr(member, part, None))
    if isinstance(member, types.FunctionType):
        yield member
    if isinstance(member, (types.FunctionType, CACHE)) and "__wrapped__" in vars(member):
        yield from functions_in(vars(member)["__wrapped__"])


@functools.lru_cache(maxsize=1024)
def trusted_attributes(kind: type) -> frozenset[str]:
    """The attributes that the methods of its trusted bases use."""
    names: set[str] = set()
    for base in (each for each in kind.__mro__ if is_trusted(namespace_of(each))):
        names.update(getattr(base, "__annotations__", ()))
        for function in (each for member in vars(base).values() for each in functions_in(member)):
            names |= code.uses(function.__code__).names
    return frozenset(names)
