"""A table of a model's layers, with their output shapes and parameter counts."""

from __future__ import annotations

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core import pytree
from gradpy.core.dtypes import checked, default, dtype
from gradpy.inspection.rehearsal import rehearsal
from gradpy.nn import Module
from gradpy.ops.creation import empty
from gradpy.utils.tables import laid_out

__all__ = ["Layer", "Summary", "summary"]

Shapes = Sequence[int] | Sequence[Sequence[int]] | Mapping[str, Sequence[int]]
Dtypes = dtype | Sequence[dtype] | Mapping[str, dtype]


@dataclass
class Layer:
    """One row: the calls of one module that gave one output shape."""

    name: str  # the dotted path, which is empty for the model itself
    type: str
    output_shape: Any = None  # a list of sizes, or a tuple or dict of those, nested as the output is
    calls: int = 0
    params: int = 0  # the module's own, except those that an earlier row has counted
    trainable_params: int = 0
    shared_params: int = 0  # those that an earlier row has counted


@dataclass(repr=False)
class Summary:
    """What `summary` found. It prints as a table."""

    layers: list[Layer]
    output_shape: Any
    total_params: int
    trainable_params: int
    param_bytes: int

    @property
    def non_trainable_params(self) -> int:
        return self.total_params - self.trainable_params

    def __repr__(self) -> str:
        footer = [
            f"Total params: {self.total_params:,} ({self.param_bytes / 2**20:,.2f} MiB)",
            f"Trainable params: {self.trainable_params:,}",
            f"Non-trainable params: {self.non_trainable_params:,}",
        ]
        rows = [["Layer", "Type", "Output shape", "Calls", "Params"], *map(_cells, self.layers)]
        return laid_out(rows, "<<<>>", footer)


def _cells(layer: Layer) -> list[str]:
    count = f"{layer.params:,}" if layer.params else ""
    if layer.shared_params:
        count += f" ({layer.shared_params:,} shared)"
    shape = "-" if layer.output_shape is None else str(layer.output_shape)
    return [layer.name or "(model)", layer.type, shape, str(layer.calls), count.strip()]


def summary(model: Module, input_shape: Shapes, dtypes: Dtypes | None = None, *, mode: str = "eval") -> Summary:
    """Return the layers of `model`, with their output shapes and parameter counts. Nothing is computed or changed.

    `input_shape` includes the batch. Several inputs are a list of shapes, or a dict of them for keyword arguments.
    `dtypes` has one dtype for all inputs, or one for each. `mode` is "eval" or "train".
    """
    if not isinstance(model, Module):
        raise TypeError(f"summary(): expected a Module, got {type(model).__name__}")
    if mode not in ("eval", "train"):
        raise ValueError(f"summary(): mode must be 'eval' or 'train', got {mode!r}")
    usual = next((each.dtype for each in model.parameters() if each.is_floating_point()), default())
    inputs = _inputs(input_shape, usual if dtypes is None else dtypes)
    with rehearsal(model):
        model.train(mode == "train")
        calls = _Calls(model)
        try:
            output = model(**inputs) if isinstance(input_shape, Mapping) else model(*inputs.values())
        except Exception as error:
            given = ", ".join(f"{each.dtype.name} {list(each.shape)}" for each in inputs.values())
            error.add_note(f"summary() ran the model on meta tensors, which hold no values, with inputs {given}.")
            if calls.running and (name := calls.running[-1].name):
                error.add_note(f"It had reached the layer {name!r} ({calls.running[-1].type}).")
            raise
        layers, parameters = calls.layers(), list(model.parameters())
        return Summary(
            layers,
            _shape_of(output),
            sum(each.numel() for each in parameters),
            sum(each.numel() for each in parameters if each.requires_grad),
            sum(each.nbytes for each in parameters),
        )


def _is_shape(value: object) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(each, numbers.Integral) for each in value)


def _by_key(values: Any) -> dict[Any, Any]:
    return dict(values if isinstance(values, Mapping) else enumerate(values))


def _inputs(input_shape: Shapes, dtypes: Dtypes) -> dict[Any, Tensor]:
    """By position or by keyword."""
    several = isinstance(input_shape, list | tuple | Mapping) and not _is_shape(input_shape)
    shapes = _by_key(input_shape if several else [input_shape])
    if not all(map(_is_shape, shapes.values())):
        got = "a Tensor: pass its shape" if any(isinstance(x, Tensor) for x in shapes.values()) else repr(input_shape)
        raise TypeError(f"summary(): input_shape must be a tuple of ints, or a list or dict of those, got {got}")
    kinds = _by_key(dtypes) if isinstance(dtypes, list | tuple | Mapping) else dict.fromkeys(shapes, dtypes)
    if kinds.keys() != shapes.keys():
        raise ValueError(f"summary(): dtypes must match the inputs: got them for {list(kinds)}, not {list(shapes)}")
    return {key: empty(shape, dtype=checked(kinds[key]), device="meta") for key, shape in shapes.items()}


def _shape_of(output: Any) -> Any:
    if isinstance(output, Tensor):
        return list(output.shape)
    if (held := pytree.children(output)) is None:
        return None
    shapes = {key: _shape_of(each) for key, each in held.items()}
    return tuple(shapes.values()) if isinstance(output, list | tuple) else shapes


class _Calls:
    """Watches the modules of a model, through hooks that the end of the rehearsal removes."""

    def __init__(self, model: Module) -> None:
        self._model = model
        self._names = {module: name for name, module in model.named_modules()}
        self._calls: list[tuple[Module, Layer]] = []
        self.running: list[Layer] = []
        for module in self._names:
            module.register_forward_pre_hook(self._enter, prepend=True)
            module.register_forward_hook(self._leave)

    def _enter(self, module: Module, args: object) -> None:
        self.running.append(Layer(self._names[module], type(module).__name__))
        self._calls.append((module, self.running[-1]))

    def _leave(self, module: Module, args: object, output: object) -> None:
        while (layer := self.running.pop()).name != self._names[module]:
            pass  # a child raised, and this module caught the error
        layer.output_shape = _shape_of(output)

    def layers(self) -> list[Layer]:
        """In the order of their first calls. A module that was not called follows the rows of its parent."""
        merged: dict[tuple[Module, str], Layer] = {}
        for module, layer in self._calls:
            merged.setdefault((module, str(layer.output_shape)), layer).calls += 1
        rows = [(module, layer) for (module, _), layer in merged.items()]
        called = {module for module, _ in rows}
        for name, module in self._model.named_modules():
            if module not in called and list(module.parameters(recurse=False)):
                parent = name.rpartition(".")[0]
                family = [i for i, (_, layer) in enumerate(rows, 1) if f"{layer.name}.".startswith(f"{parent}.")]
                at = family[-1] if parent and family else len(rows)
                rows.insert(at, (module, Layer(name, type(module).__name__)))
        _count_parameters(rows)
        return [layer for _, layer in rows]


def _count_parameters(rows: list[tuple[Module, Layer]]) -> None:
    counted: set[int] = set()
    for module, layer in rows:
        for parameter in module.parameters(recurse=False):
            if id(parameter) in counted:
                layer.shared_params += parameter.numel()
            else:
                counted.add(id(parameter))
                layer.params += parameter.numel()
                layer.trainable_params += parameter.numel() * parameter.requires_grad
