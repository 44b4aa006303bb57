"""Connectionist temporal classification: the loss for label sequences that are not aligned with their input."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy._tensor.tensor import standalone, tracked
from gradpy.core import dtypes, shapes
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr, as_expr, with_grad
from gradpy.formula.formula import Formula, formula
from gradpy.nn.functional.loss.reduction import check_reduction, reduced
from gradpy.ops.checks import refuse, require_float
from gradpy.ops.creation import arange
from gradpy.ops.joining import cat, stack
from gradpy.ops.precision import in_float32
from gradpy.primitives.ctc import NEVER, path_total
from gradpy.primitives.pointwise import apply

__all__ = ["ctc_loss"]


@formula()
def _score(log_prob: Expr, running: Expr, final: Expr) -> Expr:
    """Once a sequence is over, its paths can only wait in the final state."""
    return s.where(running, s.maximum(log_prob, NEVER), s.where(final, 0, NEVER))


# PyTorch's gradient is that of the logits: it has the term of `log_softmax`, whose own gradient then adds nothing.
@with_grad(lambda g, out, log_prob, running: s.where(running, g * s.exp(log_prob), 0))
def _normalizer(log_prob: Expr, running: Expr) -> Expr:
    return as_expr(0)


@with_grad(lambda g, out, loss, zeroed: s.where(loss > -NEVER / 2, s.where(zeroed, 0, math.nan), g))
def _unless_impossible(loss: Expr, zeroed: Expr) -> Expr:
    return s.where(loss > -NEVER / 2, s.where(zeroed, 0, math.inf), loss)


_NORMALIZER, _UNLESS_IMPOSSIBLE = Formula("ctc_loss", _normalizer, 2), Formula("ctc_loss", _unless_impossible, 2)


@overridable
@in_float32
def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Tensor | Sequence[int],
    target_lengths: Tensor | Sequence[int],
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
) -> Tensor:
    """Return minus the log-probability that frames of shape (time, [batch,] classes) spell each target, once repeats
    are merged and blanks dropped. A target that no path spells has an infinite loss, or none with `zero_infinity`.

    `targets` are padded rows, or lie end to end in a vector, which waits for `target_lengths` if those are on the GPU.
    "mean" first divides each loss by its target's length.
    """
    check_reduction(reduction)
    require_float("ctc_loss", log_probs)
    if log_probs.ndim not in (2, 3) or not log_probs.numel():
        raise RuntimeError(f"ctc_loss: expected log_probs of (time, [batch,] classes), got {list(log_probs.shape)}")
    frames = log_probs if log_probs.ndim == 3 else log_probs.unsqueeze(1)
    steps, _, classes = frames.shape
    if not 0 <= blank < classes:
        raise RuntimeError(f"ctc_loss: blank must be one of the {classes} classes, got {blank}")
    durations = _lengths("input_lengths", input_lengths, frames, steps)
    lengths = _lengths("target_lengths", target_lengths, frames, targets.size(-1))
    labels = _padded(targets.to(frames.device, dtypes.int64), lengths, target_lengths, blank)
    refuse((labels < 0) | (labels >= classes), "ctc_loss: a target is not one of the classes")

    # The states are the labels, with a blank before, between and after them. One more frame ends every path.
    blanks = labels.new_full((len(labels), labels.shape[1] + 1), blank)
    states = cat([stack([blanks[:, 1:], labels], 2).flatten(1), blanks[:, :1]], 1)
    picked = frames.gather(2, states.expand(steps, -1, -1))
    running = arange(steps + 1, device=frames.device).view(-1, 1, 1) < durations
    final = arange(states.shape[1], device=frames.device) == 2 * lengths
    losses = -path_total(apply(_score, cat([picked, picked[:1]]), running, final), states, 2 * lengths)
    if tracked(frames):
        losses = losses + apply(_NORMALIZER, frames, running[:-1]).sum((0, 2)).unsqueeze(1)
    losses = apply(_UNLESS_IMPOSSIBLE, losses, bool(zero_infinity))
    losses = losses / lengths.clamp(min=1) if reduction == "mean" else losses
    return reduced(standalone(losses.view(log_probs.shape[1:-1])), reduction)


def _lengths(name: str, given: Tensor | Sequence[int], frames: Tensor, most: int) -> Tensor:
    """A column with a length for each sequence."""
    lengths = given if isinstance(given, Tensor) else frames.new_tensor(shapes.integers((given,)), dtype=dtypes.int64)
    if lengths.is_floating_point() or lengths.numel() != frames.shape[1]:
        raise RuntimeError(
            f"ctc_loss: {name} must be {frames.shape[1]} integers, got {lengths.dtype} of shape {list(lengths.shape)}"
        )
    refuse((lengths < 0) | (lengths > most), f"ctc_loss: {name} must be from 0 to {most}")
    return lengths.to(frames.device, dtypes.int64).reshape(-1, 1)


def _padded(targets: Tensor, lengths: Tensor, given: Tensor | Sequence[int], blank: int) -> Tensor:
    """A row for each target, with blanks after its end."""
    if targets.ndim > 2 or (targets.ndim == 2 and len(targets) != len(lengths)):
        raise RuntimeError(f"ctc_loss: expected {len(lengths)} rows of targets or a vector, got {list(targets.shape)}")
    width = targets.shape[-1]
    if targets.ndim == 1 and len(lengths) > 1 and not targets.is_meta:
        longest = int(given.max()) if isinstance(given, Tensor) else max(given)
        width = min(max(longest, 0), width)
    places = arange(width, device=targets.device)
    if targets.ndim == 1:
        ends = lengths.cumsum(0)
        refuse(ends[-1] != len(targets), f"ctc_loss: target_lengths must add up to the {len(targets)} targets")
        targets = targets[(ends - lengths + places).clamp(0, len(targets) - 1)]
    return targets.where(places < lengths, blank)
