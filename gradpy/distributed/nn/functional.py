"""Collectives that return new tensors and record gradients, which are those of the sum of all the ranks' losses.

Each one's gradient is another collective, so every rank must run `backward` too.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gradpy._tensor import Tensor
from gradpy.autograd import Function
from gradpy.distributed import collectives
from gradpy.distributed.groups import ProcessGroup, resolved
from gradpy.distributed.options import ReduceOp

__all__ = ["all_gather", "all_reduce"]

Exchange = Callable[[Tensor], Tensor]


class _Linear(Function):
    """A linear exchange among the ranks. Its gradient is its transpose, whose gradient is the exchange again."""

    @staticmethod
    def forward(ctx: Any, tensor: Tensor, exchange: Exchange, transpose: Exchange) -> Tensor:
        ctx.reversed = transpose, exchange
        return exchange(tensor)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return _Linear.apply(grad, *ctx.reversed), None, None


def _combined(tensor: Tensor, op: ReduceOp, group: ProcessGroup | None) -> Tensor:
    result = tensor.clone()
    collectives.all_reduce(result, op, group)
    return result


def all_reduce(tensor: Tensor, op: ReduceOp = ReduceOp.SUM, group: ProcessGroup | None = None) -> Tensor:
    """Return the ranks' tensors combined element by element. Only `SUM` and `AVG` have a gradient."""

    def transpose(grad: Tensor) -> Tensor:
        if op not in (ReduceOp.SUM, ReduceOp.AVG):
            raise RuntimeError(f"all_reduce has no gradient for {op}")
        return _combined(grad, op, group)

    return _Linear.apply(tensor, lambda x: _combined(x, op, group), transpose)


def stacked(tensor: Tensor, group: ProcessGroup | None) -> Tensor:
    """The ranks' tensors, along a new first dimension."""
    members = resolved(group)

    def exchange(x: Tensor) -> Tensor:
        result = x.new_empty(members.size(), *x.shape)
        collectives.all_gather_into_tensor(result, x, members)
        return result

    return _Linear.apply(tensor, exchange, lambda grad: _combined(grad, ReduceOp.SUM, members)[members.rank()])


def all_gather(tensor: Tensor, group: ProcessGroup | None = None) -> tuple[Tensor, ...]:
    """Return every rank's tensor."""
    return tuple(stacked(tensor, group).unbind())
