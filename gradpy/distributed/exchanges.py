"""Collectives in which every rank gives each other one a part of its own."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gradpy._tensor import Tensor
from gradpy.distributed import arrays
from gradpy.distributed.collectives import check_list, check_op, check_tensor, write
from gradpy.distributed.groups import ProcessGroup, resolved
from gradpy.distributed.options import ReduceOp
from gradpy.distributed.work import Work, finished
from gradpy.primitives.memory import values_of


def reduce_scatter(
    output: Tensor,
    input_list: list[Tensor],
    op: ReduceOp = ReduceOp.SUM,
    group: ProcessGroup | None = None,
    async_op: bool = False,
) -> Work | None:
    """Combine the ranks' lists entry by entry, and write each result into the `output` of the rank in that place."""
    check_op("reduce_scatter", output, op)
    if (members := resolved(group)).rank() >= 0:
        check_list("reduce_scatter", "input_list", input_list, output, members)
        _write_own_part(output, np.array([values_of(each) for each in input_list]), op, members)
    return finished(async_op)


def reduce_scatter_tensor(
    output: Tensor,
    input: Tensor,
    op: ReduceOp = ReduceOp.SUM,
    group: ProcessGroup | None = None,
    async_op: bool = False,
) -> Work | None:
    """Like `reduce_scatter`, with the list's entries one after another in `input`."""
    check_op("reduce_scatter_tensor", output, op)
    check_tensor("reduce_scatter_tensor", input)
    if (members := resolved(group)).rank() >= 0:
        if (input.dtype, input.numel()) != (output.dtype, members.size() * output.numel()):
            raise RuntimeError(
                f"reduce_scatter_tensor: an input of {input.dtype} {list(input.shape)} is not "
                f"{members.size()} of {output.dtype} {list(output.shape)}"
            )
        _write_own_part(output, values_of(input), op, members)
    return finished(async_op)


def _write_own_part(output: Tensor, values: np.ndarray, op: ReduceOp, group: ProcessGroup) -> None:
    parts = arrays.reduced(group, f"reduce_scatter({op.name})", values.reshape(group.size(), *output.shape), op)
    write(output, parts[group.rank(), ...])


def all_to_all(
    output_tensor_list: list[Tensor],
    input_tensor_list: list[Tensor],
    group: ProcessGroup | None = None,
    async_op: bool = False,
) -> Work | None:
    """Write input `j` of rank `i` into output `i` of rank `j`. Their sizes may differ from pair to pair."""
    if (members := resolved(group)).rank() < 0:
        return finished(async_op)
    for tensors in output_tensor_list, input_tensor_list:
        if not isinstance(tensors, list) or len(tensors) != members.size():
            raise RuntimeError(f"all_to_all: each list needs a tensor for each of {members.size()} ranks")
        for each in tensors:
            check_tensor("all_to_all", each)
    received = arrays.exchanged(members, "all_to_all", [values_of(each) for each in input_tensor_list])
    for place, (output, values) in enumerate(zip(output_tensor_list, received)):
        if (values.dtype, values.size) != (output.dtype._numpy, output.numel()):
            raise RuntimeError(
                f"all_to_all: rank {members._ranks[place]} sent {values.dtype} {list(values.shape)} for an output of "
                f"{output.dtype.name} {list(output.shape)}"
            )
        write(output, values.reshape(output.shape))
    return finished(async_op)


def all_to_all_single(
    output: Tensor,
    input: Tensor,
    output_split_sizes: Sequence[int] | None = None,
    input_split_sizes: Sequence[int] | None = None,
    group: ProcessGroup | None = None,
    async_op: bool = False,
) -> Work | None:
    """Like `all_to_all`, with each list made by splitting a tensor's first dimension, by default equally."""
    if (members := resolved(group)).rank() < 0:
        return finished(async_op)
    lists = _parts(output, output_split_sizes, members.size()), _parts(input, input_split_sizes, members.size())
    return all_to_all(*lists, members, async_op)


def _parts(tensor: Tensor, sizes: Sequence[int] | None, count: int) -> list[Tensor]:
    check_tensor("all_to_all_single", tensor)
    if not sizes and len(tensor) % count:
        raise RuntimeError(f"all_to_all_single: {len(tensor)} rows do not divide equally among {count} ranks")
    return list(tensor.detach().split(list(sizes or [len(tensor) // count] * count)))
