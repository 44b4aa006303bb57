"""Losses that push scores or distances apart by a margin."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy._tensor.tensor import standalone
from gradpy.core import dtypes
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr
from gradpy.formula.formula import Formula
from gradpy.nn.functional.activation.gates import soft_relu
from gradpy.nn.functional.distance import at_least, pairwise_distance
from gradpy.nn.functional.loss.reduction import check_fit, chosen_reduction, reduced
from gradpy.ops.checks import refuse, require_float
from gradpy.ops.joining import cat
from gradpy.ops.precision import in_float32
from gradpy.ops.sorting import searchsorted
from gradpy.primitives.bind import backend_of
from gradpy.primitives.memory import positions
from gradpy.primitives.pointwise import apply

__all__ = [
    "cosine_embedding_loss", "hinge_embedding_loss", "margin_ranking_loss", "multi_margin_loss",
    "multilabel_margin_loss", "soft_margin_loss", "triplet_margin_loss", "triplet_margin_with_distance_loss",
]  # fmt: skip


def _hinge(x: Expr, label: Expr, margin: Expr) -> Expr:
    return s.where(s.ne(label, -1), x, 0) + s.where(s.ne(label, 1), at_least(margin - x, 0), 0)


def _cosine(ab: Expr, aa: Expr, bb: Expr, label: Expr, margin: Expr) -> Expr:
    cosine = ab * s.rsqrt(aa + 1e-12) * s.rsqrt(bb + 1e-12)
    return s.where(s.eq(label, 1), 1 - cosine, s.where(s.eq(label, -1), at_least(cosine - margin, 0), 0))


def _rival(score: Expr, right: Expr, label: Expr, place: Expr, margin: Expr) -> Expr:
    return s.where(s.eq(label, place), 0, s.relu(margin - right + score))


_RANKING = Formula("margin_ranking_loss", lambda a, b, y, margin: at_least(margin - y * (a - b), 0), 4, "to_float")
_HINGE = Formula("hinge_embedding_loss", _hinge, 3, "to_float")
_COSINE = Formula("cosine_embedding_loss", _cosine, 5, "to_float")
_TRIPLET = Formula("triplet_margin_loss", lambda near, far, margin: at_least(margin + near - far, 0), 3, "to_float")
_SOFT_MARGIN = Formula("soft_margin_loss", lambda x, label: soft_relu(-x * label), 2, "floating")
_RIVAL = Formula("multi_margin_loss", _rival, 5, "floating")


def _check_ranks(name: str, *tensors: Tensor) -> None:
    if len({each.ndim for each in tensors}) > 1:
        shapes = ", ".join(str(list(each.shape)) for each in tensors)
        raise RuntimeError(f"{name}: expected the same number of dimensions, got shapes {shapes}")


def check_margin(margin: float) -> None:
    if margin <= 0:
        raise ValueError(f"margin must be greater than 0, got {margin}")


def check_power(p: int) -> None:
    if p not in (1, 2):
        raise ValueError(f"p must be 1 or 2, got {p}")


@overridable
@in_float32
def margin_ranking_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return how far `input1` is from leading `input2` by `margin`, or from trailing it where `target` is -1."""
    _check_ranks("margin_ranking_loss", input1, input2, target)
    return reduced(apply(_RANKING, input1, input2, target, margin), chosen_reduction(size_average, reduce, reduction))


@overridable
@in_float32
def hinge_embedding_loss(
    input: Tensor,
    target: Tensor,
    margin: float = 1.0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return the distance `input` where `target` is 1, and how far it is below `margin` where `target` is -1."""
    return reduced(apply(_HINGE, input, target, margin), chosen_reduction(size_average, reduce, reduction))


@overridable
@in_float32
def cosine_embedding_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return `1 - cosine` of two rows where `target` is 1, and the cosine's excess over `margin` where it is -1."""
    if target.ndim > 1 or not input1.ndim == input2.ndim == target.ndim + 1:
        raise RuntimeError(
            "cosine_embedding_loss: expected two matrices and a label a row, or two vectors and one label, got shapes "
            f"{list(input1.shape)}, {list(input2.shape)} and {list(target.shape)}"
        )
    products = ((a * b).sum(-1) for a, b in ((input1, input2), (input1, input1), (input2, input2)))
    return reduced(apply(_COSINE, *products, target, margin), chosen_reduction(size_average, reduce, reduction))


@overridable
@in_float32
def triplet_margin_with_distance_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    *,
    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
) -> Tensor:
    """Return how far `negative` is from being `margin` further from `anchor` than `positive` is.

    With `swap`, its distance from `positive` counts instead, where that is smaller.
    """
    check_margin(margin)
    _check_ranks("triplet_margin_loss", anchor, positive, negative)
    distance = pairwise_distance if distance_function is None else distance_function
    near, far = distance(anchor, positive), distance(anchor, negative)
    return reduced(apply(_TRIPLET, near, far.minimum(distance(positive, negative)) if swap else far, margin), reduction)


