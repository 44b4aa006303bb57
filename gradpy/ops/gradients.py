"""A tensor's side of autograd: asking for gradients, holding them, and leaving the graph."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from gradpy.engine.grad_mode import mode
from gradpy.engine.graph import Edge, Leaf, Node, RemovableHandle, Spec
from gradpy.engine.walk import walk
from gradpy.ops import aliasing, placement
from gradpy.ops.base import Tensor, TensorState, backend_of, op, wrap
from gradpy.ops.record import history

__all__ = ["detach"]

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
        if grad is None and result.numel() != 1:
            raise RuntimeError(
                f"grad can be implicitly created only for scalar outputs, not shape {list(result.shape)}"
            )
        if grad is not None and grad.shape != result.shape:
            raise RuntimeError(
                f"Mismatch in shape: gradient {i} has shape {list(grad.shape)} and its output {list(result.shape)}"
            )
        found.append((edge, result.new_ones(result.shape) if grad is None else grad._expose()))
    return found


def targets(inputs: Tensors) -> list[Edge]:
    edges = [history(each) for each in as_tuple("inputs", inputs)]
    if not edges or None in edges:
        raise RuntimeError(
            "One of the differentiated Tensors does not require grad" if edges else "inputs cannot be empty"
        )
    return [edge for edge in edges if edge]


def backward(
    tensors: Tensors,
    grad_tensors: Gradients = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    *,
    inputs: Tensors | None = None,
) -> None:
    """Add the gradient of `tensors` to the `.grad` of every leaf that they depend on, or only of `inputs`."""
    start, retain = roots(tensors, grad_tensors), create_graph if retain_graph is None else retain_graph
    chosen = None if inputs is None else as_tuple("inputs", inputs)
    walk(start, None if chosen is None else dict(zip(targets(chosen), chosen)), retain, create_graph)


@op
def detach(input: Tensor) -> Tensor:
    """Return a tensor that shares this one's memory but not its history."""
    result = wrap(input._array)
    if not input._counts_writes:
        result._counts_writes = False
    return result


class Methods(TensorState):
    detach = detach
    _follow_base = aliasing.follow_base

    @property
    def requires_grad(self: Any) -> bool:
        """Whether `backward` computes a gradient for this tensor."""
        return history(self) is not None

    @requires_grad.setter
    def requires_grad(self: Any, value: bool) -> None:
        if not isinstance(value, bool):
            raise RuntimeError("requires_grad must be a bool")
        if not self.is_leaf:
            raise RuntimeError("you can only change requires_grad flags of leaf variables. Use detach() instead.")
        if value and not self.dtype.is_floating_point:
            raise RuntimeError(f"only Tensors of floating point dtype can require gradients, not {self.dtype}")
        if value:
            self._leaf = self._leaf or Leaf(self)
            aliasing.standalone(self)  # a leaf is its own root
        self._edge = (self._edge or (self._leaf, 0)) if value else None

    def requires_grad_(self: Any, requires_grad: bool = True) -> Tensor:
        """Set `requires_grad` and return this tensor."""
        if self.requires_grad != requires_grad:
            self.requires_grad = requires_grad
        return self

    @property
    def grad_fn(self: Any) -> Node | None:
        """The recorded op that made this tensor, or None for a leaf."""
        edge = history(self)
        return None if edge is None or isinstance(edge[0], Leaf) else edge[0]

    @property
    def is_leaf(self: Any) -> bool:
        """Whether no recorded op made this tensor."""
        return self.grad_fn is None

    @property
    def grad(self) -> Tensor | None:
        """The sum of the gradients that `backward` has computed for this tensor, or None."""
        return self._grad

    @grad.setter
    def grad(self: Any, value: Tensor | None) -> None:
        if value is not None:
            if not isinstance(value, Tensor):
                raise TypeError(f"grad must be a Tensor or None, got {type(value).__name__}")
            if value.shape != self.shape or value.dtype is not self.dtype:
                raise RuntimeError(
                    f"grad is {value.dtype} {list(value.shape)}, but the tensor is {self.dtype} {list(self.shape)}"
                )
            value = placement.move(value, backend_of(self))._expose()
        self._grad = value

    @grad.deleter
    def grad(self) -> None:
        self._grad = None

    @property
    def data(self) -> Tensor:
        """Like `detach()`, but `backward` does not notice writes to it. Assigning replaces the elements."""
        result = wrap(self._array)
        result._counts_writes = False
        return result

    @data.setter
    def data(self, value: Tensor) -> None:
        if not isinstance(value, Tensor):
            raise TypeError(f"data must be a Tensor, got {type(value).__name__}")
        if self._edge and not value.dtype.is_floating_point:
            raise RuntimeError(f"data of a tensor that requires gradients must be floating point, not {value.dtype}")
        self._array = value._array
        if self._leaf:
            self._leaf.specs = [self._spec()]

    def detach_(self: Any) -> Tensor:
        """Make this tensor a leaf that requires no gradient."""
        if self._base is not None and self.requires_grad:
            raise RuntimeError("Can't detach views in-place. Use detach() instead.")
        self._edge = None
        return self

    def backward(
        self: Any,
        gradient: Tensor | None = None,
        retain_graph: bool | None = None,
        create_graph: bool = False,
        inputs: Tensors | None = None,
    ) -> None:
        """Add this tensor's gradient to the `.grad` of each leaf. `gradient` weights its elements."""
        backward(self, gradient, retain_graph, create_graph, inputs=inputs)

    def register_hook(self: Any, hook: Callable[[Tensor], Tensor | None]) -> RemovableHandle:
        """Call `hook` with each gradient of this tensor. A tensor that it returns replaces the gradient."""
        node, index = self._required_edge("register a hook on")
        return node.add_hook(index, hook)

    def retain_grad(self: Any) -> None:
        """Make `backward` fill `.grad` although this tensor is no leaf."""
        node, index = self._required_edge("retain_grad on")
        node.keep_in(index, self)

    def _required_edge(self: Any, action: str) -> Edge:
        edge = history(self)
        if edge is None:
            raise RuntimeError(f"cannot {action} a tensor that doesn't require gradient")
        return edge

    # What the walk asks of a gradient.

    def _conform(self: Any, spec: Spec) -> Tensor:
        """This gradient, summed over broadcast dimensions and converted to suit the tensor that it is for."""
        (dtype, shape, _, _), backend = spec
        array = self._array
        if array.layout.shape != shape:
            return self.sum_to_size(shape)._conform(spec)
        if array.layout.dtype is dtype and array.storage.backend is backend:
            return self
        return placement.convert(self, backend, dtype)

    def _expose(self: Any) -> Tensor:
        self._array.storage.exposed = True
        return self

    def _accumulate(self: Any, grad: Tensor) -> None:
        if not self._leaf:
            self._add_to_grad(grad)
        elif self._edge:  # unless it was frozen since the forward pass
            with self._leaf.lock:  # threads may share a parameter
                self._add_to_grad(grad)

    def _add_to_grad(self: Any, grad: Tensor) -> None:
        if self._grad is not None:
            self._grad = (
                self._grad + grad if mode.enabled or self._grad.requires_grad else self._grad.add_(grad)
            )._expose()
            return
        array, wanted = grad._array, self._array.layout.fresh(grad.dtype)
        if mode.enabled or array.storage.exposed or array.layout != wanted:
            self._grad = wrap(array.storage.backend.empty(wanted)).copy_(grad)._expose()
        else:  # nobody else can reach this memory, so it needs no copy
            self._grad = wrap(array)._expose()
