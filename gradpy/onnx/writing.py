"""Writes a graph as ONNX's messages."""

from __future__ import annotations

import collections
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from gradpy.core import dtypes
from gradpy.onnx.errors import OnnxExporterError
from gradpy.onnx.graph import Value
from gradpy.onnx.runs import Trace

_SMALL = 16  # elements, of a constant that is shared by its value, and that the checker is shown


class Port(NamedTuple):
    """An input or an output."""

    name: str
    shape: Sequence[int | str]


def written(trace: Trace, inputs: list[Port], outputs: list[Port], opset: int, weights_as_inputs: bool) -> Any:
    names = _Names(dict(zip([*trace.inputs, *trace.outputs], [each.name for each in (*inputs, *outputs)])))
    nodes, stored, weights = [], {}, []
    for value in trace.values:
        if value.op == "Constant":
            stored[names.of_constant(value)] = value
        elif value.op == "Weight":
            weights.append(_described(names.of(value), value.dtype, value.data.layout.shape))
        elif value.op not in ("Input", "Result"):
            nodes.append(_node(value, names, opset))
    for port in outputs:
        _drop_identity(nodes, port.name, {each.name for each in (*inputs, *outputs)})
    given = [_described(port.name, x.dtype, port.shape) for port, x in zip(inputs, trace.inputs)] + weights
    results = [_described(port.name, x.dtype, port.shape) for port, x in zip(outputs, trace.outputs)]
    opsets = [helper.make_opsetid("", opset)]
    graph = helper.make_graph(nodes, "main_graph", given, results)
    version = helper.find_min_ir_version_for(opsets)
    model = helper.make_model(graph, opset_imports=opsets, ir_version=version, producer_name="gradpy")

    large = {name: value for name, value in stored.items() if value.data.size > _SMALL}
    _store(model, {name: value for name, value in stored.items() if name not in large})
    model.graph.input.extend(_described(name, x.dtype, x.data.shape) for name, x in large.items())
    _check(model)  # without the large ones, which could make it too large to serialise
    del model.graph.input[len(given) :]
    _store(model, large)
    if weights_as_inputs:
        named = {name: x for name, x in stored.items() if "name" in x.attributes}
        model.graph.input.extend(_described(name, x.dtype, x.data.shape) for name, x in named.items())
    return model


class _Names:
    def __init__(self, fixed: dict[Value, str]) -> None:
        self._names: dict[Any, str] = dict(fixed)
        self._taken = set(fixed.values())
        self._counts: collections.Counter[str] = collections.Counter()

    def of(self, value: Value | None) -> str:
        if value is None:
            return ""
        if value.op == "Result":
            return self.of_result(value.inputs[0], value.attributes["index"])
        return self._named(value, value.attributes.get("name") or value.op.lower())

    def of_result(self, value: Any, index: int) -> str:
        return self._named((value, index), value.op.lower())

    def of_constant(self, value: Value) -> str:
        if value.data.size <= _SMALL and not value.attributes:
            self._names[value] = self._named((value.dtype, value.data.shape, value.data.tobytes()), "constant")
        return self.of(value)

    def _named(self, key: Any, stem: str) -> str:
        name = stem
        while key not in self._names:
            if name in self._taken:
                self._counts[stem] += 1
                name = f"{stem}_{self._counts[stem]}"
            else:
                self._names[key] = name
                self._taken.add(name)
        return self._names[key]


def _node(value: Value, names: _Names, opset: int) -> Any:
    if not onnx.defs.has(value.op, opset):
        raise OnnxExporterError(f"onnx.export: {value.origin} needs {value.op}, which opset {opset} lacks")
    results = [names.of_result(value, index) for index in range(value.data)] if value.data else [names.of(value)]
    attributes = {key: _element_type(x) if isinstance(x, dtypes.dtype) else x for key, x in value.attributes.items()}
    return helper.make_node(value.op, list(map(names.of, value.inputs)), results, f"node_{results[0]}", **attributes)


def _drop_identity(nodes: list[Any], name: str, ports: set[str]) -> None:
    """Let the node that computes an output give it its name, if it has no other."""
    identity = next(each for each in nodes if each.output[0] == name)
    (old,) = identity.input
    if old not in ports and any(old in each.output for each in nodes):
        nodes.remove(identity)
        for listed in (names for each in nodes for names in (each.input, each.output) if old in names):
            listed[:] = [name if each == old else each for each in listed]


def _element_type(dtype: dtypes.dtype) -> int:
    return int(helper.np_dtype_to_tensor_dtype(dtype._numpy))


def _described(name: str, dtype: dtypes.dtype, shape: Sequence[int | str]) -> Any:
    return helper.make_tensor_value_info(name, _element_type(dtype), list(shape))


def _store(model: Any, constants: dict[str, Value]) -> None:
    for name, value in constants.items():
        model.graph.initializer.append(numpy_helper.from_array(np.array(value.data, order="C"), name))


def _check(model: Any) -> None:
    try:
        onnx.checker.check_model(model)
        onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        raise OnnxExporterError(
            f"onnx.export: ONNX refuses the graph. A later opset_version may help. {error}"
        ) from None
