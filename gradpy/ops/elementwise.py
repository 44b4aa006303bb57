"""Runs a formula over tensors and numbers: promotion, broadcasting, in-place writes and gradients."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from gradpy.backends.array import Array, Storage, any_overlap
from gradpy.backends.base import COPY, Backend, PointwiseCall
from gradpy.core import dtypes, shapes
from gradpy.core.layout import Layout, contiguous
from gradpy.engine import anomaly
from gradpy.engine.grad_mode import mode
from gradpy.formula.formula import Formula
from gradpy.ops import aliasing, placement
from gradpy.ops.base import Tensor, backend_of, number, wrap
from gradpy.ops.record import RESULT, Rule, history, record, tracked, unchanged

Operand = Tensor | dtypes.Scalar
Signature = tuple[Any, ...]  # for each operand, its layout or its Python type


def apply(formula: Formula, *operands: Operand) -> Tensor:
    """The result of a formula, computed by one kernel."""
    backend = None
    signature: list[Any] = []
    args: list[Any] = []
    mixed = linked = False
    for each in operands:
        if isinstance(each, Tensor):
            array = each._array
            if backend is None:
                backend = array.storage.backend
            elif backend is not array.storage.backend:
                mixed = True
            linked = linked or each._edge is not None or each._base is not None
            signature.append(array.layout)
            args.append(array)
        elif type(each) in dtypes.OF_SCALAR:
            signature.append(type(each))
            args.append(each)
        else:
            return apply(formula, *_plain(formula.name, operands))
    if backend is None:
        raise TypeError(f"{formula.name}(): expected a Tensor, got {type(operands[0]).__name__}")
    dtype, layout, numbers = _resolve(formula, tuple(signature))
    if mixed:
        backend = placement.meeting_place(formula.name, [x for x in operands if isinstance(x, Tensor)], dtype)
        return apply(formula, *[placement.move(x, backend) if isinstance(x, Tensor) else x for x in operands])
    for i in numbers:
        args[i] = dtypes.wrap_scalar(args[i], dtype)
    out = backend.empty(layout)
    backend.pointwise(formula, dtype, [out], args)
    if linked and mode.enabled and layout.dtype.is_floating_point:
        return record(formula.name, wrap(out), *_rules(formula, operands, operands))
    return wrap(out)


def apply_(formula: Formula, target: Tensor, *others: Operand) -> Tensor:
    """Like `apply`, but the result replaces the first operand."""
    name = formula.name + "_"
    operands = [target, *(_beside(target, each) for each in _plain(name, others))]
    dtype, layout, _ = _resolve(formula, _signature(operands))
    if layout.shape != target.shape:
        raise RuntimeError(
            f"{name}: output with shape {list(target.shape)} doesn't match the broadcast shape {list(layout.shape)}"
        )
    if not dtypes.can_cast(layout.dtype, target.dtype):
        raise RuntimeError(f"{name}: result type {layout.dtype} can't be cast to the output type {target.dtype}")
    aliasing.check_writable(name, target, *operands)
    rules: list[Rule] = []
    if tracked(*operands) and layout.dtype.is_floating_point:
        used = {i for each, gradient in zip(operands, formula.gradients) if tracked(each) for i in gradient.uses}
        doomed = [
            i in used and isinstance(x, Tensor) and x._array.overlaps(target._array) for i, x in enumerate(operands)
        ]
        rules = _rules(formula, operands, [x.clone() if lost else x for x, lost in zip(operands, doomed)])  # type: ignore[union-attr]
    backend_of(target).pointwise(formula, dtype, [target._array], _arguments(operands, dtype))
    if not rules and tracked(target):  # a comparison has overwritten it
        rules = [(target, _zeros)]
    return aliasing.record_write(formula.name, target, *rules)


def assign(op: str, target: Tensor, source: Operand) -> Tensor:
    """Broadcast `source` into `target`, converting it to the dtype of `target`."""
    if isinstance(source, Tensor):
        if not shapes.expands_to(source.shape, target.shape):
            raise RuntimeError(f"{op}: shape {list(source.shape)} cannot be broadcast to {list(target.shape)}")
        if backend_of(source) is not backend_of(target):
            source = placement.convert(source, backend_of(target), target.dtype)
        source = _beside(target, source)
    else:
        source = number(op, source)
        dtypes.check_fits(source, target.dtype)
    aliasing.check_writable(op, target, source)
    dtype = source.dtype if isinstance(source, Tensor) else target.dtype
    backend_of(target).pointwise(COPY, dtype, [target._array], _arguments([source], dtype))
    # What a view held before gets no gradient, and its base's new history already says so.
    overwritten = [(target, _zeros)] if target._base is None else []
    return aliasing.record_write(op.rstrip("_"), target, (source, unchanged), *overwritten)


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
            args += _arguments([_beside(first, each)], dtype)
        else:
            raise RuntimeError(f"{name}: shape {list(each.shape)} does not match {list(shape)}")
    for each in targets:
        layout = each._array.layout
        if backend_of(each) is not backend or layout.shape != shape or layout.is_broadcast:
            raise RuntimeError(
                f"{name}: cannot update a tensor of shape {list(each.shape)} on {each.device} together with one "
                f"of shape {list(shape)} on {first.device}. Was a model changed after its first step?"
            )
        if (storage := each._array.storage).loan:
            storage.loan.settle(storage)
        aliasing.count_write(each)
    return [each._array for each in targets], args


def positions(backend: Backend, shape: shapes.Shape, strides: shapes.Shape, start: int = 0) -> Tensor:
    """An operand whose element `i` is `start + sum(i * strides)`. It takes no memory; only formulas read it."""
    return wrap(Array(Storage(backend, None), Layout(dtypes.position, shape, strides, start)))


def result_type(*operands: Operand) -> dtypes.dtype:
    """Return the dtype in which arithmetic on these tensors and numbers is done."""
    return _promote(_signature(_plain("result_type", operands)))


def check_integers(*operands: Operand) -> None:
    """Refuse a Python integer that the operands' common dtype cannot hold, where wrapping would mislead."""
    for each in operands:
        if isinstance(each, int):
            dtypes.check_fits(each, result_type(*operands))