@overridable
@in_float32
def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    eps: float = 1e-6,
    swap: bool = False,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """`triplet_margin_with_distance_loss` for the `pairwise_distance` with this `p` and `eps`."""
    distance, reduction = partial(pairwise_distance, p=p, eps=eps), chosen_reduction(size_average, reduce, reduction)
    return triplet_margin_with_distance_loss(
        anchor, positive, negative, distance_function=distance, margin=margin, swap=swap, reduction=reduction
    )


@overridable
@in_float32
def soft_margin_loss(
    input: Tensor, target: Tensor, size_average: bool | None = None, reduce: bool | None = None, reduction: str = "mean"
) -> Tensor:
    """Return `log(1 + exp(-target * input))`, for labels of 1 and -1."""
    check_fit("soft_margin_loss", input, target=target)
    return reduced(apply(_SOFT_MARGIN, input, target), chosen_reduction(size_average, reduce, reduction))


@overridable
@in_float32
def multi_margin_loss(
    input: Tensor,
    target: Tensor,
    p: int = 1,
    margin: float = 1.0,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return how far the labelled class is from leading each other one by `margin`, to the power `p`, averaged over
    the classes. `weight` scales each sample by its label."""
    check_power(p)
    require_float("multi_margin_loss", input)
    if weight is not None and weight.ndim != 1:
        raise ValueError(f"multi_margin_loss: weight must be a vector, got shape {list(weight.shape)}")
    scores = input if input.ndim > 1 else input.reshape(1, -1)
    if scores.ndim > 2 or target.ndim > 1 or target.numel() != len(scores) or target.dtype is not dtypes.int64:
        raise RuntimeError(
            f"multi_margin_loss: expected an int64 label for each row of input {list(input.shape)}, "
            f"got {target.dtype} {list(target.shape)}"
        )
    labels, classes = target.to(scores.device).reshape(len(scores), 1), scores.shape[1]
    if not classes:
        raise RuntimeError(f"multi_margin_loss: input {list(input.shape)} has no classes")
    if weight is not None and len(weight) != classes:
        raise RuntimeError(f"multi_margin_loss: {len(weight)} weights do not match {classes} classes")
    refuse((labels < 0) | (labels >= classes), "multi_margin_loss: a label is out of range")
    places = positions(backend_of(scores), (classes,), (1,))
    gaps = apply(_RIVAL, scores, scores.gather(1, labels), labels, places, margin)
    losses = (gaps.square() if p == 2 else gaps).mean(1).reshape(target.shape)
    losses = losses if weight is None else losses * weight[target]
    return reduced(losses, chosen_reduction(size_average, reduce, reduction))


@overridable
@in_float32
def multilabel_margin_loss(
    input: Tensor, target: Tensor, size_average: bool | None = None, reduce: bool | None = None, reduction: str = "mean"
) -> Tensor:
    """Return how far each labelled class is from leading each unlabelled one by 1, summed and divided by the number of
    classes. A row of `target` lists the labels, up to its first -1."""
    require_float("multilabel_margin_loss", input)
    scores, labels = (each.reshape(each.shape[:-1].numel(), each.shape[-1:].numel()) for each in (input, target))
    classes = scores.shape[1]
    if max(input.ndim, target.ndim) > 2 or labels.shape != scores.shape or labels.dtype is not dtypes.int64:
        raise RuntimeError(
            f"multilabel_margin_loss: expected a vector or matrix, and int64 labels of its shape, got shape "
            f"{list(input.shape)} and {target.dtype} {list(target.shape)}"
        )
    if not classes:
        raise RuntimeError(f"multilabel_margin_loss: input {list(input.shape)} has no classes")
    labels = labels.to(scores.device)
    refuse((labels < -1) | (labels >= classes), "multilabel_margin_loss: a label is out of range")
    listed = ((labels < 0).cumsum(1) == 0).to(scores.dtype)
    times = scores.new_zeros(scores.shape).scatter_add(1, labels.clamp(min=0), listed)

    # With the best first, the rivals within 1 of a class are a prefix, so no table of all pairs is needed.
    ranked, order = scores.sort(1, descending=True)
    rival, reach = times.gather(1, order) == 0, searchsorted(-ranked.detach(), 1 - scores.detach())
    count, total = (
        cat([scores.new_zeros(len(scores), 1), each.cumsum(1)], 1).gather(1, reach)
        for each in (rival.to(scores.dtype), ranked.where(rival, 0))
    )
    losses = (times * (total + count * (1 - scores))).where(times > 0, 0).sum(1) / classes
    return reduced(standalone(losses.view(input.shape[:-1])), chosen_reduction(size_average, reduce, reduction))
