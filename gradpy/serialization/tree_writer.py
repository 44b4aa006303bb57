"""Any value as a JSON tree plus named arrays, in the oldest format that can hold it."""

from __future__ import annotations

import json
import math
from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import numpy as np

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.core.unpickler import listed_name
from gradpy.nn import Parameter
from gradpy.primitives.memory import values_of
from gradpy.serialization import classes, elements, location, names, reducing
from gradpy.serialization.container import Entries
from gradpy.serialization.names import Name
from gradpy.serialization.objects import ObjectBuilder
from gradpy.serialization.reducing import NEW, Parts, Reducer, Unsavable
from gradpy.serialization.tree import COLLECTIONS, MAPPINGS, NAMESPACES, TEXTS, Node

Path = tuple[Any, ...]  # the keys and indices that lead to a value

# The dtypes that a reader of format 1 knows by name. As a value, though not for a meta tensor, it knows two more.
_FIRST_DTYPES = {"bool", "uint8", "int32", "int64", "float32", "float64"}
_FIRST_VALUES = _FIRST_DTYPES | {"float16", "bfloat16"}
_TAGS = {kind: tag for tag, kind in (COLLECTIONS | MAPPINGS | NAMESPACES).items()}


def encode(value: Any) -> tuple[str, Entries, int]:
    """The tree, the entries and the format."""
    encoder = _Encoder()
    root = encoder.node(value, ())
    encoder.reducer.check()
    for group in _sharing_memory([each for each in encoder.tensors.values() if not each.tensor.is_meta]):
        encoder.store_together(group)
    return json.dumps(root, separators=(",", ":"), default=_List.written), encoder.entries, encoder.version


@dataclass
class _List:
    """A list is JSON's own, unless something refers to it."""

    node: Node

    def written(self) -> Any:
        return self.node if "label" in self.node else self.node["items"]


@dataclass
class _Met:
    """A tensor, with each place where it occurs. Their nodes are completed once all the tensors are known."""

    tensor: Tensor
    paths: list[Path] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)


