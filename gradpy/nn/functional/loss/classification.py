"""Losses for predicting classes."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy._tensor.tensor import standalone, tracked
from gradpy.core import dtypes
from gradpy.core.errors import warn
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr, with_grad
from gradpy.formula.formula import Formula
from gradpy.nn.functional.activation.gates import soft_relu
from gradpy.nn.functional.loss.reduction import check_fit, check_reduction, chosen_reduction, reduced
from gradpy.ops.checks import refuse, require_float
from gradpy.ops.precision import in_float32
from gradpy.primitives import placement
from gradpy.primitives.bind import backend_of
from gradpy.primitives.nll_loss import LossSettings, label_loss
from gradpy.primitives.pointwise import apply

__all__ = [
    "binary_cross_entropy", "binary_cross_entropy_with_logits", "cross_entropy", "kl_div",
    "multilabel_soft_margin_loss", "nll_loss",
]  # fmt: skip


@overridable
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
    return _label_loss(
        "nll_loss", input, target, weight, ignore_index, chosen_reduction(size_average, reduce, reduction)
    )


def _label_loss(
    name: str, input: Tensor, target: Tensor, weight: Tensor | None, ignore_index: int, reduction: str
) -> Tensor:
    """Minus the score of each label in `target`, for the op `name`. `input` is (classes,) or (batch, classes, ...)."""
    check_reduction(reduction)
    shape, labelled = input._array.layout.shape, target._array.layout.shape
    if len(shape) == 1 and labelled in ((), (1,)):
        result = _label_loss(name, input.unsqueeze(0), target.reshape(1), weight, ignore_index, reduction)
        return standalone(result.reshape(()))
    if len(shape) < 2 or labelled != (shape[0], *shape[2:]):
        error = ValueError if len(shape) < 2 or (labelled or (0,))[0] != shape[0] else RuntimeError
        raise error(f"{name}: input of shape {list(shape)} does not match target of shape {list(labelled)}")
    if target.dtype is not dtypes.uint8 and not dtypes.alike(target.dtype, dtypes.int64):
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
    target = placement.move(target, backend_of(input)).long()
    return label_loss(input, target, weight, LossSettings(name, ignore_index, reduction))


@overridable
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
    dim, smoothing = int(input.ndim != 1), max(label_smoothing, 0.0)
    if input.dtype._narrow_float and (smoothing or input.shape == target.shape):  # these sum over the classes
        options = None, ignore_index, None, reduction, smoothing
        return in_float32(cross_entropy)(input, target, weight, *options)
    if input.shape == target.shape:
        if not target.is_floating_point():
            raise RuntimeError(
                f"cross_entropy: input of shape {list(input.shape)} and target of shape {list(target.shape)} "
                f"mean class probabilities, which must be floating point, not {target.dtype}"
            )
        if ignore_index >= 0:
            raise RuntimeError("cross_entropy: ignore_index is not supported for class probabilities")
        return reduced(_soft_losses(input.log_softmax(dim), target, weight, smoothing, dim), reduction)

    scores = input.log_softmax(dim)
    losses = _label_loss("cross_entropy", scores, target, weight, ignore_index, "none" if smoothing else reduction)
    if not smoothing:
        return losses
    labels = target.long().reshape(losses.shape)
    counted = labels != ignore_index
    totals = (scores if weight is None else scores * _per_class(weight, scores, dim)).sum(dim)
    losses = apply(_SMOOTHED, losses, totals, counted, smoothing, scores.shape[dim])
    if weight is None or reduction != "mean":
        return reduced(losses, reduction, counted)
    return reduced(losses, reduction, weight[labels.where(counted, 0)].where(counted, 0))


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


def _binary_grads(g: Expr, out: Expr, p: Expr, target: Expr) -> tuple[Expr, Expr]:
    return g * (p - target) / s.maximum(p * (1 - p), 1e-12), g * (s.log1p(-p) - s.log(p))


@with_grad(_binary_grads)
def _binary(p: Expr, target: Expr) -> Expr:
    return (target - 1) * s.maximum(s.log1p(-p), -100) - target * s.maximum(s.log(p), -100)


def _binary_of_logit(x: Expr, target: Expr, weight: Expr, positive: Expr) -> Expr:
    return weight * ((1 - target) * soft_relu(x) + positive * target * soft_relu(-x))


_BINARY = Formula("binary_cross_entropy", lambda p, target, weight: weight * _binary(p, target), 3)
_BINARY_OF_LOGIT = Formula("binary_cross_entropy_with_logits", _binary_of_logit, 4)
_NO_PROBABILITIES = Formula(
    "probability", lambda p, q: s.logical_not((p >= 0) & (p <= 1) & (q >= 0) & (q <= 1)), 2, "to_bool"
)


def _check_floats(name: str, input: Tensor, target: Tensor) -> None:
    if not (input.is_floating_point() and target.is_floating_point()):
        raise RuntimeError(
            f"{name}: input and target must be floating point, got {input.dtype} and {target.dtype}. Call .float()."
        )


def _check_binary(name: str, input: Tensor, target: Tensor, **weights: Tensor | None) -> None:
    if input.shape != target.shape:
        raise ValueError(
            f"{name}: target of shape {list(target.shape)} must have the shape of input, {list(input.shape)}"
        )
    _check_floats(name, input, target)
    check_fit(name, input, **weights)


def _or_one(weight: Tensor | None) -> Tensor | float:
    return 1.0 if weight is None else weight


@overridable
@in_float32
def binary_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return the cross-entropy of two probabilities, with no logarithm below -100. `weight` scales each element."""
    _check_binary("binary_cross_entropy", input, target, weight=weight)
    refuse(apply(_NO_PROBABILITIES, input, target), "binary_cross_entropy: input and target must be between 0 and 1")
    return reduced(apply(_BINARY, input, target, _or_one(weight)), chosen_reduction(size_average, reduce, reduction))


