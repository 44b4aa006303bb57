"""The allow-list for Python's and NumPy's values in a pickle.

Each entry builds from data that the pickle has already supplied. None takes a size to allocate, an iterable that
could be endless, or a function to call.
"""

from __future__ import annotations

import datetime
import re
from argparse import Namespace
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from pickle import UnpicklingError
from types import SimpleNamespace
from typing import Any

import numpy as np

from gradpy.core import dtypes
from gradpy.core.unpickler import Allowed, Pending

# What a `defaultdict` may make its missing values with.
FACTORIES = {each.__name__: each for each in (bool, dict, float, int, list, set, str, tuple)}


def allowed(encoding: str) -> dict[str, Any]:
    """`encoding` is the one with which Python 2's strings were read."""
    arrays = _Arrays(encoding)
    constructors: dict[str, Callable[..., Any]] = {
        "_codecs.encode": lambda text, _: str.encode(text, "latin-1"),
        "argparse.Namespace": lambda: Namespace(),
        "builtins.bytearray": lambda data=b"": bytearray(memoryview(data)),
        "builtins.bytes": lambda: b"",
        "builtins.complex": complex,
        "builtins.frozenset": of_items(frozenset),
        "builtins.range": range,
        "builtins.set": of_items(set),
        "builtins.slice": slice,
        "builtins.xrange": range,
        "collections.Counter": of_items(Counter),
        "collections.OrderedDict": lambda items=(): OrderedDict(map(of_items(tuple), of_items(list)(items))),
        "collections.defaultdict": _defaultdict,
        "collections.deque": of_items(deque),
        "datetime.date": datetime.date,
        "datetime.datetime": datetime.datetime,
        "datetime.time": datetime.time,
        "datetime.timedelta": datetime.timedelta,
        "datetime.timezone": datetime.timezone,
        "numpy.core.multiarray._reconstruct": lambda *_: Pending(arrays.from_state),
        "numpy.core.multiarray.scalar": lambda dtype, data: arrays.from_data(data, dtype, (), "C")[()],
        "numpy.core.numeric._frombuffer": arrays.from_data,
        "numpy.dtype": lambda code, *_: Pending(partial(_dtype, code)),
        "pathlib.PosixPath": Path,
        "pathlib.PurePosixPath": PurePosixPath,
        "pathlib.PureWindowsPath": PureWindowsPath,
        "pathlib.WindowsPath": Path,
        "types.SimpleNamespace": lambda: SimpleNamespace(),
    }
    return (
        {f"builtins.{name}": kind for name, kind in FACTORIES.items()}
        | {"builtins.long": int, "builtins.unicode": str, "numpy.ndarray": np.ndarray}
        | {f"numpy.{name}": getattr(np, name) for name in dtypes.ALL if name in vars(np)}
        | {f"ml_dtypes.{name}": kind for name, kind in dtypes.ALL.items() if kind._foreign}
        | {name: Allowed(name, constructor) for name, constructor in constructors.items()}
    )


def of_items(kind: Callable[..., Any]) -> Callable[..., Any]:
    """`kind`, taking only a collection that is already in memory."""

    def build(items: Any = (), *rest: Any) -> Any:
        if not isinstance(items, (list, tuple, dict)):
            raise TypeError(f"expected a list of items, got a {type(items).__name__}")
        return kind(items, *rest)

    return build


def _defaultdict(factory: Any = None) -> defaultdict[Any, Any]:
    if factory is None:
        return defaultdict()
    name = (factory.name if isinstance(factory, Allowed) else getattr(factory, "__name__", "?")).removeprefix(
        "builtins."
    )
    if name not in FACTORIES:
        raise UnpicklingError(
            f"it holds a defaultdict of {name}, and only those of {', '.join(FACTORIES)} are supported"
        )
    return defaultdict(FACTORIES[name])


def _dtype(code: Any, state: tuple[Any, ...]) -> np.dtype:
    if isinstance(code, dtypes.dtype):
        if state[1] == ">":
            raise UnpicklingError(f"it holds big-endian NumPy values of type {code.name}, which are not supported")
        return code._numpy
    if code in ("M8", "m8"):
        unit, count = state[8][1][:2]
        return np.dtype(f"{'>' if state[1] == '>' else '<'}{code}[{int(count)}{unit.decode()}]")
    if not re.fullmatch(r"[biufcUSO][0-9]+", code):
        raise UnpicklingError(f"it holds NumPy values of type {code!r:.20}, and only numbers, times and strings load")
    return np.dtype(object if code[0] == "O" else (">" if state[1] == ">" else "<") + code)


class _Arrays:
    def __init__(self, encoding: str) -> None:
        self.encoding = encoding

    def from_state(self, state: tuple[Any, ...]) -> np.ndarray:
        shape, dtype, fortran, data = state[-4:]
        if isinstance(data, list):  # of objects
            return np.fromiter(data, object, len(data)).reshape(of_items(tuple)(shape))
        return self.from_data(data, dtype, shape, "F" if fortran else "C")

    def from_data(self, data: Any, dtype: np.dtype, shape: Any, order: Any) -> np.ndarray:
        if not dtype.itemsize:  # the scalar ""
            return np.zeros((), dtype)
        if isinstance(data, str):
            data = data.encode(self.encoding, "surrogateescape")
        return np.frombuffer(bytearray(memoryview(data)), dtype).reshape(of_items(tuple)(shape), order=order)
