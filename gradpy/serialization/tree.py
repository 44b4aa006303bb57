"""The tables of the nodes in a checkpoint's JSON tree, which `docs/checkpoints.md` specifies.

Every later release must read these nodes: add new types, and never change what an old one means.
"""

from __future__ import annotations

import pathlib
from argparse import Namespace
from collections import Counter, OrderedDict
from collections.abc import Callable
from datetime import date, datetime
from types import SimpleNamespace
from typing import Any

from gradpy.core import devices, dtypes
from gradpy.core.shapes import Size
from gradpy.serialization.source import Unreadable

Node = dict[str, Any]


def dtype_named(name: str) -> dtypes.dtype:
    if name not in dtypes.ALL:
        raise Unreadable(f"it names the unknown dtype {name!r}. Upgrade gradpy.")
    return dtypes.ALL[name]


COLLECTIONS: dict[str, Any] = {"size": Size, "tuple": tuple, "set": set, "frozenset": frozenset}
MAPPINGS: dict[str, Any] = {"ordered_dict": OrderedDict, "counter": Counter, "dict": dict}
NAMESPACES: dict[str, Any] = {"namespace": Namespace, "simple_namespace": SimpleNamespace}
# Values that are saved as text: their class, how to write one, and how to read it.
TEXTS: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "float": (float, float.__repr__, float),
    "complex": (complex, complex.__repr__, complex),
    "dtype": (dtypes.dtype, lambda dtype: dtype.name, dtype_named),
    "device": (devices.device, devices.stored_name, devices.device),
    "path": (pathlib.PurePath, pathlib.PurePath.as_posix, pathlib.Path),
    "datetime": (datetime, datetime.isoformat, datetime.fromisoformat),
    "date": (date, date.isoformat, date.fromisoformat),
    "range": (range, lambda r: f"{r.start} {r.stop} {r.step}", lambda text: range(*map(int, text.split()))),
}
