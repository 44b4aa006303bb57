"""A model's graph: the ops of one call, in a box for each module."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from tensorboard.compat.proto.graph_pb2 import GraphDef

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import TorchFunctionMode
from gradpy.core import pytree
from gradpy.engine.grad_mode import no_grad


def graph_of(model: Any, args: tuple[Any, ...]) -> Any:
    """Calls the model once, in eval mode, and then restores each module's mode."""
    tracer = _Tracer()
    for tensor in pytree.leaves(args, Tensor):
        tracer.add("input", "input", "Input", [], [tensor])
    with ExitStack() as undo:
        for path, module in model.named_modules():
            label = _plain(type(module).__name__ + (f"[{path.rpartition('.')[2]}]" if path else ""))
            undo.enter_context(module.register_forward_pre_hook(partial(tracer.enter, label), prepend=True))
            undo.enter_context(module.register_forward_hook(tracer.leave, with_kwargs=True, always_call=True))
            undo.callback(setattr, module, "training", module.training)
        tracer.stored = {id(each): name for name, each in (*model.named_parameters(), *model.named_buffers())}
        model.eval()
        with no_grad(), tracer:
            result = model(*args)
    for tensor in pytree.leaves(result, Tensor):
        tracer.add("output", "output", "Output", [tensor], [tensor])
    return tracer.graph


def _plain(name: str) -> str:
    """Without the characters to which TensorBoard gives a meaning."""
    return re.sub(r"[/:^]", "_", name)


class _Tracer(TorchFunctionMode):
    def __init__(self) -> None:
        self.graph = GraphDef(versions={"producer": 22})
        self.stored: dict[int, str] = {}  # the names of parameters and buffers
        self._sources: dict[int, tuple[str, Tensor]] = {}  # holds each tensor, so that no id is used twice
        self._scopes: list[str] = []
        self._taken: Counter[str] = Counter()

    def enter(self, label: str, module: Any, args: Any) -> None:
        self._scopes.append(label)

    def leave(self, module: Any, args: Any, kwargs: Any, result: Any) -> None:
        if unseen := [each for each in pytree.leaves(result, Tensor) if id(each) not in self._sources]:
            self._add_op(type(module).__name__, pytree.leaves([args, kwargs], Tensor), unseen)  # made by no public op
        self._scopes.pop()

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        result, name = func(*args, **(kwargs or {})), func.__name__
        inputs = pytree.leaves([args, kwargs], Tensor)
        if not name.endswith("_") and any(result is each for each in inputs):
            result = result.detach()  # or other readers of the input would seem to read this op
        if outputs := inputs[:1] if name == "__setitem__" else pytree.leaves(result, Tensor):
            self._add_op(name.strip("_"), inputs, outputs)
        return result

    def _add_op(self, op: str, inputs: list[Tensor], outputs: list[Tensor]) -> None:
        self.add("/".join(self._scopes), op, op, inputs, outputs)

    def add(self, scope: str, name: str, op: str, inputs: Iterable[Tensor], outputs: list[Tensor]) -> None:
        sources, path = [self._source(each) for each in inputs], f"{scope}/{_plain(name)}".lstrip("/")
        self._taken[path] += 1
        node = self.graph.node.add(name=path + f"#{self._taken[path]}" * (self._taken[path] > 1), op=op, input=sources)
        for index, tensor in enumerate(outputs):
            node.attr["_output_shapes"].list.shape.add(dim=[{"size": size} for size in tensor.shape])
            self._sources[id(tensor)] = node.name + f":{index}" * (index > 0), tensor

    def _source(self, tensor: Tensor) -> str:
        if id(tensor) not in self._sources:
            name = self.stored.get(id(tensor), "constant").rpartition(".")[2]
            self.add(
                "/".join(self._scopes), name, "Parameter" if id(tensor) in self.stored else "Constant", [], [tensor]
            )
        return self._sources[id(tensor)][0]
