"""Collectives on tensors. Elements travel through host memory, so the ranks' devices may differ.

Every rank of the group must make the same call, on a tensor of the same shape and dtype. No gradient is recorded.
"""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta

import numpy as np

from gradpy._tensor import Tensor
from gradpy.core import dtypes
from gradpy.distributed import arrays
from gradpy.distributed.groups import ProcessGroup, resolved, seconds
from gradpy.distributed.options import ReduceOp
from gradpy.distributed.work import Work, finished
from gradpy.ops.from_data import from_numpy
from gradpy.primitives.memory import values_of


def all_reduce(
    tensor: Tensor, op: ReduceOp = ReduceOp.SUM, group: ProcessGroup | None = None, async_op: bool = False
) -> Work | None:
    """Combine the ranks' tensors element by element, and write the result into each of them."""
    check_op("all_reduce", tensor, op)
    if (members := resolved(group)).size() > 1:
        write(tensor, arrays.reduced(members, f"all_reduce({op.name})", values_of(tensor), op))
    return finished(async_op)


def reduce(
    tensor: Tensor, dst: int, op: ReduceOp = ReduceOp.SUM, group: ProcessGroup | None = None, async_op: bool = False
) -> Work | None:
    """Like `all_reduce`, but only the tensor of rank `dst` changes."""
    check_op("reduce", tensor, op)
    members = resolved(group)
    root = members._place_of("dst", dst)
    if members.size() > 1:
        result = arrays.reduced(members, f"reduce({op.name}, dst={dst})", values_of(tensor), op)
        if members.rank() == root:
            write(tensor, result)
    return finished(async_op)


def broadcast(tensor: Tensor, src: int, group: ProcessGroup | None = None, async_op: bool = False) -> Work | None:
    """Overwrite every rank's tensor with that of rank `src`."""
    check_tensor("broadcast", tensor)
    members = resolved(group)
    root = members._place_of("src", src)
    if members.size() > 1:
        sends = members.rank() == root
        values = np.asarray(values_of(tensor), order="C") if sends else room_for(tensor)
        arrays.broadcast(members, f"broadcast(src={src})", values, root)
        if not sends:
            write(tensor, values)
    return finished(async_op)


def all_gather(
    tensor_list: list[Tensor], tensor: Tensor, group: ProcessGroup | None = None, async_op: bool = False
) -> Work | None:
    """Write each rank's `tensor` into its place in every rank's `tensor_list`."""
    check_tensor("all_gather", tensor)
    if (members := resolved(group)).rank() >= 0:
        check_list("all_gather", "tensor_list", tensor_list, tensor, members)
        _write_each(tensor_list, arrays.gathered(members, "all_gather", values_of(tensor)))
    return finished(async_op)


def all_gather_into_tensor(
    output_tensor: Tensor, input_tensor: Tensor, group: ProcessGroup | None = None, async_op: bool = False
) -> Work | None:
    """Write the ranks' inputs one after another into every rank's output, as `cat` or `stack` would."""
    call = "all_gather_into_tensor"
    check_tensor(call, output_tensor)
    check_tensor(call, input_tensor)
    if (members := resolved(group)).rank() >= 0:
        if (output_tensor.dtype, output_tensor.numel()) != (input_tensor.dtype, members.size() * input_tensor.numel()):
            raise RuntimeError(
                f"{call}: an output of {_kind(output_tensor)} does not fit {members.size()} of {_kind(input_tensor)}"
            )
        write(output_tensor, arrays.gathered(members, call, values_of(input_tensor)).reshape(output_tensor.shape))
    return finished(async_op)


def gather(
    tensor: Tensor,
    gather_list: list[Tensor] | None = None,
    dst: int = 0,
    group: ProcessGroup | None = None,
    async_op: bool = False,
) -> Work | None:
    """Write each rank's `tensor` into its place in `gather_list`, which only rank `dst` gives."""
    check_tensor("gather", tensor)
    if (members := resolved(group)).rank() >= 0:
        root = members._place_of("dst", dst)
        if given_by_root("gather", "gather_list", gather_list, members.rank() == root):
            check_list("gather", "gather_list", gather_list, tensor, members)
        _write_each(gather_list or [], arrays.gathered(members, f"gather(dst={dst})", values_of(tensor), root))
    return finished(async_op)


