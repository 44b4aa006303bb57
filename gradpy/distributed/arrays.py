"""Collectives on NumPy arrays. Each takes the words by which the ranks check that they are making the same call."""

from __future__ import annotations

import numpy as np

from gradpy.core import dtypes
from gradpy.distributed import job
from gradpy.distributed.groups import ProcessGroup
from gradpy.distributed.options import ReduceOp

# MPI's names. It does no arithmetic on bools.
_NUMERIC = {ReduceOp.AVG: "SUM", ReduceOp.PRODUCT: "PROD"}
_LOGICAL = {"SUM": "LOR", "MAX": "LOR", "BOR": "LOR", "PROD": "LAND", "MIN": "LAND", "BAND": "LAND", "BXOR": "LXOR"}


def _described(call: str, values: np.ndarray) -> str:
    return f"{call} of {values.dtype.name} {list(values.shape)}"


def _bits(values: np.ndarray) -> np.ndarray:
    """The same memory as integers, since MPI has no floats of fewer than 32 bits."""
    return values.view(f"u{min(values.itemsize, 8)}")


def reduced(group: ProcessGroup, call: str, values: np.ndarray, op: ReduceOp) -> np.ndarray:
    """The ranks' values combined, with the same bits on every rank. Narrow floats are rounded once, at the end."""
    if group._channel is None:
        return values
    dtype = dtypes.named(values.dtype.name)
    wide = dtype._compute if op is ReduceOp.AVG and dtype.itemsize < 4 else dtypes.accumulator(dtype)
    with np.errstate(all="ignore"):
        if dtype.is_floating_point and op in (ReduceOp.MIN, ReduceOp.MAX):  # MPI would drop a NaN on some ranks only
            everyones = dtypes.converted(gathered(group, call, values), wide)
            return dtypes.converted(np.asarray(everyones.min(0) if op is ReduceOp.MIN else everyones.max(0)), dtype)
        name = _NUMERIC.get(op, op.name)
        how = getattr(job.mpi(), _LOGICAL[name] if dtype is dtypes.bool_ else name)
        mine, result = dtypes.converted(values, wide).ravel(), np.empty(values.size, wide._numpy)
        group._channel.agree(_described(call, values)).Allreduce(mine, result, how)
        if op is ReduceOp.AVG and dtype._inexact:
            result /= group.size()
        elif op is ReduceOp.AVG:
            result = (result - np.fmod(result, group.size())) // group.size()
        return dtypes.converted(result, dtype).reshape(values.shape)


def gathered(group: ProcessGroup, call: str, values: np.ndarray, root: int | None = None) -> np.ndarray:
    """The ranks' values, stacked. With a `root`, the others get an empty stack."""
    if group._channel is None:
        return values[None].copy()
    mine = _bits(values.ravel())
    result = np.empty((group.size() if root in (None, group.rank()) else 0, *values.shape), values.dtype)
    comm = group._channel.agree(_described(call, values))
    if root is None:
        comm.Allgather(mine, _bits(result))
    else:
        comm.Gather(mine, _bits(result) if root == group.rank() else None, root)
    return result


def broadcast(group: ProcessGroup, call: str, values: np.ndarray, root: int) -> None:
    """Overwrite `values`, which is contiguous, with the root's."""
    if group._channel:
        group._channel.agree(_described(call, values)).Bcast(_bits(values.reshape(-1)), root)


def scatter(group: ProcessGroup, call: str, stack: np.ndarray | None, values: np.ndarray, root: int) -> None:
    """Overwrite `values`, which is contiguous, with this rank's row of the root's `stack`."""
    if group._channel:
        rows = None if stack is None else _bits(stack)
        group._channel.agree(_described(call, values)).Scatter(rows, _bits(values.reshape(-1)), root)
    else:
        values[None] = stack


def exchanged(group: ProcessGroup, call: str, parts: list[np.ndarray]) -> list[np.ndarray]:
    """What each rank has for this one, given what this one has for each."""
    copies = [each.copy() for each in parts]  # the caller's outputs may be its inputs
    return group._channel.agree(call).alltoall(copies) if group._channel else copies
