"""Records an op whose inputs' gradients share work, so that one rule must give them all."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy.engine.graph import Node
from gradpy.ops.record import Saved, already_freed, history, tracked

JointRule = Callable[..., Sequence[Tensor | None]]


class JointNode(Node):
    vjp: JointRule
    saved: list[Any] | None

    def backward(self, grads: list[Tensor | None], wanted: Sequence[bool]) -> Sequence[Tensor | None]:
        if self.saved is None:
            raise already_freed(self)
        return self.vjp(grads[0], wanted, *[each.restore(self) if type(each) is Saved else each for each in self.saved])

    def release(self) -> None:
        self.saved = None


def record_jointly(op: str, result: Tensor, inputs: Sequence[object], vjp: JointRule, *saved: object) -> Tensor:
    """Like `record`, but `vjp(grad, wanted, *saved)` returns a gradient for each of `inputs` that is wanted."""
    if tracked(*inputs):
        node = JointNode(op, [history(each) if isinstance(each, Tensor) else None for each in inputs], [result._spec()])
        node.vjp = vjp
        node.saved = [Saved.of(each) if isinstance(each, Tensor) else each for each in saved]
        result._edge = (node, 0)
    return result
