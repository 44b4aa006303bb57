"""Update: a formula's results, written into several tensors and never recorded. Optimizers run on it."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import wrap
from gradpy.backends.array import Array, any_overlap
from gradpy.backends.base import Backend
from gradpy.core import dtypes, shapes
from gradpy.core.layout import Layout, contiguous
from gradpy.engine.transforms import current, live
from gradpy.formula.formula import Formula
from gradpy.primitives import placement
from gradpy.primitives.bind import backend_of
from gradpy.primitives.concat import common_dtype
from gradpy.primitives.inplace import count_write, make_room
from gradpy.primitives.pairs import as_pairs
from gradpy.primitives.pointwise import Operand, number
from gradpy.primitives.reduce import reduction


def update(formula: Formula, targets: Sequence[Tensor], *operands: Operand) -> None:
    """Write a formula's results into `targets` with one kernel, recording nothing. It computes in the dtype
    of the first target, and all the targets have one shape. This is how optimizers update their state.
    As in PyTorch's optimizers, each part of a complex number counts as an element."""
    if targets[0]._array.layout.dtype.is_complex:
        targets, operands = [_parts(each) for each in targets], tuple(map(_parts, operands))
    backend_of(targets[0]).pointwise(formula, targets[0].dtype, *_prepared(formula.name, targets, operands))


def _parts(x: Any) -> Any:
    if not isinstance(x, Tensor):
        return x
    return as_pairs(x.detach()) if x.dtype.is_complex else x.detach().unsqueeze(-1)


def update_each(formula: Formula, targets: Sequence[list[Tensor]], *operands: Operand | list[Any]) -> None:
    """Several calls of `update`, which share launches if they are small. Each target lists its tensor for each call.
    So may an operand, or else all the calls share it."""
    if not (count := len(targets[0])):
        return
    columns: list[list[Any]] = [each if type(each) is list else [each] * count for each in operands]
    backend, outs = backend_of(targets[0][0]), list(map(_arrays, targets))
    known = dict(zip(map(id, targets), outs))
    args = [known.get(id(each)) or (_arrays(each) if isinstance(each[0], Tensor) else each) for each in columns]
    read = [each for each in args if type(each[0]) is Array and each not in outs]
    if backend.fused and _can_share(backend, count, [*itertools.chain(*outs)], [*itertools.chain(*read)]):
        for target in itertools.chain(*targets):
            if (storage := target._array.storage).loan:
                storage.loan.settle(storage)
            target._counter.version += 1
        backend.fused.pointwise_each(formula, outs, args)
    else:
        for written, given in zip(zip(*targets), zip(*columns)):
            update(formula, written, *given)


def _arrays(column: list[Tensor]) -> list[Array]:
    return [each._array for each in column]


def _can_share(backend: Backend, count: int, written: list[Array], read: list[Array]) -> bool:
    """Whether `count` calls are independent, and none needs a check, a move or a copy."""
    targets, sources = {each.storage for each in written}, {each.storage for each in read}
    return (
        {each.backend for each in itertools.chain(targets, sources)} == {backend}
        and targets.isdisjoint(sources)
        and _in_step(count, len(written), *[each.layout for each in written + read])
        and (len(targets) == len(written) or not any_overlap(written))
    )


@lru_cache(maxsize=256)
def _in_step(count: int, writes: int, *layouts: Layout) -> bool:
    """Whether all that each call writes has one shape, and what it reads has that too or is a single number.

    The layouts come `count` at a time, one for each call. The first `writes` of them are written.
    """
    sizes = itertools.cycle([each.shape for each in layouts[:count]])
    return (
        all(each.dtype.is_floating_point for each in layouts[:count])
        and all(each.shape == size and 0 not in each.strides for each, size in zip(layouts[:writes], sizes))
        and all(each.shape in (size, ()) for each, size in zip(layouts[writes:], sizes))
    )


def _prepared(name: str, targets: Sequence[Tensor], operands: Sequence[Operand]) -> tuple[list[Array], list[Any]]:
    """The arrays of an update that is about to run."""
    first = targets[0]
    for target in targets if live else ():
        make_room(name, target, (*targets, *operands))
        if current.tracer:
            current.tracer.updating(name, target)
    backend, (dtype, shape, _, _) = backend_of(first), first._array.layout.fields
    args: list[Array | dtypes.Scalar] = []
    for each in operands:
        if isinstance(each, float) and dtype.is_floating_point:
            args.append(each)
        elif not isinstance(each, Tensor):
            args.append(dtypes.wrap_scalar(number(name, each), dtype))
        elif each._array.layout.shape == shape or shapes.expands_to(each._array.layout.shape, shape):
            args.append(placement.beside(first, each)._array)
        else:
            raise RuntimeError(f"{name}: shape {list(each.shape)} does not match {list(shape)}")
    for each in targets:
        layout = each._array.layout
        if each._array.storage.backend is not backend or layout.shape != shape or layout.is_broadcast:
            raise RuntimeError(
                f"{name}: cannot update a tensor of shape {list(each.shape)} on {each.device} together with one "
                f"of shape {list(shape)} on {first.device}. Was a model changed after its first step?"
            )
        if (storage := each._array.storage).loan:
            storage.loan.settle(storage)
        count_write(each)
    return [each._array for each in targets], args


def total_of(tensors: Sequence[Tensor]) -> Tensor:
    """The sum of all the elements of some float tensors on one device, unrecorded, by one launch for each."""
    backend, dtype = backend_of(tensors[0]), dtypes.promote_types(common_dtype(tensors), dtypes.float32)
    sums = backend.empty(contiguous(dtype, (len(tensors),)))
    for i, each in enumerate(tensors):
        backend.reduce("sum", each._array, tuple(range(each.ndim)), Array(sums.storage, sums.layout.select(0, i)), None)
    return reduction("sum", wrap(sums), (0,), False, dtype)
