"""Collectives that return new tensors and record gradients, which are those of the sum of all the ranks' losses.

Each one's gradient is another collective, so every rank must run `backward` too.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy.autograd import Function
from gradpy.distributed import collectives, exchanges
from gradpy.distributed.groups import ProcessGroup, resolved
from gradpy.distributed.options import ReduceOp
from gradpy.ops.joining import stack

__all__ = ["all_gather", "all_reduce", "all_to_all_single", "broadcast", "reduce_scatter"]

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


def broadcast(tensor: Tensor, src: int, group: ProcessGroup | None = None) -> Tensor:
    """Return the tensor of rank `src`."""
    members = resolved(group)

    def exchange(x: Tensor) -> Tensor:
        result = x.clone()
        collectives.broadcast(result, src, members)
        return result

    def transpose(grad: Tensor) -> Tensor:
        total = _combined(grad, ReduceOp.SUM, members)
        return total if members.rank() == members._place_of("src", src) else total.zero_()

    return _Linear.apply(tensor, exchange, transpose)


def reduce_scatter(
    output: Tensor, input_list: Sequence[Tensor], op: ReduceOp = ReduceOp.SUM, group: ProcessGroup | None = None
) -> Tensor:
    """Return the ranks' entries for this rank combined, and write their values into `output`."""
    collectives.check_list("reduce_scatter", "input_list", list(input_list), output, resolved(group))
    result = all_reduce(stack(input_list), op, group)[resolved(group).rank()]
    output.data.copy_(result.detach())
    return result


def all_to_all_single(
    output: Tensor,
    input: Tensor,
    output_split_sizes: Sequence[int] | None = None,
    input_split_sizes: Sequence[int] | None = None,
    group: ProcessGroup | None = None,
) -> Tensor:
    """Return the parts of their inputs that the ranks have for this one, and write their values into `output`."""

    def exchange(shape: Sequence[int], *sizes: Any) -> Exchange:
        def run(x: Tensor) -> Tensor:
            result = x.new_empty(shape)
            exchanges.all_to_all_single(result, x, sizes[0], sizes[1], group)
            return result

        return run

    there = exchange(output.shape, output_split_sizes, input_split_sizes)
    result = _Linear.apply(input, there, exchange(input.shape, input_split_sizes, output_split_sizes))
    output.data.copy_(result.detach())
    return result
