"""Update: a formula's results, written into several tensors and never recorded. Optimizers run on it."""

from __future__ import annotations

from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import wrap
from gradpy.backends.array import Array, any_overlap
from gradpy.backends.base import PointwiseCall
from gradpy.core import dtypes, shapes
from gradpy.core.layout import contiguous
from gradpy.formula.formula import Formula
from gradpy.primitives import placement
from gradpy.primitives.bind import backend_of
from gradpy.primitives.concat import common_dtype
from gradpy.primitives.inplace import count_write
from gradpy.primitives.pointwise import Operand, number
from gradpy.primitives.reduce import reduction


def update(formula: Formula, targets: Sequence[Tensor], *operands: Operand) -> None:
    """Write a formula's results into `targets` with one kernel, recording nothing. It computes in the dtype
    of the first target, and all the targets have one shape. This is how optimizers update their state."""
    backend_of(targets[0]).pointwise(formula, targets[0].dtype, *_prepared(formula.name, targets, operands))


def update_each(formula: Formula, calls: Sequence[tuple[Sequence[Tensor], Sequence[Operand]]]) -> None:
    """`update` for each pair of targets and operands. Small tensors share launches."""
    backends = {backend_of(targets[0]) for targets, _ in calls}
    fused = backends.pop().fused if len(backends) == 1 else None
    if fused and not any_overlap([each._array for targets, _ in calls for each in targets]):
        fused.pointwise_each(formula, [_prepared(formula.name, *call) for call in calls])
    else:
        for targets, operands in calls:
            update(formula, targets, *operands)


def _prepared(name: str, targets: Sequence[Tensor], operands: Sequence[Operand]) -> PointwiseCall:
    """The arrays of an update that is about to run."""
    first = targets[0]
    backend, (dtype, shape, _, _) = backend_of(first), first._array.layout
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
