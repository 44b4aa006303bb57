"""Gradients as return values."""

from __future__ import annotations

from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy.autograd.batching import vmap
from gradpy.engine.walk import walk
from gradpy.ops.gradients import Gradients, Tensors, as_tuple, roots, targets


@overridable
def grad(
    outputs: Tensors,
    inputs: Tensors,
    grad_outputs: Gradients = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool | None = None,
    is_grads_batched: bool = False,
    *,
    materialize_grads: bool = False,
) -> tuple[Any, ...]:
    """Return the gradient of `outputs` with respect to each of `inputs`, leaving every `.grad` alone.

    With `create_graph`, the gradients can be differentiated in turn. An input that the outputs do not
    depend on is an error; it gets None with `allow_unused`, or zeros with `materialize_grads`.
    With `is_grads_batched`, `grad_outputs` and the results have a first dimension of separate gradients.
    """
    if not only_inputs:
        raise ValueError("only_inputs=False is not supported: use backward() to fill .grad")
    if materialize_grads and allow_unused is False:
        raise ValueError("materialize_grads=True needs allow_unused to be True or left out")
    if is_grads_batched:
        return _batched(outputs, inputs, grad_outputs, retain_graph, create_graph, allow_unused, materialize_grads)
    chosen = as_tuple("inputs", inputs)
    edges = targets(chosen)
    retain = create_graph if retain_graph is None else retain_graph
    found = walk(roots(outputs, grad_outputs), set(edges), retain, create_graph)
    results: list[Tensor | None] = []
    for i, (tensor, edge) in enumerate(zip(chosen, edges)):
        if edge in found:
            results.append(found[edge]._expose())
        elif materialize_grads:
            results.append(tensor.new_zeros(tensor.shape, requires_grad=create_graph))
        elif allow_unused:
            results.append(None)
        else:
            raise RuntimeError(
                f"The differentiated Tensor at index {i} appears to not have been used in the graph. "
                "Set allow_unused=True if this is the desired behavior."
            )
    return tuple(results)


def _batched(
    outputs: Tensors, inputs: Tensors, grads: Any, retain: bool | None, create: bool, unused: bool | None, zeros: bool
) -> tuple[Any, ...]:
    if grads is None or any(each is None for each in as_tuple("grad_outputs", grads)):
        raise RuntimeError("is_grads_batched=True needs a batch of grad_outputs for every output")

    def used(*given: Tensor) -> dict[int, Tensor]:
        found = grad(outputs, inputs, given, retain, create, allow_unused=unused, materialize_grads=zeros)
        return {i: each for i, each in enumerate(found) if each is not None}

    return tuple(map(vmap(used)(*as_tuple("grad_outputs", grads)).get, range(len(as_tuple("inputs", inputs)))))