def scatter(
    tensor: Tensor,
    scatter_list: list[Tensor] | None = None,
    src: int = 0,
    group: ProcessGroup | None = None,
    async_op: bool = False,
) -> Work | None:
    """Overwrite each rank's `tensor` with its entry of `scatter_list`, which only rank `src` gives."""
    check_tensor("scatter", tensor)
    if (members := resolved(group)).rank() >= 0:
        root, stack, values = members._place_of("src", src), None, room_for(tensor)
        if given_by_root("scatter", "scatter_list", scatter_list, members.rank() == root):
            check_list("scatter", "scatter_list", scatter_list, tensor, members)
            stack = np.array([values_of(each) for each in scatter_list or ()], order="C")
        arrays.scatter(members, f"scatter(src={src})", stack, values, root)
        write(tensor, values)
    return finished(async_op)


def barrier(
    group: ProcessGroup | None = None,
    async_op: bool = False,
    device_ids: Sequence[int] | None = None,
    timeout: timedelta | None = None,
) -> Work | None:
    """Wait until every rank has called this. It involves no GPU, so `device_ids` changes nothing."""
    limit = None if timeout is None else seconds(timeout)
    if channel := resolved(group)._channel:
        channel.agree("barrier", limit)
    return finished(async_op)


def monitored_barrier(
    group: ProcessGroup | None = None, timeout: timedelta | None = None, wait_all_ranks: bool = False
) -> None:
    """`barrier`, which here always raises if a rank has left or is late."""
    barrier(group, timeout=timeout)


def given_by_root(call: str, name: str, value: object, is_root: bool) -> bool:
    """Check that the root, and no other rank, gives a list. Returns `is_root`."""
    if is_root and value is None:
        raise ValueError(f"{call}: this rank must give {name}")
    if not is_root and value:
        raise ValueError(f"{call}: only the source or destination rank may give {name}")
    return is_root


def room_for(tensor: Tensor) -> np.ndarray:
    return np.empty(tensor.shape, tensor.dtype._numpy)


def write(tensor: Tensor, values: np.ndarray) -> None:
    tensor.data.copy_(from_numpy(values))  # as in PyTorch, autograd does not see the write


def _write_each(tensors: list[Tensor], stack: np.ndarray) -> None:
    for i, each in enumerate(tensors):
        write(each, stack[i, ...].reshape(each.shape))


def _kind(tensor: Tensor) -> str:
    return f"{tensor.dtype.name} {list(tensor.shape)}"


def check_tensor(call: str, tensor: object) -> None:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"{call}: expected a Tensor, got {type(tensor).__name__}")
    if tensor.is_meta:
        raise RuntimeError(f"{call}: a meta tensor has no data")


def check_op(call: str, tensor: Tensor, op: object) -> None:
    check_tensor(call, tensor)
    if not isinstance(op, ReduceOp):
        raise TypeError(f"{call}: op must be a ReduceOp, got {op!r}")
    bitwise = op in (ReduceOp.BAND, ReduceOp.BOR, ReduceOp.BXOR)
    unordered = tensor.dtype.is_complex and op in (ReduceOp.MIN, ReduceOp.MAX)
    if unordered or (bitwise and tensor.dtype._inexact) or (op is ReduceOp.AVG and tensor.dtype is dtypes.bool_):
        raise RuntimeError(f"{call}: cannot use {op} with {tensor.dtype}")


def check_list(call: str, name: str, tensors: object, like: Tensor, group: ProcessGroup) -> None:
    if not isinstance(tensors, list):
        raise TypeError(f"{call}: {name} must be a list of Tensors, got {type(tensors).__name__}")
    if len(tensors) != group.size():
        raise RuntimeError(f"{call}: {name} needs a tensor for each of {group.size()} ranks, but has {len(tensors)}")
    for i, each in enumerate(tensors):
        check_tensor(call, each)
        if each.dtype is not like.dtype:
            raise ValueError(f"{call}: {name}[{i}] is {each.dtype}, but the tensor is {like.dtype}")
        if (each.shape or (1,)) != (like.shape or (1,)):  # scripts gather a loss into `zeros(1)`
            raise RuntimeError(f"{call}: {name}[{i}] is {_kind(each)}, but the tensor is {_kind(like)}")
