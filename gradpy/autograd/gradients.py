"""Gradients as return values."""

from __future__ import annotations

from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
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
    *,
    materialize_grads: bool = False,
) -> tuple[Any, ...]:
    """Return the gradient of `outputs` with respect to each of `inputs`, leaving every `.grad` alone.

    With `create_graph`, the gradients can be differentiated in turn. An input that the outputs do not
    depend on is an error; it gets None with `allow_unused`, or zeros with `materialize_grads`.
    """
    if not only_inputs:
        raise ValueError("only_inputs=False is not supported: use backward() to fill .grad")
    if materialize_grads and allow_unused is False:
        raise ValueError("materialize_grads=True needs allow_unused to be True or left out")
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
