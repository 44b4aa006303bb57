"""Nested values as a JSON tree plus named arrays, and back. `docs/checkpoints.md` specifies the nodes.

Every later release must read these nodes: add new types, and never change what an old one means.
"""

from __future__ import annotations

import dataclasses
import json
import math
import pathlib
from argparse import Namespace
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from collections.abc import Callable, Iterable
from datetime import date, datetime
from types import SimpleNamespace
from typing import Any

import numpy as np

from gradpy._tensor import Tensor
from gradpy.core import devices, dtypes
from gradpy.core.shapes import Size
from gradpy.nn import Parameter
from gradpy.ops import creation
from gradpy.primitives.memory import values_of
from gradpy.serialization import elements
from gradpy.serialization.container import Entries
from gradpy.serialization.location import Place
from gradpy.serialization.plain_values import FACTORIES
from gradpy.serialization.source import Unreadable

Path = tuple[Any, ...]  # the keys and indices that lead to a value

# In each table a class comes before its bases. Any other subclass is saved as the first that it inherits from.
_COLLECTIONS: dict[str, Any] = {"size": Size, "tuple": tuple, "set": set, "frozenset": frozenset}
_MAPPINGS: dict[str, Any] = {"ordered_dict": OrderedDict, "counter": Counter, "dict": dict}
_NAMESPACES: dict[str, Any] = {"namespace": Namespace, "simple_namespace": SimpleNamespace}
# Values that are saved as text: their class, how to write one, and how to read it.
_TEXTS: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "float": (float, float.__repr__, float),
    "complex": (complex, complex.__repr__, complex),
    "dtype": (dtypes.dtype, lambda dtype: dtype.name, lambda name: _dtype(name)),
    "device": (devices.device, devices.stored_name, devices.device),
    "path": (pathlib.PurePath, pathlib.PurePath.as_posix, pathlib.Path),
    "datetime": (datetime, datetime.isoformat, datetime.fromisoformat),
    "date": (date, date.isoformat, date.fromisoformat),
    "range": (range, lambda r: f"{r.start} {r.stop} {r.step}", lambda text: range(*map(int, text.split()))),
}

# The dtypes that a reader of format 1 knows by name. As a value, though not for a meta tensor, it knows two more.
_FIRST_DTYPES = {"bool", "uint8", "int32", "int64", "float32", "float64"}
_FIRST_VALUES = _FIRST_DTYPES | {"float16", "bfloat16"}


def encode(value: Any) -> tuple[str, Entries, int]:
    """The tree, the entries, and the oldest format that can hold them."""
    encoder = _Encoder()
    return json.dumps(encoder.node(value, (), ()), separators=(",", ":")), encoder.entries, encoder.version


def decode(tree: str, entries: Entries, place: Place) -> Any:
    return _Decoder(entries, place).value(json.loads(tree))


