"""NLL loss: minus the score of each label, weighted and reduced."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from gradpy._tensor import Tensor
from gradpy.backends.array import Array
from gradpy.backends.base import Backend
from gradpy.core.layout import Layout, contiguous
from gradpy.core.shapes import Shape
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.copy import dense
from gradpy.primitives.gather_scatter import Selection, gathered
from gradpy.primitives.jvps import linear
from gradpy.primitives.memory import positions
from gradpy.primitives.pointwise import apply_to
from gradpy.primitives.record import Rule


class LossSettings(NamedTuple):
    op: str
    ignore: int
    reduction: str


def label_loss(x: Tensor, target: Tensor, weight: Tensor | None, settings: LossSettings) -> Tensor:
    """`x` is (batch, classes, ...), and `target` holds int64 labels."""
    return bind(NLL_LOSS, "nll_loss", backend_of(x), x, target, weight, settings)[0]


def _fits(backend: Backend, x: Tensor, target: Tensor, weight: Tensor | None, settings: LossSettings) -> bool:
    return bool(backend.fused and (settings.reduction == "none" or target._array.layout.numel <= backend.fused.max_row))


def _shape(x: Tensor, target: Tensor, weight: Tensor | None, settings: LossSettings) -> list[Layout]:
    """The loss, and the total weight, by which a mean divides."""
    shape = target._array.layout.shape if settings.reduction == "none" else ()
    return [contiguous(x.dtype, shape), contiguous(x.dtype._compute, ())]


def _forward(
    backend: Any, outs: list[Array], x: Tensor, target: Tensor, weight: Tensor | None, settings: LossSettings
) -> None:
    op, ignore, reduction = settings
    weights = None if weight is None else dense(weight)
    backend.fused.nll_loss(op, dense(x).around(1), dense(target), weights, ignore, reduction, *outs)


def _composed(x: Tensor, target: Tensor, weight: Tensor | None, settings: LossSettings) -> tuple[Tensor, Tensor]:
    op, ignore, reduction = settings
    counted = target.contiguous() != ignore
    labels = target.where(counted, 0)
    scores = gathered(x, Selection(op, tuple(labels.shape), (0, *range(2, x.ndim)), (1,)), labels)
    weights = (counted if weight is None else weight[labels].where(counted, 0)).to(x.dtype._compute)
    losses, total = (-weights * scores).where(counted, 0), weights.sum()
    loss = losses if reduction == "none" else losses.sum() if reduction == "sum" else losses.sum() / total
    return loss.to(x.dtype), total


def _vjp(
    results: Sequence[Tensor], x: Tensor, target: Tensor, weight: Tensor | None, settings: LossSettings
) -> list[Rule]:
    divisor = results[1] if settings.reduction == "mean" else 1
    return [(x, _grad, target, weight, divisor, settings.ignore, x._array.layout.shape)]


_GRAD = Formula(
    "nll_loss_backward",
    lambda g, label, place, ignore, weight, total: s.where(
        s.eq(label, place) & s.ne(label, ignore), -weight * g / total, 0
    ),
    6,
)


def _grad(
    grad: Tensor, target: Tensor, weight: Tensor | None, total: Tensor | int, ignore: int, shape: Shape
) -> Tensor:
    column = (shape[1], *[1] * (len(shape) - 2))
    classes = positions(backend_of(grad), column, (1, *[0] * (len(shape) - 2)))
    weights = 1 if weight is None else weight.reshape(column)
    spread = grad.unsqueeze(1) if grad.ndim else grad
    return apply_to(grad.dtype, _GRAD, spread, target.unsqueeze(1), classes, ignore, weights, total)


NLL_LOSS = Primitive(
    "nll_loss",
    shape=_shape,
    forward=_forward,
    vjp=_vjp,
    jvp=linear(label_loss),
    fallback=_composed,
    fits=_fits,
    always_vjp=True,
    auxiliary=1,
)