@overridable
@in_float32
def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """Return the `binary_cross_entropy` of `sigmoid(input)`, without its rounding. `pos_weight` scales the term of
    the positive class."""
    _check_binary("binary_cross_entropy_with_logits", input, target, weight=weight, pos_weight=pos_weight)
    losses = apply(_BINARY_OF_LOGIT, input, target, _or_one(weight), _or_one(pos_weight))
    return reduced(losses, chosen_reduction(size_average, reduce, reduction))


@overridable
@in_float32
def multilabel_soft_margin_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return `binary_cross_entropy_with_logits`, averaged over the classes of each sample."""
    if not input.ndim:
        raise IndexError("multilabel_soft_margin_loss: a 0-dim input has no classes")
    losses = apply(_BINARY_OF_LOGIT, input, target, _or_one(weight), 1.0).mean(input.ndim - 1)
    return reduced(losses, chosen_reduction(size_average, reduce, reduction))


_DIVERGENCE = Formula("kl_div", lambda log_q, p: s.where(s.eq(p, 0), 0, p * s.log(p)) - p * log_q, 2)
_DIVERGENCE_OF_LOG = Formula("kl_div", lambda log_q, log_p: s.exp(log_p) * (log_p - log_q), 2)


@overridable
@in_float32
def kl_div(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    log_target: bool = False,
) -> Tensor:
    """Return `target * (log(target) - input)`, where `input`, and with `log_target` also `target`, holds
    log-probabilities. The reduction "batchmean" gives the Kullback-Leibler divergence of an average sample."""
    _check_floats("kl_div", input, target)
    if reduction == "mean" and size_average is None and reduce is None:
        warn("kl_div: 'mean' also averages over the classes; 'batchmean' gives the divergence")
    reduction = chosen_reduction(size_average, reduce, reduction)
    losses = apply(_DIVERGENCE_OF_LOG if log_target else _DIVERGENCE, input, target)
    return losses.sum() / input.shape[:1].numel() if reduction == "batchmean" else reduced(losses, reduction)
