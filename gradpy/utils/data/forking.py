"""Copies a data set within one process, as nearly as can be the way a fork would.

`copy.deepcopy` does not serve: it fails at a lock or an open file, leaves closures shared, follows a `__getstate__`
that was written for pickling, and copies every tensor at once. Here, what cannot be copied is shared, as are the
things through which workers reach the outside: files, locks, queues, loggers and shared memory.
"""

from __future__ import annotations

import argparse
import array
import ast
import copy
import enum
import functools
import io
import itertools
import os
import random
import sys
import tempfile
import types
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO, Any, TypeVar

import numpy as np

from gradpy._tensor import Tensor, sharing
from gradpy.ops.generator import Generator, is_default
from gradpy.primitives.lending import lazy_copy
from gradpy.utils.data.dataset import Dataset

T = TypeVar("T")

_MAPPED_BYTES = 4 << 20  # from this size on, the workers' copies of an array share the pages that they do not write
_MOST_MAPPED = 128  # each mapping keeps a file open
_ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes, range, frozenset, object})
_CONTAINERS = (OrderedDict, defaultdict, dict, list, set, deque)
_SELF_CONTAINED = (random.Random, np.random.RandomState, np.random.Generator, array.array, bytearray)
_RECORDS = (types.SimpleNamespace, argparse.Namespace)
_MACHINERY = ("_tensor", "backends", "compiler.compiled", "core", "distributed", "engine", "formula", "ops", "profiler")
# Each worker's turn has its own state in these.
_SEEDED = (random.random.__self__, np.random.rand.__self__)  # type: ignore[attr-defined]


class Forker:
    """Makes the copies for one set of workers."""

    def __init__(self) -> None:
        self._files: dict[int, IO[bytes]] = {}  # by the id of the array that each holds
        self._mapped = 0

    def fork(self, root: T) -> T:
        return _Fork(self._array).run(root)

    def __del__(self) -> None:
        for each in self._files.values():
            each.close()

    def _array(self, values: np.ndarray) -> np.ndarray:
        if values.nbytes < _MAPPED_BYTES or type(values) is not np.ndarray or self._mapped >= _MOST_MAPPED:
            return values.copy("K")
        if id(values) not in self._files:
            file = _scratch_file()
            values.tofile(file)
            file.flush()
            self._files[id(values)] = file
        self._mapped += 1
        return np.asarray(np.memmap(self._files[id(values)], values.dtype, "c", shape=values.shape))


def _scratch_file() -> IO[bytes]:
    if hasattr(os, "memfd_create"):  # which needs no disk
        return os.fdopen(os.memfd_create("gradpy"), "w+b")
    return tempfile.TemporaryFile()


