"""A checkpoint's JSON tree and named arrays as the value that was saved."""

from __future__ import annotations

import json
from collections import defaultdict, deque, namedtuple
from typing import Any

import numpy as np

from gradpy._tensor import Tensor
from gradpy.core.plain_values import FACTORIES
from gradpy.nn import Parameter
from gradpy.ops import creation
from gradpy.serialization import elements, location
from gradpy.serialization.classes import Form
from gradpy.serialization.container import Entries
from gradpy.serialization.location import MapLocation
from gradpy.serialization.objects import ObjectBuilder
from gradpy.serialization.source import Unreadable, parsing
from gradpy.serialization.tree import COLLECTIONS, MAPPINGS, NAMESPACES, TEXTS, Node, dtype_named


def decode(tree: str, entries: Entries, map_location: MapLocation, weights_only: bool) -> Any:
    found: list[Node] = []
    with parsing():
        root = json.loads(tree, object_hook=lambda node: found.append(node) or node)  # type: ignore[func-returns-value]
        stored = {each["entry"]: each for each in found if each["type"] in ("tensor", "parameter") and "entry" in each}
    memory = {}
    for name, node in stored.items():  # outside `parsing`, as the file is not to blame for a bad `map_location`
        memory[name] = location.place(map_location, _stored_tensor(entries, node), node["device"])
    with parsing():
        builder = ObjectBuilder(weights_only, {}, {})
        return builder.finish(_Decoder(entries, memory, builder).value(root))


@parsing()
def _stored_tensor(entries: Entries, node: Node) -> Tensor:
    values = entries.pop(node["entry"])  # so that the host's copy is freed once a GPU has it
    return elements.tensor_of(values.view(np.complex128)[..., 0] if node.get("dtype") == "complex128" else values)


class _Decoder:
    def __init__(self, entries: Entries, memory: dict[str, Tensor], builder: ObjectBuilder) -> None:
        self.entries, self.memory, self.builder = entries, memory, builder
        self.tensors: dict[int, Tensor] = {}
        self.labelled: dict[int, Any] = {}

    def value(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.value(each) for each in node]
        if not isinstance(node, dict):
            return node
        match node["type"]:
            case "reference":
                return self.labelled[node["to"]]
            case "list" | "deque":
                sequence = self.label(node, deque(maxlen=node["maxlen"]) if node["type"] == "deque" else [])
                sequence.extend(self.value(node["items"]))
                return sequence
            case "set":
                members = self.label(node, set())
                members.update(self.value(node["items"]))
                return members
            case tag if tag in COLLECTIONS:
                return COLLECTIONS[tag](self.value(node["items"]))
            case tag if tag in MAPPINGS or tag == "default_dict":
                mapping: Any = MAPPINGS[tag]() if tag in MAPPINGS else defaultdict(FACTORIES[node["factory"]])
                self.builder.update(self.label(node, mapping), self.value(node["items"]))
                if "metadata" in node:
                    mapping._metadata = self.value(node["metadata"])
                return mapping
            case tag if tag in NAMESPACES:
                made = (
                    self.builder.new(self.kind(node, "SimpleNamespace"), ()) if "class" in node else NAMESPACES[tag]()
                )
                return self.builder.set_state(self.label(node, made), dict(self.value(node["items"])))
            case tag if tag in TEXTS:
                return TEXTS[tag][2](node["value"])
            case "named_tuple":
                fields = dict(self.value(node["items"]))
                if "class" in node:
                    return self.builder.new(self.kind(node, "namedtuple", *fields), tuple(fields.values()))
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
                return self.tensors[node["id"]] if node["id"] in self.tensors else self.tensor(node)
            case "global":
                return self.label(node, self.find(node["module"], node["name"], node.get("form")))
            case "object" | "call":
                return self.object(node)
        raise Unreadable(f"it holds a value of the unknown type {node['type']!r}. Upgrade gradpy.")

    def label(self, node: Node, value: Any) -> Any:
        """Called before a value is filled, as its contents may refer to it."""
        if "label" in node:
            self.labelled[node["label"]] = value
        return value

    def find(self, module: str, name: str, form: Form | None) -> Any:
        if form:
            self.builder.forms[f"{module}.{name}"] = form
        return self.builder.find(module, name)

    def kind(self, node: Node, *form: str) -> Any:
        module, name = node["class"]
        return self.find(module, name, list(form))

    def object(self, node: Node) -> Any:
        make = self.builder.new if node["type"] == "object" else self.builder.call
        made = self.label(node, make(self.value(node["of"]), tuple(self.value(node["arguments"]))))
        if "items" in node:
            self.builder.extend(made, self.value(node["items"]))
        if "pairs" in node:
            self.builder.update(made, self.value(node["pairs"]))
        return self.label(node, self.builder.set_state(made, self.value(node["state"]))) if "state" in node else made

    def tensor(self, node: Node) -> Tensor:
        if node["device"] == "meta":
            tensor = creation.empty(node["shape"], dtype=dtype_named(node["dtype"]), device="meta")
        else:
            tensor = self.memory[node["entry"]]
        tensor = (tensor.as_strided(*node["view"]) if "view" in node else tensor).detach()
        if node["type"] == "parameter":
            tensor = Parameter(tensor, node["requires_grad"])
        tensor.requires_grad_(node["requires_grad"])
        tensor = self.builder.tensor(self.kind(node, "Tensor") if "class" in node else Tensor, tensor)
        self.tensors[node["id"]] = tensor
        return self.builder.set_state(tensor, self.value(node.get("state")))