def as_element(value: dtypes.Scalar, dtype: dtypes.dtype) -> dtypes.Scalar:
    """`value` converted to `dtype`, so that as an operand it promotes no tensor of that dtype."""
    return bool(value) if dtype is dtypes.bool_ else dtypes.wrap_scalar(value, dtype)


def _plain(op: str, operands: Sequence[Any]) -> list[Operand]:
    return [x if type(x) in dtypes.OF_SCALAR or isinstance(x, Tensor) else number(op, x) for x in operands]


def _signature(operands: Sequence[Operand]) -> Signature:
    return tuple([each._array.layout if isinstance(each, Tensor) else type(each) for each in operands])


def _arguments(operands: Sequence[Operand], dtype: dtypes.dtype) -> list[Array | dtypes.Scalar]:
    return [each._array if isinstance(each, Tensor) else dtypes.wrap_scalar(each, dtype) for each in operands]


def _beside(target: Tensor, operand: Operand) -> Operand:
    """An operand that a kernel can read while it writes `target`."""
    if not isinstance(operand, Tensor):
        return operand
    written, read = target._array, operand._array
    if read.storage.backend is not written.storage.backend:
        return placement.move(operand, written.storage.backend)
    if read.storage is written.storage and read.layout != written.layout and read.overlaps(written):
        return operand.clone()
    return operand


def _promote(signature: Signature) -> dtypes.dtype:
    layouts = [each for each in signature if isinstance(each, Layout)]
    return dtypes.promote_tiers(
        [each.dtype for each in layouts if each.shape],
        [each.dtype for each in layouts if not each.shape],
        [dtypes.OF_SCALAR[each] for each in signature if not isinstance(each, Layout)],
    )


@lru_cache(maxsize=2048)
def _resolve(formula: Formula, signature: Signature) -> tuple[dtypes.dtype, Layout, tuple[int, ...]]:
    """The dtype to compute in, the layout of the result, and which operands are numbers."""
    dtype, kind = _promote(signature), formula.kind
    if kind == "to_float" and not dtype.is_floating_point:
        dtype = dtypes.float32
    refused = {
        "numeric": dtype is dtypes.bool_,
        "integral": dtype.is_floating_point,
        "floating": not dtype.is_floating_point,
    }
    if refused.get(kind):
        raise NotImplementedError(f"{formula.name} is not implemented for {dtype}")
    layouts = [each for each in signature if isinstance(each, Layout)]
    shape = shapes.broadcast(formula.name, *(each.shape for each in layouts))
    result = dtypes.bool_ if kind == "to_bool" else dtype
    model = next((each for each in layouts if each.shape == shape and not each.is_broadcast), None)
    numbers = tuple(i for i, each in enumerate(signature) if not isinstance(each, Layout))
    return dtype, model.fresh(result) if model else contiguous(result, shape), numbers


def _rules(formula: Formula, operands: Sequence[Operand], values: Sequence[Operand]) -> list[Rule]:
    saved = (*values, RESULT)
    return [
        (each, _gradient, gradient, *[saved[i] for i in uses]) if gradient else (each, unchanged)
        for each, (gradient, uses) in zip(operands, formula.gradients)
        if isinstance(each, Tensor) and (history(each) or anomaly.mode.enabled)  # which looks for a NaN in each
    ]


def _gradient(grad: Tensor, formula: Formula, *saved: Operand) -> Tensor:
    return apply(formula, grad, *saved)


def _zeros(grad: Tensor) -> Tensor:
    return grad.new_zeros(grad.shape)
