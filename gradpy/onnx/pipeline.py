"""From a call to ONNX's message: trace, rehearse other sizes, merge, fold and write."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx

from gradpy.onnx.axes import Axis, from_dynamic_axes, from_dynamic_shapes, labels_of
from gradpy.onnx.errors import OnnxExporterError, warn
from gradpy.onnx.folding import folded
from gradpy.onnx.merging import Merger, UnsolvedError
from gradpy.onnx.probing import Probe, Prober
from gradpy.onnx.runs import Call, Runs, Trace
from gradpy.onnx.writing import Port, written

OLDEST_OPSET = 11


class Options(NamedTuple):
    opset: int
    input_names: Sequence[str]
    output_names: Sequence[str]
    dynamic_axes: Mapping[str, Any]
    dynamic_shapes: Any
    strict: bool  # whether reading a tensor's values is an error
    export_params: bool
    weights_as_inputs: bool
    fold: bool


def exported(call: Call, options: Options) -> Any:
    newest = onnx.defs.onnx_opset_version()
    if not OLDEST_OPSET <= options.opset <= newest:
        raise ValueError(f"onnx.export: opset_version must be from {OLDEST_OPSET} to {newest}, got {options.opset}")
    inputs = _names("input_names", options.input_names, call.names, ())
    if options.dynamic_shapes is None:
        dynamic = from_dynamic_axes(options.dynamic_axes, call, inputs)
    else:
        dynamic = from_dynamic_shapes(options.dynamic_shapes, call, inputs)
    runs = Runs(call, options.opset, not options.export_params, options.strict)
    count = len(runs.example.outputs)
    outputs = _names(
        "output_names", options.output_names, [f"output_{i}" if i else "output" for i in range(count)], inputs
    )
    for name in sorted(options.dynamic_axes.keys() - {*inputs, *outputs}):
        warn(f"{name!r} in dynamic_axes is none of the inputs {inputs} or the outputs {outputs}.")

    dynamic, first, merger = _as_dynamic_as_possible(runs, dynamic, options.opset)
    ports = _ports(first, merger, dynamic, inputs, outputs, options.dynamic_axes)

    trace = merger.trace
    for value in trace.values:
        if value.op == "Weight" and options.export_params:
            value.op, value.data = "Constant", np.asarray(value.data.storage.backend.download(value.data))
    if options.fold and not options.weights_as_inputs:
        trace = folded(trace)
    return written(trace, *ports, options.opset, options.weights_as_inputs)


def _names(argument: str, given: Sequence[str], defaults: Sequence[str], taken: Sequence[str]) -> list[str]:
    if isinstance(given, str) or not all(isinstance(each, str) and each for each in given):
        raise TypeError(f"onnx.export: {argument} must be a list of names, got {given!r}")
    if len(given) > len(defaults):
        raise RuntimeError(f"onnx.export: {argument} has {len(given)} names, but there are {len(defaults)} tensors")
    if len({*given, *taken}) < len(given) + len(taken):
        raise ValueError(f"onnx.export: each input and output needs a name of its own, got {[*taken, *given]}")
    names = list(given)
    for name in defaults[len(given) :]:
        while name in (*names, *taken):
            name += "_"
        names.append(name)
    return names


def _as_dynamic_as_possible(runs: Runs, axes: Sequence[Axis], opset: int) -> tuple[list[Axis], Trace, Merger]:
    """Also returns the axes that are dynamic, as optional ones may not be."""

    def attempt(prober: Prober) -> tuple[list[Axis], Trace, Merger]:
        first, merger = _merged(prober, opset)
        return [each for each in axes if any(each.size._root in group for group in prober.groups)], first, merger

    prober = Prober(runs, axes)
    try:
        return attempt(prober)
    except OnnxExporterError:
        if not any(each.optional for each in axes):
            raise
    result = attempt(Prober(runs, [each for each in axes if not each.optional]))
    for group in prober.groups:
        with contextlib.suppress(OnnxExporterError):
            result = attempt(Prober(runs, [each for each in axes if each in result[0] or each.size._root in group]))
    return result


def _merged(prober: Prober, opset: int) -> tuple[Trace, Merger]:
    """The first of the traces, and their merger."""

    def merged(probes: Sequence[Probe]) -> tuple[Trace, Merger]:
        return probes[0].trace, Merger([each.trace for each in probes], opset)

    probes = prober.probes()
    try:
        if not (result := merged(probes))[1].rounds:
            return result
    except UnsolvedError:
        pass
    probes = prober.more()
    try:
        return merged(probes)
    except UnsolvedError as error:
        problem = error
    try:
        result = merged([each for each in probes if not each.extreme])
    except UnsolvedError as error:
        names = " and ".join(name for group in prober.groups for name in group)
        raise OnnxExporterError(f"onnx.export: {names} cannot be dynamic: {error}") from None
    warn(f"at sizes such as {'; '.join(x.where for x in probes if x.extreme)}, the graph may be wrong: {problem}.")
    return result


def _ports(
    first: Trace,
    merger: Merger,
    dynamic: Sequence[Axis],
    inputs: Sequence[str],
    outputs: Sequence[str],
    dynamic_axes: Mapping[str, Any],
) -> tuple[list[Port], list[Port]]:
    """An output's size has the name that it was given, or else that of the input's that it equals."""
    shapes: list[list[int | str]] = [list(each.shape) for each in first.inputs]
    known = {}
    for axis in reversed(dynamic):
        shapes[axis.input][axis.dim] = known[merger.columns(first.inputs[axis.input])[axis.dim]] = axis.size.__name__
    results = []
    for name, value in zip(outputs, first.outputs):
        labels = {dim % max(value.rank, 1): label for dim, label in labels_of(dynamic_axes, name).items()}
        sizes = [
            labels.get(dim) or (column[0] if len(set(column)) == 1 else known.get(column, f"{name}_dim_{dim}"))
            for dim, column in enumerate(merger.columns(value))
        ]
        results.append(Port(name, sizes))
    return list(map(Port, inputs, shapes)), results
