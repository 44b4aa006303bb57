"""Runs the hooks of one node, for the walk."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, cast

from gradpy.engine.graph import Moment, Node

if TYPE_CHECKING:
    from gradpy._tensor import Tensor

Gradients = list["Tensor | None"]


def _listed(node: Node, key: int | Moment) -> list[Callable[..., Any]]:
    """A copy, since a hook may remove itself."""
    return list(node.hooks.get(key, {}).values()) if node.hooks else []


def _replacing(grad: Tensor | None, changed: Any) -> Tensor:
    if not hasattr(changed, "_array"):
        raise TypeError(f"a gradient hook must return a Tensor or None, not {type(changed).__name__}")
    if grad is None:
        raise RuntimeError("a hook cannot replace a gradient that is None")
    if (changed.shape, changed.dtype) != (grad.shape, grad.dtype):
        raise RuntimeError(
            f"a hook changed a gradient from {grad.dtype} {list(grad.shape)} to {changed.dtype} {list(changed.shape)}"
        )
    return changed._expose()._conform(grad._spec())


def _exposed(grads: Gradients) -> tuple[Tensor | None, ...]:
    return tuple(None if each is None else each._expose() for each in grads)


def _replaced(grads: Gradients, changed: Any) -> Gradients:
    """A number among an op's operands has a place here that PyTorch may not give it, so a last None is optional."""
    if changed is None:
        return grads
    if not isinstance(changed, (tuple, list)):
        raise TypeError(f"a node's hook must return a tuple or None, not {type(changed).__name__}")
    if any(each is not None for each in (*grads[len(changed) :], *changed[len(grads) :])):
        raise RuntimeError(
            f"a hook has returned an incorrect number of values (got {len(changed)}, but expected {len(grads)})"
        )
    pairs = zip(grads, itertools.chain(changed, itertools.repeat(None)))
    return [None if new is None else _replacing(old, new) for old, new in pairs]


def on_results(node: Node, grads: Gradients) -> None:
    """The hooks of the tensors that the node made."""
    for index, grad in enumerate(grads):
        for hook in _listed(node, index):
            if grad is not None and (changed := hook(grad._expose())) is not None:
                grad = grads[index] = _replacing(grad, changed)


def before(node: Node, grads: Gradients) -> Gradients:
    for hook in _listed(node, "before"):
        grads = _replaced(grads, hook(_exposed(grads)))
    return grads


def after(node: Node, results: Sequence[Tensor | None], grads: Gradients) -> Sequence[Tensor | None]:
    if not (hooks := _listed(node, "after")):
        return results
    given = [
        None if edge is None or grad is None else grad._conform(cast(Any, edge[0].specs[edge[1]]))
        for edge, grad in zip(node.edges, results)
    ]
    for hook in hooks:
        given = _replaced(given, hook(_exposed(given), _exposed(grads)))
    return given


def accumulate(leaf: Node, tensor: Tensor, grads: Gradients) -> None:
    """Add to a leaf's `.grad`, between its hooks."""
    (grad,) = grads = before(leaf, grads)
    if grad is None or not tensor.requires_grad:
        return
    tensor._accumulate(grad)
    for hook in _listed(leaf, "accumulated"):
        hook(tensor)
    after(leaf, (), grads)
