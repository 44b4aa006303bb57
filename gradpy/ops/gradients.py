"""The methods that ask for gradients, watch them, and leave the graph."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy._tensor.tensor import history
from gradpy.backends.array import SharedCounter
from gradpy.core.layout import contiguous
from gradpy.engine.graph import Edge, Leaf, RemovableHandle
from gradpy.engine.transforms import current
from gradpy.engine.walk import walk
from gradpy.formula.expr import with_grad
from gradpy.formula.formula import Formula
from gradpy.ops.declare import METHOD, op
from gradpy.primitives.copy import filled
from gradpy.primitives.pointwise import apply

Tensors = Tensor | Sequence[Tensor]
Gradients = Tensor | Sequence[Tensor | None] | None


def as_tuple(name: str, tensors: Any) -> tuple[Any, ...]:
    values = (tensors,) if isinstance(tensors, Tensor) else tuple(tensors)
    for each in values:
        if each is not None and not isinstance(each, Tensor):
            raise TypeError(f"{name} must be Tensors, got {type(each).__name__}")
    return values


def roots(outputs: Tensors, gradients: Gradients) -> list[tuple[Edge, Tensor]]:
    """Where a walk starts, and with which gradients."""
    results = as_tuple("outputs", outputs)
    grads = (None,) * len(results) if gradients is None else as_tuple("gradients", gradients)
    if len(grads) != len(results):
        raise RuntimeError(f"got {len(results)} tensors and {len(grads)} gradients")
    found = []
    for i, (result, grad) in enumerate(zip(results, grads)):
        edge = history(result)
        if edge is None:
            raise RuntimeError(f"element {i} of tensors does not require grad and does not have a grad_fn")
        layout, backend = result._spec()
        if grad is None and layout.numel != 1:
            raise RuntimeError(
                f"grad can be implicitly created only for scalar outputs, not shape {list(result.shape)}"
            )
        if grad is None and layout.dtype.is_complex:
            raise RuntimeError(f"grad can be implicitly created only for real scalar outputs, not {layout.dtype}")
        if grad is not None and grad.dtype.is_complex != layout.dtype.is_complex:
            raise RuntimeError(
                f"gradient {i} is {grad.dtype} and its output {layout.dtype}, but both or neither must be complex"
            )
        if grad is not None and grad.shape != result.shape:
            raise RuntimeError(
                f"Mismatch in shape: gradient {i} has shape {list(grad.shape)} and its output {list(result.shape)}"
            )
        found.append(
            (edge, filled(backend, contiguous(layout.dtype, layout.shape), 1) if grad is None else grad._expose())
        )
    return found


def targets(inputs: Tensors) -> list[Edge]:
    edges = [history(each) for each in as_tuple("inputs", inputs)]
    if not edges or None in edges:
        raise RuntimeError(
            "One of the differentiated Tensors does not require grad" if edges else "inputs cannot be empty"
        )
    return [edge for edge in edges if edge]


@overridable
def backward(
    tensors: Tensors,
    grad_tensors: Gradients = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    *,
    inputs: Tensors | None = None,
) -> None:
    """Add the gradient of `tensors` to the `.grad` of every leaf that they depend on, or only of `inputs`."""
    if current.levels or current.reverse:
        raise RuntimeError("backward() cannot fill .grad inside a transform. Use func.grad, func.vjp or autograd.grad.")
    start, retain = roots(tensors, grad_tensors), create_graph if retain_graph is None else retain_graph
    chosen = None if inputs is None else as_tuple("inputs", inputs)
    walk(start, None if chosen is None else dict(zip(targets(chosen), chosen)), retain, create_graph)


@op(METHOD, name="backward")
def backward_of(
    input: Tensor,
    gradient: Tensor | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: Tensors | None = None,
) -> None:
    """Add this tensor's gradient to the `.grad` of each leaf. `gradient` weights its elements."""
    backward(input, gradient, retain_graph, create_graph, inputs=inputs)


@op
def detach(input: Tensor) -> Tensor:
    """Return a tensor that shares this one's memory but not its history."""
    result = input._detached()
    if current.followers:
        result._counter = SharedCounter(input._counter)
    return result


@op(METHOD)
def detach_(input: Tensor) -> Tensor:
    """Make this tensor a leaf that requires no gradient."""
    if input._base is not None and input.requires_grad:
        raise RuntimeError("Can't detach views in-place. Use detach() instead.")
    input._edge = None
    if current.followers:
        input._counter = SharedCounter(input._counter)
    return input


@op(METHOD)
def requires_grad_(input: Tensor, requires_grad: bool = True) -> Tensor:
    """Set `requires_grad` and return this tensor."""
    if input.requires_grad != requires_grad:
        input.requires_grad = requires_grad
    return input


def _required_edge(input: Tensor, action: str) -> Edge:
    edge = history(input)
    if edge is None:
        raise RuntimeError(f"cannot {action} a tensor that doesn't require gradient")
    return edge


@op(METHOD)
def retain_grad(input: Tensor) -> None:
    """Make `backward` fill `.grad` although this tensor is no leaf."""
    node, index = _required_edge(input, "retain_grad on")
    node.keep_in(index, input)


@op(METHOD)
def register_hook(input: Tensor, hook: Callable[[Tensor], Tensor | None]) -> RemovableHandle:
    """Call `hook` with each gradient of this tensor. A tensor that it returns replaces the gradient."""
    node, index = _required_edge(input, "register a hook on")
    return node.add_hook(index, hook)


@op(METHOD)
def register_post_accumulate_grad_hook(input: Tensor, hook: Callable[[Tensor], None]) -> RemovableHandle:
    """Call `hook` with this leaf each time that `backward` has added to its `.grad`."""
    node, _ = _required_edge(input, "register a hook on")
    if not isinstance(node, Leaf):
        raise RuntimeError("post accumulate grad hooks cannot be registered on non-leaf tensors")
    return node.add_hook("accumulated", hook)


# The values of one tensor with the gradient of another.
_STAND_IN = Formula("stand_in", with_grad(lambda g, out, value, stand_in: (None, g))(lambda value, _: value), 2)


def with_gradient_of(value: Tensor, stand_in: Tensor) -> Tensor:
    return apply(_STAND_IN, value.detach(), stand_in)
