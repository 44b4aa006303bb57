"""Reads `dynamic_axes` and `dynamic_shapes`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from gradpy._tensor import Tensor
from gradpy.core import pytree
from gradpy.onnx.dims import Dim, Hint
from gradpy.onnx.runs import Call


class Axis(NamedTuple):
    """A dimension of an input whose size may change."""

    input: int
    dim: int
    size: Dim
    optional: bool = False  # whether it stays fixed if it must


def from_dynamic_axes(spec: Mapping[str, Any], call: Call, inputs: Sequence[str]) -> list[Axis]:
    return [
        axis
        for index, (name, x) in enumerate(zip(inputs, call.inputs))
        for axis in _axes(index, name, x, labels_of(spec, name))
    ]


def labels_of(spec: Mapping[str, Any], name: str) -> dict[int, Any]:
    """What `dynamic_axes` calls the dimensions of an input or an output."""
    given = spec.get(name, {})
    if isinstance(given, Mapping):
        return dict(given)
    if not isinstance(given, (list, tuple)):
        raise TypeError(f"onnx.export: dynamic_axes[{name!r}] must be a dict or a list of axes, got {given!r}")
    return {dim: f"{name}_dynamic_axes_{count}" for count, dim in enumerate(given, 1)}


def from_dynamic_shapes(spec: Any, call: Call, inputs: Sequence[str]) -> list[Axis]:
    arguments = call.arguments
    if isinstance(spec, Mapping) and spec.keys() <= arguments.keys():
        specs = list(_for_each_tensor(arguments, spec))
    elif isinstance(spec, Mapping) and spec.keys() <= set(inputs):
        specs = [spec.get(name) for name in inputs]
    elif isinstance(spec, (list, tuple)) and len(spec) == len(arguments):
        specs = list(_for_each_tensor(list(arguments.values()), spec))
    else:
        raise ValueError(f"onnx.export: dynamic_shapes must have an entry for each of {list(arguments)}, got {spec!r}")
    found: list[Axis] = []
    for index, (name, x, each) in enumerate(zip(inputs, call.inputs, specs)):
        if not isinstance(each, Mapping | None) and not (isinstance(each, (list, tuple)) and len(each) == x.ndim):
            raise ValueError(f"onnx.export: dynamic_shapes has {each!r} for {name}, of shape {list(x.shape)}")
        found += _axes(index, name, x, each if isinstance(each, Mapping) else dict(enumerate(each or ())))
    return found


def _for_each_tensor(tree: Any, spec: Any) -> Iterator[Any]:
    if isinstance(tree, Tensor):
        yield spec
    elif (children := pytree.children(tree)) is not None:
        specs = {} if spec is None else pytree.children(spec)
        if specs is None or not specs.keys() <= children.keys():
            raise ValueError(f"onnx.export: {spec!r} in dynamic_shapes is not nested as the arguments are")
        for key, child in children.items():
            yield from _for_each_tensor(child, specs.get(key))
    elif spec is not None:
        raise ValueError(f"onnx.export: only tensors can be dynamic, but dynamic_shapes has {spec!r} for {tree!r}")


def _axes(index: int, name: str, x: Tensor, sizes: Mapping[int, Any]) -> Iterator[Axis]:
    for dim, size in sizes.items():
        if not isinstance(dim, int) or not -x.ndim <= dim < x.ndim:
            raise ValueError(f"onnx.export: {name}, of shape {list(x.shape)}, has no axis {dim!r}")
        dim %= x.ndim
        if isinstance(size, (str, Dim)):
            yield Axis(index, dim, Dim(size) if isinstance(size, str) else size)
        elif size in (Hint.AUTO, Hint.DYNAMIC):
            yield Axis(index, dim, Dim(f"{name}_dim_{dim}"), optional=size is Hint.AUTO)
        elif size not in (None, Hint.STATIC, x.shape[dim]):
            raise ValueError(f"onnx.export: axis {dim} of {name} has size {x.shape[dim]}, which is not {size!r}")