class _Encoder:
    def __init__(self) -> None:
        self.entries: Entries = {}
        self.version = 1
        self.reducer = Reducer()
        self.tensors: dict[int, _Met] = {}
        self.met: dict[int, tuple[Any, Node]] = {}  # by id. Holding each value keeps its id from being used again.
        self.labels = 0

    def node(self, original: Any, path: Path) -> Any:
        if type(original) in (type(None), bool, int, str) or (type(original) is float and math.isfinite(original)):
            return original
        if id(original) in self.met:
            return self.reference(self.met[id(original)][1])
        try:
            return self.first_node(original, self.reducer.simplified(original), path)
        except Unsavable as error:
            if str(error).startswith("save()"):
                raise
            raise Unsavable(f"save(): cannot save obj{''.join(f'[{key!r}]' for key in path)}: {error}.") from None

    def reference(self, node: Node) -> Node:
        if "entry" in node:  # one entry gives one array
            return node
        self.version, self.labels = 2, self.labels + 1
        return {"type": "reference", "to": node.setdefault("label", self.labels)}

    def first_node(self, original: Any, value: Any, path: Path) -> Any:
        if value is not original and (type(value) in (int, str, float) or id(value) in self.met):
            return self.node(value, path)
        if reducing.is_dense(value):
            return self.tensor(value, path)
        if reducing.is_named(value):
            return self.name(self.reducer.name(value))
        if isinstance(value, dtypes.dtype) and value.name not in _FIRST_VALUES:
            self.version = 2
        for tag, (kind, write, _) in TEXTS.items():
            if type(value) is kind or (isinstance(value, kind) and not isinstance(value, (float, np.generic))):
                return {"type": tag, "value": write(value)}
        node: Node = {}
        if not isinstance(value, (tuple, frozenset, bytes, str, int, float, np.generic, Enum)):
            self.met[id(original)] = self.met[id(value)] = (original, value), node
        node.update(self.fields(value, path))
        return _List(node) if type(value) is list else node

    def fields(self, value: Any, path: Path) -> Node:
        kind = type(value)
        if (kind is np.ndarray and value.dtype != object) or isinstance(value, np.generic):
            return self.array(value, path)
        if kind in (bytes, bytearray):
            return {"type": "bytes", "entry": self.store(np.frombuffer(value, np.uint8), path)}
        if kind is list:
            return {"type": "list", "items": self.each_of(value, path)}
        if kind is deque:
            return {"type": "deque", "items": self.each_of(value, path), "maxlen": value.maxlen}
        if kind is defaultdict and value.default_factory:
            factory = value.default_factory.__name__
            return {"type": "default_dict", "items": self.pairs_of(value.items(), path), "factory": factory}
        if tag := _TAGS.get(dict if kind is defaultdict else kind):
            if tag in COLLECTIONS:
                return {"type": tag, "items": self.each_of(value, path)}
            node = {"type": tag, "items": self.pairs_of((vars(value) if tag in NAMESPACES else value).items(), path)}
            if tag == "ordered_dict" and hasattr(value, "_metadata"):
                node["metadata"] = self.node(value._metadata, (*path, "_metadata"))
            return node
        # Format 1 has these two, without their classes.
        if classes.is_named_tuple(kind):
            items = self.pairs_of(zip(kind._fields, value), path)
            return {"type": "named_tuple", "items": items, "name": kind.__name__} | self.class_of(kind)
        if (classes.form_of(kind) or [""])[0] == "SimpleNamespace" and not classes.has_own_state(kind):
            items = self.pairs_of(reducing.attributes_of(value).items(), path)
            return {"type": "simple_namespace", "items": items} | self.class_of(kind)
        return self.object(value, path)

    def each_of(self, values: Iterable[Any], path: Path) -> list[Any]:
        return [self.node(each, (*path, i)) for i, each in enumerate(values)]

    def pairs_of(self, pairs: Iterable[tuple[Any, Any]], path: Path) -> list[Any]:
        places = [
            ((*path, key if isinstance(key, (str, int, tuple)) else i), key, each)
            for i, (key, each) in enumerate(pairs)
        ]
        return [[self.node(key, place), self.node(each, place)] for place, key, each in places]

    def class_of(self, kind: type) -> Node:
        if not names.is_findable(kind):
            return {}
        name = self.reducer.name(kind)
        return {"class": [name.module, name.name]}

    def name(self, name: Name) -> Node:
        self.version = 2
        form = self.reducer.forms.get(str(name))
        return {"type": "global", "module": name.module, "name": name.name} | ({"form": form} if form else {})

    def object(self, value: Any, path: Path) -> Node:
        parts = self.reducer.parts(value)
        if isinstance(parts, Name):
            return self.name(parts)
        if type(value) is object or not _is_loadable(parts):
            raise Unsavable(f"a value of type {type(value).__name__} could not be loaded without running code")
        make, *arguments = parts.arguments if parts.make is NEW else (parts.make, *parts.arguments)
        node = {"type": "object" if parts.make is NEW else "call", "of": self.node(make, path)}
        node["arguments"] = self.each_of(arguments, path)
        if parts.items is not None:
            node["items"] = self.each_of(parts.items, path)
        if parts.pairs is not None:
            node["pairs"] = self.pairs_of(parts.pairs, path)
        if parts.state is not None:
            node["state"] = self.node(parts.state, path)
        return node

    def array(self, value: np.ndarray | np.generic, path: Path) -> Node:
        values, is_array = np.asarray(value), isinstance(value, np.ndarray)
        if values.dtype.name in dtypes.ALL and values.dtype.kind != "c":
            return {"type": "numpy_array" if is_array else "numpy_scalar", "entry": self.store(values, path)}
        if values.dtype.kind not in "cUSmM":
            raise Unsavable(f"it has NumPy's dtype {values.dtype}. Convert it with tolist()")
        entry = self.store(np.frombuffer(values.tobytes(), np.uint8), path)
        shape = list(values.shape) if is_array else None
        return {"type": "numpy_bytes", "entry": entry, "dtype": values.dtype.str, "shape": shape}

    def tensor(self, tensor: Tensor, path: Path) -> Node:
        met = self.tensors.setdefault(id(tensor), _Met(tensor))
        node: Node = {
            "type": "parameter" if isinstance(tensor, Parameter) else "tensor",
            "id": met.nodes[0]["id"] if met.nodes else len(self.tensors) - 1,
            "device": location.saved_name(tensor),
            "requires_grad": tensor.requires_grad,
        }
        met.paths.append(path)
        met.nodes.append(node)
        if tensor.is_meta:
            node.update(dtype=tensor.dtype.name, shape=list(tensor.shape))
            if tensor.dtype.name not in _FIRST_DTYPES:
                self.version = 2
        if len(met.nodes) == 1:
            kind, state = self.reducer.tensor_parts(tensor)
            node.update(self.class_of(kind) if kind else {})
            if state is not None:
                node["state"] = self.node(state, path)
        return node

    def store_together(self, group: list[_Met]) -> None:
        """Give tensors that share memory one entry. That is one tensor's own, if it covers the others."""
        layouts = [each.tensor._array.layout for each in group]
        start, end = min(each.offset for each in layouts), max(each.end for each in layouts)
        tied = len(set(layouts)) == 1
        covers = [tied or (each.is_contiguous and each.numel == end - start) for each in layouts]
        owner = group[covers.index(True)] if any(covers) else None
        if owner:
            entry = self.store(values_of(owner.tensor), owner.paths[0])
        else:
            entry = self.store(elements.run_of(group[0].tensor, start, end - start), ("storage",))
        for met, layout in zip(group, layouts):
            fields: Node = {"entry": entry}
            if layout.dtype.name == "complex128":
                fields["dtype"] = layout.dtype.name
            if not tied and met is not owner:
                self.version = 2
                fields["view"] = [layout.shape, layout.strides, layout.offset - start]
            for number, (path, node) in enumerate(zip(met.paths, met.nodes)):
                node.update(fields)
                if len(path) == 1 and isinstance(path[0], str) and (met is not owner or number):
                    self.store(values_of(met.tensor), path)  # other programs must find every key of a flat dict

    def store(self, values: np.ndarray, path: Path) -> str:
        """Add an entry named after its path. The tree records the name, so any free one will do."""
        keys = [key for key in path if key not in ("_modules", "_parameters", "_buffers")]
        name = wanted = ".".join(map(str, keys or ["tensor"])).encode(errors="replace").decode()
        clashes = 0
        while name in self.entries or name == "__metadata__":
            clashes += 1
            name = f"{wanted}~{clashes}"
        if values.dtype.name in elements.FOREIGN or values.dtype.kind == "c":
            self.version = 2  # a reader of format 1 would call the file corrupt
        self.entries[name] = np.stack([values.real, values.imag], -1) if values.dtype == np.complex128 else values
        return name


def _sharing_memory(tensors: list[_Met]) -> list[list[_Met]]:
    """The tensors in groups, of one dtype each, whose ranges of addresses overlap."""
    storages = defaultdict(list)
    for met in tensors:
        array = met.tensor._array
        storages[array.storage if array.layout.numel else id(met), array.layout.dtype].append(met)
    groups: list[list[_Met]] = []
    for members in storages.values():
        end = 0
        for met in sorted(members, key=lambda each: each.tensor._array.layout.offset):
            layout = met.tensor._array.layout
            if layout.offset >= end:
                groups.append([])
            groups[-1].append(met)
            end = max(end, layout.end)
    return groups


def _is_loadable(parts: Parts) -> bool:
    """Whether `load` could make it: from a class, or with a function for which it has a stand-in."""
    if parts.make is NEW or isinstance(parts.make, (type, Name)):
        return True
    name = names.name_of(parts.make)
    return listed_name(name.module, name.name) in ObjectBuilder(True, {}, {}).names