class _Fork:
    """One copy. Objects are made empty and filled later, so that neither cycles nor long chains are a problem."""

    def __init__(self, copy_array: Callable[[np.ndarray], np.ndarray]) -> None:
        self._copy_array = copy_array
        self._copies: dict[int, Any] = {}
        self._originals: list[Any] = []  # keeps their ids from being used again
        self._storages: dict[Any, Any] = {}
        self._unfilled: list[tuple[Any, Any]] = []
        self._hashing: list[Callable[[], None]] = []  # last, as a key's hash may depend on its attributes

    def run(self, root: T) -> T:
        result: T = self._of(root)
        while self._unfilled:
            self._fill(*self._unfilled.pop())
        for insert in self._hashing:
            insert()
        return result

    def _of(self, value: Any) -> Any:
        if type(value) in _ATOMS:
            return value
        if id(value) not in self._copies:
            self._copies[id(value)] = self._make(value)
            self._originals.append(value)
        return self._copies[id(value)]

    def _make(self, value: Any) -> Any:
        kind = type(value)
        if issubclass(kind, (type, enum.Enum, io.IOBase)) or any(value is each for each in _SEEDED):
            return value
        if issubclass(kind, Tensor):
            return self._tensor(value)
        if issubclass(kind, np.ndarray):
            return self._numpy(value)
        if issubclass(kind, Generator):
            return value if is_default(value) else copy.copy(value)
        if issubclass(kind, tuple):
            items = [self._of(each) for each in value]
            return value if all(new is old for new, old in zip(items, value)) else tuple.__new__(kind, items)
        if kind is types.MethodType:
            return types.MethodType(self._of(value.__func__), self._of(value.__self__))
        if kind is functools.partial:
            keywords = {name: self._of(each) for name, each in value.keywords.items()}
            return functools.partial(self._of(value.func), *self._of(value.args), **keywords)
        if kind is types.FunctionType:
            return self._function(value)
        if kind is types.CellType:
            return self._to_fill(value, types.CellType())
        with suppress(Exception):  # it cannot be copied
            return self._object(value)
        return value

    def _to_fill(self, original: Any, empty: Any) -> Any:
        self._unfilled.append((original, empty))
        return empty

    def _tensor(self, tensor: Tensor) -> Tensor:
        if tensor.requires_grad:  # it is being trained, and a batch's gradient must reach it
            return tensor
        if sharing.is_shared(tensor._array.storage):
            return tensor
        return self._to_fill(tensor, lazy_copy(tensor, self._storages, self._of)._retyped(type(tensor)))

    def _numpy(self, values: np.ndarray) -> np.ndarray:
        if values.dtype == object:
            return self._to_fill(values, values.copy())
        if values.dtype.hasobject:
            return values.copy()
        if not values.flags.writeable or not _is_private(values):
            return values
        whole = values.base
        if type(whole) is type(values) is np.ndarray and whole.flags.c_contiguous and values.size:
            offset = values.ctypes.data - whole.ctypes.data  # a view stays one, or overlapping windows would multiply
            return np.ndarray(values.shape, values.dtype, self._of(whole), offset, values.strides)
        return self._copy_array(values)

    def _function(self, function: types.FunctionType) -> types.FunctionType:
        defaults = (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
        if not function.__closure__ and self._of(defaults) is defaults:
            return function
        if _is_machinery(function.__globals__.get("__name__", "")):
            return function
        cells = tuple(map(self._of, function.__closure__ or ()))
        result = types.FunctionType(function.__code__, function.__globals__, function.__name__, None, cells)
        return self._to_fill(function, result)

    def _object(self, value: Any) -> Any:
        kind: Any = type(value)
        if issubclass(kind, _SELF_CONTAINED):
            return copy.deepcopy(value)
        if kind is itertools.count:  # from Python 3.14 on, only its repr tells where it stands
            return itertools.count(*ast.literal_eval(f"[{repr(value)[6:-1]}]"))
        if base := next((each for each in _CONTAINERS if issubclass(kind, each)), None):
            return self._to_fill(value, base.__new__(kind))
        if issubclass(kind, _RECORDS):
            return self._to_fill(value, kind.__new__(kind))
        if _is_machinery(kind.__module__) and kind.__module__ != "collections":
            return copy.copy(value) if issubclass(kind, Iterator) and not hasattr(kind, "close") else value
        if issubclass(kind, Dataset) or (hasattr(kind, "__getitem__") and _holds_tensor(value)):
            if hasattr(kind, "__del__"):  # it would close what the copy shares with the original
                kind = type(kind.__name__, (kind,), {"__del__": lambda self: None, "__module__": kind.__module__})
        elif hasattr(kind, "__del__") or not (_attributes(value) or callable(value) or hasattr(kind, "__getitem__")):
            return value  # it owns something outside, or is a sentinel
        elif hasattr(kind, "__deepcopy__") or hasattr(kind, "__array_interface__"):  # a table, or a picture
            return copy.deepcopy(value)
        return self._to_fill(value, object.__new__(kind))  # raises if part of it is written in C

    def _fill(self, original: Any, result: Any) -> None:
        kind = type(original)
        if kind is types.CellType:
            with suppress(ValueError):  # it is empty
                result.cell_contents = self._of(original.cell_contents)
        elif issubclass(kind, np.ndarray):
            for index, each in np.ndenumerate(original):
                result[index] = self._of(each)
        elif issubclass(kind, Tensor):
            vars(result).update({name: self._of(each) for name, each in vars(original).items()})
        else:
            if kind is types.FunctionType:
                result.__defaults__, result.__kwdefaults__ = map(
                    self._of, (original.__defaults__, original.__kwdefaults__)
                )
            self._fill_items(original, result)
            self._fill_attributes(original, result)

    def _fill_items(self, original: Any, result: Any) -> None:
        """Through the built-in classes, as a subclass's methods may need attributes that are not there yet."""
        kind = type(original)
        if issubclass(kind, dict):
            base: Any = OrderedDict if issubclass(kind, OrderedDict) else dict
            pairs = [(self._of(key), self._of(each)) for key, each in base.items(original)]
            self._hashing.append(functools.partial(_insert, base, result, pairs))
        elif issubclass(kind, set):
            self._hashing.append(functools.partial(set.update, result, [self._of(each) for each in original]))
        elif issubclass(kind, list):
            list.extend(result, map(self._of, list.__iter__(original)))
        elif issubclass(kind, deque):
            deque.__init__(result, map(self._of, original), original.maxlen)

    def _fill_attributes(self, original: Any, result: Any) -> None:
        if issubclass(type(original), dict) and _own_dict(original) is original:
            object.__setattr__(result, "__dict__", result)  # its items are its attributes
            return
        for name, each in _attributes(original).items():
            if isinstance(name, str):
                vars(result)[name] = self._of(each)
            else:
                name.__set__(result, self._of(each))


def _insert(base: Any, mapping: Any, pairs: list[tuple[Any, Any]]) -> None:
    for key, value in pairs:
        base.__setitem__(mapping, key, value)


def _own_dict(value: Any) -> Any:
    try:
        return object.__getattribute__(value, "__dict__")  # a proxy's `__getattr__` would give another object's
    except AttributeError:
        return {}


def _attributes(value: Any) -> dict[Any, Any]:
    """By name, or for a slot by its descriptor."""
    found = dict(_own_dict(value))
    for base in type(value).__mro__:
        for member in vars(base).values() if "__slots__" in vars(base) or base is defaultdict else ():
            if type(member) is types.MemberDescriptorType:
                with suppress(AttributeError):  # it is empty
                    found[member] = member.__get__(value)
    return found


def _holds_tensor(value: Any) -> bool:
    return any(isinstance(each, Tensor) for each in _attributes(value).values())


def _is_machinery(module: str) -> bool:
    """Whether a module's objects are Python's or gradpy's own, and hold none of the user's data."""
    if module.startswith(tuple(f"gradpy.{name}" for name in _MACHINERY)):
        return True
    if module.partition(".")[0] not in sys.stdlib_module_names:
        return False
    file = getattr(sys.modules.get(module), "__file__", None)  # a user's module may have such a name too
    return not file or file.startswith(sys.base_prefix)


def _is_private(values: np.ndarray) -> bool:
    """False for an array over a file or over shared memory, whose writes other processes would see."""
    owner: Any = values
    while (base := getattr(owner, "base", None)) is not None:
        owner = base
    owner = owner.obj if isinstance(owner, memoryview) else owner
    return type(owner).__module__.partition(".")[0] not in ("mmap", "ctypes", "multiprocessing")
