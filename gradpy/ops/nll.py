"""The negative log likelihood loss."""

from __future__ import annotations

import math

from gradpy.backends.array import Array
from gradpy.core import dtypes
from gradpy.core.shapes import Shape
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.ops import placement
from gradpy.ops.aliasing import standalone
from gradpy.ops.base import Tensor, allocate, backend_of, require_float
from gradpy.ops.elementwise import apply, positions
from gradpy.ops.lookup import Selection, take
from gradpy.ops.record import record, tracked
from gradpy.ops.reduction import around

_GRAD = Formula(
    "nll_loss_backward",
    lambda g, label, place, ignore, weight, total: s.where(
        s.eq(label, place) & s.ne(label, ignore), -weight * g / total, 0
    ),
    6,
)


def check_reduction(reduction: str) -> None:
    if reduction not in ("none", "mean", "sum"):
        raise ValueError(f"{reduction!r} is not a valid value for reduction: expected 'none', 'mean' or 'sum'")


def nll_loss(
    name: str, input: Tensor, target: Tensor, weight: Tensor | None, ignore_index: int, reduction: str
) -> Tensor:
    """Minus the score of each label in `target`, for the op `name`. `input` is (classes,) or (batch, classes, ...)."""
    check_reduction(reduction)
    shape, labelled = input._array.layout.shape, target._array.layout.shape
    if len(shape) == 1 and labelled in ((), (1,)):
        result = nll_loss(name, input.unsqueeze(0), target.reshape(1), weight, ignore_index, reduction)
        return standalone(result.reshape(()))
    if len(shape) < 2 or labelled != (shape[0], *shape[2:]):
        error = ValueError if len(shape) < 2 or (labelled or (0,))[0] != shape[0] else RuntimeError
        raise error(f"{name}: input of shape {list(shape)} does not match target of shape {list(labelled)}")
    if target.dtype not in (dtypes.int64, dtypes.uint8):
        raise RuntimeError(f"{name}: expected target of dtype int64, got {target.dtype}. Call .long() on it.")
    if weight is not None and weight.shape != shape[1:2]:
        raise RuntimeError(
            f"{name}: weight of shape {list(weight.shape)} does not match the classes of input {list(shape)}"
        )
    if tracked(weight):
        raise RuntimeError(f"{name} is not differentiable with respect to weight: detach() it")
    require_float(name, input)
    backend = placement.meeting_place(name, [input, target], input.dtype)
    input, weight = placement.together(name, placement.move(input, backend), weight)
    backend = backend_of(input)
    target = placement.move(target, backend).long().contiguous()

    if backend.fused and (reduction == "none" or math.prod(labelled) <= backend.fused.max_row):
        result = allocate(backend, input.dtype, labelled if reduction == "none" else ())
        total = allocate(backend, input.dtype, ())
        weights: Array | None = None if weight is None else weight.contiguous()._array
        scores = around(input.contiguous()._array, 1)
        backend.fused.nll_loss(
            name, scores, target._array, weights, ignore_index, reduction, result._array, total._array
        )
    else:
        result, total = _composed(name, input.detach(), target, weight, ignore_index, reduction)
    divisor = total if reduction == "mean" else 1
    return record("nll_loss", result, (input, _grad, target, weight, divisor, ignore_index, shape))


def _composed(
    name: str, x: Tensor, target: Tensor, weight: Tensor | None, ignore: int, reduction: str
) -> tuple[Tensor, Tensor]:
    counted = target != ignore
    labels = target.where(counted, 0)
    scores = take(x, Selection(name, tuple(labels.shape), (0, *range(2, x.ndim)), (1,)), labels)
    weights = counted.to(x.dtype) if weight is None else weight.detach()[labels].where(counted, 0)
    losses, total = (-weights * scores).where(counted, 0), weights.sum()
    return losses if reduction == "none" else losses.sum() if reduction == "sum" else losses.sum() / total, total


def _grad(
    grad: Tensor, target: Tensor, weight: Tensor | None, total: Tensor | int, ignore: int, shape: Shape
) -> Tensor:
    column = (shape[1], *[1] * (len(shape) - 2))
    classes = positions(backend_of(grad), column, (1, *[0] * (len(shape) - 2)))
    weights = 1 if weight is None else weight.reshape(column)
    return apply(_GRAD, grad.unsqueeze(1) if grad.ndim else grad, target.unsqueeze(1), classes, ignore, weights, total)
