"""Nested values as a JSON tree plus named arrays, and back. `docs/checkpoints.md` specifies the nodes.

Every later release must read these nodes: add new types, and never change what an old one means.
"""

from __future__ import annotations

import json
import math
from collections import Counter, OrderedDict
from collections.abc import Callable
from typing import Any

import numpy as np

from gradpy._tensor import Tensor
from gradpy.core import devices, dtypes
from gradpy.core.shapes import Size
from gradpy.nn import Parameter
from gradpy.ops import creation, host
from gradpy.serialization.container import ELEMENT_TYPES, Entries, Unreadable

Path = tuple[Any, ...]  # the keys and indices that lead to a value
Place = Callable[[Tensor, devices.device], Tensor]  # moves a cpu tensor, given the device it was saved from

# Types are matched exactly, since a subclass would come back as something else.
_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset, "size": Size}
_MAPPINGS: dict[str, Any] = {"dict": dict, "ordered_dict": OrderedDict, "counter": Counter}
_TAGS = {kind: tag for tag, kind in (_COLLECTIONS | _MAPPINGS).items()}
_PARSERS: dict[str, Callable[[str], Any]] = {"float": float, "dtype": dtypes.named, "device": devices.device}


def encode(value: Any) -> tuple[str, Entries]:
    encoder = _Encoder()
    return json.dumps(encoder.node(value, (), ()), separators=(",", ":")), encoder.entries


def decode(tree: str, entries: Entries, place: Place) -> Any:
    return _Decoder(entries, place).value(json.loads(tree))


class _Encoder:
    def __init__(self) -> None:
        self.entries: Entries = {}
        self.tensors: dict[Tensor, dict[str, Any]] = {}  # the node of each tensor met so far

    def node(self, value: Any, path: Path, parents: tuple[int, ...]) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, str):
            return value
        if kind is float:
            return value if math.isfinite(value) else {"type": "float", "value": str(value)}
        if kind is dtypes.dtype:
            return {"type": "dtype", "value": value.name}
        if kind is devices.device:
            return {"type": "device", "value": str(value)}
        if kind is bytes:
            return {"type": "bytes", "entry": self.store(np.frombuffer(value, np.uint8), path)}
        if kind is np.ndarray or isinstance(value, np.generic):
            if value.dtype.name not in ELEMENT_TYPES.values():
                raise _refusal(path, f"it has NumPy's dtype {value.dtype}, and only real numbers and bools are stored")
            tag = "numpy_array" if kind is np.ndarray else "numpy_scalar"
            return {"type": tag, "entry": self.store(np.asarray(value), path)}
        if kind in (Tensor, Parameter):
            return self.tensor(value, path)
        if kind is list or kind in _TAGS:
            if id(value) in parents:
                raise _refusal(path, "it contains itself")
            return self.container(value, path, (*parents, id(value)))
        advice = "Save its state_dict()" if hasattr(value, "state_dict") else "Convert it to tensors or plain values"
        raise _refusal(path, f"a checkpoint cannot hold a value of type {kind.__name__}. {advice}")

    def container(self, value: Any, path: Path, parents: tuple[int, ...]) -> Any:
        items: list[Any]
        if isinstance(value, dict):
            items = [[self.node(part, (*path, key), parents) for part in (key, each)] for key, each in value.items()]
        else:
            items = [self.node(each, (*path, i), parents) for i, each in enumerate(value)]
        return items if type(value) is list else {"type": _TAGS[type(value)], "items": items}

    def tensor(self, tensor: Tensor, path: Path) -> dict[str, Any]:
        if tensor in self.tensors:
            if len(path) == 1 and isinstance(path[0], str) and not tensor.is_meta:
                self.store(host.values_of(tensor), path)  # other programs must find every key of a flat dict
            return self.tensors[tensor]
        node = self.tensors[tensor] = {
            "type": "parameter" if type(tensor) is Parameter else "tensor",
            "id": len(self.tensors),
            # Adapters are numbered differently on each machine, so the one in use is just "gpu".
            "device": "gpu" if tensor.device == devices.device("gpu") else str(tensor.device),
            "requires_grad": tensor.requires_grad,
        }
        if tensor.is_meta:
            node.update(dtype=tensor.dtype.name, shape=list(tensor.shape))
        else:
            node.update(entry=self.store(host.values_of(tensor), path))
        return node

    def store(self, values: np.ndarray, path: Path) -> str:
        """Add an entry named after its path. The tree records the name, so any free one will do."""
        name = wanted = ".".join(map(str, path or ["tensor"])).encode(errors="replace").decode()
        clashes = 0
        while name in self.entries or name == "__metadata__":
            clashes += 1
            name = f"{wanted}~{clashes}"
        self.entries[name] = values
        return name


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
            case tag if tag in _PARSERS:
                return _PARSERS[tag](node["value"])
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
        raise Unreadable(f"it holds a value of the unknown type {node['type']!r}")

    def tensor(self, node: dict[str, Any]) -> Tensor:
        if node["device"] == "meta":
            tensor = creation.empty(node["shape"], dtype=dtypes.named(node["dtype"]), device="meta")
        else:
            tensor = self.place(tensor_of(node["entry"], self.entries), devices.device(node["device"]))
        if node["type"] == "parameter":
            return Parameter(tensor, node["requires_grad"])
        return tensor.requires_grad_(node["requires_grad"])


def tensor_of(name: str, entries: Entries) -> Tensor:
    """An entry as a cpu tensor."""
    values = entries[name]
    if values.dtype.name not in dtypes.ALL:
        raise Unreadable(f"{name!r} has elements of type {values.dtype.name}, which gradpy does not have")
    return host.from_numpy(values)
