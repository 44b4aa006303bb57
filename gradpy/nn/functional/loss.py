"""Losses. `reduction` is "mean", "sum" or "none"; `size_average` and `reduce` are its deprecated spelling."""

from __future__ import annotations

import warnings

from gradpy._tensor import Tensor
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.ops import nll
from gradpy.ops.base import op
from gradpy.ops.elementwise import apply

__all__ = ["cross_entropy", "mse_loss", "nll_loss"]


def chosen_reduction(size_average: bool | None, reduce: bool | None, reduction: str) -> str:
    if size_average is None and reduce is None:
        return reduction
    reduction = "none" if reduce not in (None, True) else "mean" if size_average in (None, True) else "sum"
    warnings.warn(f"size_average and reduce are deprecated: pass reduction={reduction!r}", stacklevel=4)
    return reduction


def _reduced(losses: Tensor, reduction: str, weights: Tensor | None = None) -> Tensor:
    """With `weights`, a mean divides by their sum."""
    nll.check_reduction(reduction)
    if reduction == "mean":
        return losses.mean() if weights is None else losses.sum() / weights.sum()
    return losses.sum() if reduction == "sum" else losses


@op
def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return minus the log-probability that `input`, of shape ([batch,] classes, ...), gives each label.

    `weight` scales each class, and labels equal to `ignore_index` do not count.
    """
    return nll.nll_loss(
        "nll_loss", input, target, weight, ignore_index, chosen_reduction(size_average, reduce, reduction)
    )


@op
def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """Return the `nll_loss` of `log_softmax(input)`. A `target` with the shape of `input` holds probabilities.

    `label_smoothing` spreads that share of each target evenly over the classes.
    """
    reduction = chosen_reduction(size_average, reduce, reduction)
    if label_smoothing > 1:
        raise RuntimeError(f"cross_entropy: label_smoothing must be between 0 and 1, got {label_smoothing}")
    dim, smoothing = int(input.ndim > 1), max(label_smoothing, 0.0)
    scores = input.log_softmax(dim)
    if input.ndim and input.shape == target.shape:
        if not target.is_floating_point():
            raise RuntimeError(
                f"cross_entropy: input of shape {list(input.shape)} and target of shape {list(target.shape)} "
                f"mean class probabilities, which must be floating point, not {target.dtype}"
            )
        if ignore_index >= 0:
            raise RuntimeError("cross_entropy: ignore_index is not supported for class probabilities")
        return _reduced(_soft_losses(scores, target, weight, smoothing, dim), reduction)

    losses = nll.nll_loss("cross_entropy", scores, target, weight, ignore_index, "none" if smoothing else reduction)
    if not smoothing:
        return losses
    labels = target.long().reshape(losses.shape)
    counted = labels != ignore_index
    totals = (scores if weight is None else scores * _per_class(weight, scores, dim)).sum(dim)
    losses = apply(_SMOOTHED, losses, totals, counted, smoothing, scores.shape[dim])
    if weight is None or reduction != "mean":
        return _reduced(losses, reduction, counted)
    return _reduced(losses, reduction, weight[labels.where(counted, 0)].where(counted, 0))


_SMOOTHED = Formula(
    "cross_entropy",
    lambda loss, total, counted, share, classes: s.where(counted, (1 - share) * loss - share / classes * total, 0),
    5,
)
_SOFT = Formula(
    "cross_entropy", lambda score, p, weight, share, classes: -score * ((1 - share) * p + share / classes) * weight, 5
)


def _soft_losses(scores: Tensor, target: Tensor, weight: Tensor | None, smoothing: float, dim: int) -> Tensor:
    weights = 1.0 if weight is None else _per_class(weight, scores, dim)
    return apply(_SOFT, scores, target, weights, smoothing, scores.shape[dim]).sum(dim)


def _per_class(weight: Tensor, scores: Tensor, dim: int) -> Tensor:
    if weight.shape != scores.shape[dim : dim + 1]:
        raise RuntimeError(
            f"cross_entropy: weight of shape {list(weight.shape)} does not match the classes of "
            f"input {list(scores.shape)}"
        )
    return weight.reshape(scores.shape[dim], *[1] * (scores.ndim - dim - 1))


def _warn_if_broadcast(name: str, input: Tensor, target: Tensor) -> None:
    if input.shape != target.shape:
        warnings.warn(
            f"{name}: input of shape {list(input.shape)} and target of shape {list(target.shape)} differ. "
            "Broadcasting them is probably a mistake.",
            stacklevel=4,
        )


_SQUARED_ERROR = Formula("mse_loss", lambda a, b: (gap := a - b) * gap, 2, "floating")


@op
def mse_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """Return the squared difference of `input` and `target`. `weight` scales each element."""
    _warn_if_broadcast("mse_loss", input, target)
    losses = apply(_SQUARED_ERROR, input, target)
    if weight is not None:
        if weight.shape != losses.shape:
            raise ValueError(
                f"mse_loss: weight of shape {list(weight.shape)} does not match input of shape {list(input.shape)}"
            )
        losses = losses * weight
    return _reduced(losses, chosen_reduction(size_average, reduce, reduction), weight)
