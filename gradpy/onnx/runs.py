"""Runs a model under a tracer, at the example's sizes or at others, and leaves it as it was."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gradpy._tensor import Tensor
from gradpy.amp.autocast_mode import clear_autocast_cache
from gradpy.core import dtypes, pytree
from gradpy.core.formats import contiguous_format
from gradpy.core.layout import contiguous
from gradpy.core.shapes import Shape
from gradpy.engine.grad_mode import no_grad
from gradpy.nn import Module
from gradpy.nn.parameter import is_lazy
from gradpy.onnx.errors import OnnxExporterError, warn
from gradpy.onnx.graph import Value, needed_by, shaped
from gradpy.onnx.tracer import Tracer, hollow
from gradpy.primitives.bind import backend_of


class Trace(NamedTuple):
    inputs: list[Value]
    outputs: list[Value]
    values: list[Value]  # these and all that lies between, each after its own inputs
    path: list[Any]  # the instructions of the model's code that called ops
    ones: int  # how many sizes of 1 the inputs have, and the results of the model's calls


class Call:
    """A model with its example arguments. The tensors among those are the graph's inputs."""

    def __init__(self, model: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        self.model, self.args, self.kwargs = model, tuple(args), dict(kwargs)
        self.modules = dict(model.named_modules()) if isinstance(model, Module) else {}
        positional = parameter_names(model, positional=True)
        names = [positional[i] if i < len(positional) else f"args_{i}" for i in range(len(args))]
        self.arguments = dict(zip(names, args)) | self.kwargs
        named = [pair for name, value in self.arguments.items() for pair in _named_tensors(name, value)]
        self.names, self.inputs = [name for name, _ in named], [each for _, each in named]


def parameter_names(model: Callable[..., Any], positional: bool = False) -> list[str]:
    try:
        parameters = inspect.signature(model.forward if isinstance(model, Module) else model).parameters.values()
    except ValueError:  # a built-in function
        return []
    return [each.name for each in parameters if not positional or each.kind <= each.POSITIONAL_OR_KEYWORD]


def _named_tensors(name: str, tree: Any) -> Iterator[tuple[str, Tensor]]:
    if isinstance(tree, Tensor):
        yield name, tree
    for key, child in (pytree.children(tree) or {}).items():
        yield from _named_tensors(f"{name}_{key}", child)


class Runs:
    """Runs the example in full. It can then rehearse other sizes, which costs little more than the model's Python."""

    def __init__(self, call: Call, opset: int, weights_vary: bool, strict: bool) -> None:
        model = call.model
        weights = [*model.named_parameters(), *model.named_buffers()] if isinstance(model, Module) else []
        if unsized := [name for name, each in weights if is_lazy(each)]:
            raise OnnxExporterError(f"onnx.export: {unsized[0]} is not initialised. Call the model once first.")
        self._call, self._options = (
            call,
            (opset, {x._array: name for name, x in reversed(weights)}, weights_vary, strict),
        )
        first = Tracer(*self._options, earlier=None)
        copies = [each.detach().clone(memory_format=contiguous_format) for each in call.inputs]
        self.example = self._traced(first, [_like(x, each) for x, each in zip(copies, call.inputs)])
        self._first = first
        if first.changed:
            more = f" and {len(first.changed) - 3} more" if len(first.changed) > 3 else ""
            warn(
                f"the model changes {', '.join(first.changed[:3])}{more}, but a graph keeps no state: "
                "each of its runs starts from today's values."
            )

    def at(self, shapes: Sequence[Shape]) -> Trace:
        """Raises whatever the model does for inputs of these shapes."""
        inputs = [
            _like(hollow(backend_of(x), contiguous(x.dtype, shape)), x) for x, shape in zip(self._call.inputs, shapes)
        ]
        try:
            return self._traced(Tracer(*self._options, earlier=self._first), inputs)
        finally:
            for x in {each.device: each for each in inputs if each.is_cuda}.values():
                x.new_zeros(()).item()  # a GPU reports a bad index at the next read

    def _traced(self, tracer: Tracer, tensors: list[Tensor]) -> Trace:
        g, call, given = tracer.graph, self._call, iter(tensors)
        inputs = [g.op("Input", dtype=x.dtype, index=index) for index, x in enumerate(tensors)]
        for x, value in zip(tensors, inputs):
            tracer.define(x, value)
        args, kwargs = pytree.map(lambda _: next(given), (call.args, call.kwargs), Tensor)
        with _attributes_kept(call.modules, tracer), no_grad(), tracer.tracing():
            results = [each for each in pytree.leaves(call.model(*args, **kwargs)) if each is not None]
            g.origin = "the model's result"
            outputs = [_output(tracer, each) for each in results]
        if not outputs:
            raise OnnxExporterError("onnx.export: the model returns no tensor")
        if problem := next((each.problem for each in outputs if each.problem), ""):
            raise OnnxExporterError(f"onnx.export: {problem}")
        ones = sum([*tracer.ones.values(), *(each.shape.count(1) for each in inputs)])
        return Trace(inputs, outputs, needed_by([*inputs, *outputs]), tracer.path, ones)


def _like(x: Tensor, example: Tensor) -> Tensor:
    return x.requires_grad_() if example.requires_grad else x


def _output(tracer: Tracer, result: Any) -> Value:
    if isinstance(result, Tensor):
        value = tracer.value_of(result)
    elif type(result) in dtypes.OF_SCALAR:
        value = tracer.graph.constant(result, dtypes.OF_SCALAR[type(result)])
    elif isinstance(result, (np.ndarray, np.generic)):
        value = tracer.graph.constant(result, dtypes.of_numpy(result.dtype))
    else:
        raise OnnxExporterError(
            f"onnx.export: the model returns a {type(result).__name__}, but a graph's outputs are tensors and "
            "numbers, which may come in tuples, lists, dicts and dataclasses"
        )
    return shaped(tracer.graph.op("Identity", value), value.shape)


@contextlib.contextmanager
def _attributes_kept(modules: Mapping[str, Module], tracer: Tracer) -> Iterator[None]:
    """Undoes what a run assigns to the modules or adds to their lists and dicts, and notes the tensors it replaced."""
    tables: list[tuple[str, Any]] = [(name, vars(module)) for name, module in modules.items()]
    tables += [(name, each) for name, table in tables for each in table.values() if isinstance(each, (dict, list))]
    before = [each.copy() for _, each in tables]
    clear_autocast_cache()
    try:
        yield
        for (name, table), old in zip(tables, before):
            for key, value in old.items() if isinstance(old, dict) else ():
                if isinstance(value, Tensor) and (new := table.get(key)) is not value and tracer.varies(new):
                    tracer.changed.append(f"{name}.{key}".lstrip("."))
    finally:
        clear_autocast_cache()
        for (_, table), old in zip(tables, before):
            if table or old:
                table.clear()
                (table.update if isinstance(table, dict) else table.extend)(old)