class _Encoder:
    def __init__(self) -> None:
        self.entries: Entries = {}
        self.version = 1
        self.tensors: dict[Tensor, dict[str, Any]] = {}  # the node of each tensor met so far

    def node(self, value: Any, path: Path, parents: tuple[int, ...]) -> Any:
        if type(value) is np.ndarray or isinstance(value, (np.generic, np.memmap)):  # before float, a base of one
            return self.array(value, path)
        if value is None or isinstance(value, (int, str)) or (isinstance(value, float) and math.isfinite(value)):
            return value  # JSON writes a subclass as its base
        if isinstance(value, Tensor):
            return self.tensor(value, path)
        if isinstance(value, (bytes, bytearray)):
            return {"type": "bytes", "entry": self.store(np.frombuffer(value, np.uint8), path)}
        if isinstance(value, dtypes.dtype) and value.name not in _FIRST_VALUES:
            self.version = 2
        for tag, (kind, write, _) in _TEXTS.items():
            if isinstance(value, kind):
                return {"type": tag, "value": write(value)}
        if id(value) in parents:
            raise _refusal(path, "it contains itself")
        return self.container(value, path, (*parents, id(value)))

    def container(self, value: Any, path: Path, parents: tuple[int, ...]) -> Any:
        def each_of(values: Iterable[Any]) -> list[Any]:
            return [self.node(each, (*path, i), parents) for i, each in enumerate(values)]

        def pairs_of(mapping: dict[Any, Any]) -> list[Any]:
            return [[self.node(part, (*path, key), parents) for part in (key, each)] for key, each in mapping.items()]

        name = type(value).__name__
        if hasattr(type(value), "state_dict"):
            raise _refusal(path, f"a checkpoint cannot hold a whole {name}. Save its state_dict() instead")
        if isinstance(value, list):
            return each_of(value)
        if isinstance(value, deque):
            return {"type": "deque", "items": each_of(value), "maxlen": value.maxlen}
        if isinstance(value, defaultdict) and value.default_factory in FACTORIES.values():
            return {"type": "default_dict", "items": pairs_of(value), "factory": value.default_factory.__name__}  # type: ignore[union-attr]
        if isinstance(value, tuple) and hasattr(value, "_asdict"):
            return {"type": "named_tuple", "items": pairs_of(value._asdict()), "name": name}
        if tag := _tag(value, _COLLECTIONS):
            return {"type": tag, "items": each_of(value)}
        if tag := _tag(value, _MAPPINGS):
            return {"type": tag, "items": pairs_of(value)}
        if tag := _tag(value, _NAMESPACES):
            return {"type": tag, "items": pairs_of(vars(value))}
        if dataclasses.is_dataclass(type(value)):
            fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
            return {"type": "simple_namespace", "items": pairs_of(fields | getattr(value, "__dict__", {}))}
        raise _refusal(path, f"a checkpoint cannot hold a value of type {name}. Convert it to tensors or plain values")

    def array(self, value: np.ndarray | np.generic, path: Path) -> dict[str, Any]:
        values, is_array = np.asarray(value), isinstance(value, np.ndarray)
        if values.dtype.name in dtypes.ALL:
            return {"type": "numpy_array" if is_array else "numpy_scalar", "entry": self.store(values, path)}
        if values.dtype.kind not in "cUSmM":
            raise _refusal(path, f"it has NumPy's dtype {values.dtype}. Convert it with tolist()")
        entry = self.store(np.frombuffer(values.tobytes(), np.uint8), path)
        shape = list(values.shape) if is_array else None
        return {"type": "numpy_bytes", "entry": entry, "dtype": values.dtype.str, "shape": shape}

    def tensor(self, tensor: Tensor, path: Path) -> dict[str, Any]:
        if tensor in self.tensors:
            if len(path) == 1 and isinstance(path[0], str) and not tensor.is_meta:
                self.store(values_of(tensor), path)  # other programs must find every key of a flat dict
            return self.tensors[tensor]
        node = self.tensors[tensor] = {
            "type": "parameter" if isinstance(tensor, Parameter) else "tensor",
            "id": len(self.tensors),
            # Adapters are numbered differently on each machine, so the one in use is just "gpu".
            "device": "gpu" if tensor.device == devices.device("gpu") else devices.stored_name(tensor.device),
            "requires_grad": tensor.requires_grad,
        }
        if tensor.is_meta:
            node.update(dtype=tensor.dtype.name, shape=list(tensor.shape))
            if tensor.dtype.name not in _FIRST_DTYPES:
                self.version = 2
        else:
            node.update(entry=self.store(values_of(tensor), path))
        return node

    def store(self, values: np.ndarray, path: Path) -> str:
        """Add an entry named after its path. The tree records the name, so any free one will do."""
        name = wanted = ".".join(map(str, path or ["tensor"])).encode(errors="replace").decode()
        clashes = 0
        while name in self.entries or name == "__metadata__":
            clashes += 1
            name = f"{wanted}~{clashes}"
        self.entries[name] = values
        if values.dtype.name in elements.FOREIGN:  # a reader of format 1 would call the file corrupt
            self.version = 2
        return name


def _tag(value: Any, kinds: dict[str, Any]) -> str | None:
    return next((tag for tag, kind in kinds.items() if isinstance(value, kind)), None)


def _refusal(path: Path, reason: str) -> TypeError:
    return TypeError(f"save(): cannot save obj{''.join(f'[{key!r}]' for key in path)}: {reason}.")


class _Decoder:
    def __init__(self, entries: Entries, place: Place) -> None:
        self.entries = entries
        self.place = place
        self.tensors: dict[int, Tensor] = {}

    def value(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.value(each) for each in node]
        if not isinstance(node, dict):
            return node
        match node["type"]:
            case tag if tag in _COLLECTIONS:
                return _COLLECTIONS[tag](self.value(node["items"]))
            case tag if tag in _MAPPINGS:
                return _MAPPINGS[tag](dict(self.value(node["items"])))
            case tag if tag in _NAMESPACES:
                namespace = _NAMESPACES[tag]()
                vars(namespace).update(self.value(node["items"]))
                return namespace
            case tag if tag in _TEXTS:
                return _TEXTS[tag][2](node["value"])
            case "deque":
                return deque(self.value(node["items"]), node["maxlen"])
            case "default_dict":
                return defaultdict(FACTORIES[node["factory"]], self.value(node["items"]))
            case "named_tuple":
                fields = dict(self.value(node["items"]))
                return namedtuple(node["name"], list(fields), rename=True)(*fields.values())
            case "numpy_bytes":
                values = np.frombuffer(self.entries[node["entry"]], node["dtype"])
                return values[0] if node["shape"] is None else values.reshape(node["shape"])
            case "bytes":
                return self.entries[node["entry"]].tobytes()
            case "numpy_array":
                return self.entries[node["entry"]]
            case "numpy_scalar":
                return self.entries[node["entry"]][()]
            case "tensor" | "parameter":
                if node["id"] not in self.tensors:
                    self.tensors[node["id"]] = self.tensor(node)
                return self.tensors[node["id"]]
        raise Unreadable(f"it holds a value of the unknown type {node['type']!r}. Upgrade gradpy.")

    def tensor(self, node: dict[str, Any]) -> Tensor:
        if node["device"] == "meta":
            tensor = creation.empty(node["shape"], dtype=_dtype(node["dtype"]), device="meta")
        else:
            tensor = self.place(elements.tensor_of(self.entries[node["entry"]]), node["device"])
        if node["type"] == "parameter":
            return Parameter(tensor, node["requires_grad"])
        return tensor.requires_grad_(node["requires_grad"])


def _dtype(name: str) -> dtypes.dtype:
    if name not in dtypes.ALL:
        raise Unreadable(f"it names the unknown dtype {name!r}. Upgrade gradpy.")
    return dtypes.ALL[name]
