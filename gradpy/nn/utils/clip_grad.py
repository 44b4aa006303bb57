"""Gradient clipping. `foreach` is accepted, as it cannot change a result."""

from __future__ import annotations

import math
from collections.abc import Iterable

from gradpy._tensor import Tensor
from gradpy.core.batching import batches
from gradpy.core.dtypes import accumulator
from gradpy.engine.grad_mode import no_grad
from gradpy.formula import scalar as s
from gradpy.formula.formula import Formula
from gradpy.ops.creation import zeros
from gradpy.ops.joining import stack
from gradpy.primitives.concat import common_dtype
from gradpy.primitives.update import update_each

__all__ = ["clip_grad_norm_", "clip_grad_value_", "clip_grads_with_norm_", "get_total_norm"]

_SCRATCH = 2**24  # the most elements that several gradients put in one scratch tensor

_POWER = Formula("norm", lambda a, p: s.pow(s.abs(a), p), 2)
_POWERS = {1.0: Formula("norm", lambda a, _: s.abs(a), 2), 2.0: Formula("norm", lambda a, _: a * a, 2)}
_CLAMP = Formula("clip_grad_value", lambda g, low, high: s.minimum(s.maximum(g, low), high), 3)
_SHRINK = Formula("clip_grad_norm", lambda g, norm, limit: g * s.minimum(limit / (norm + 1e-6), 1), 3)


def _gradients(parameters: Tensor | Iterable[Tensor]) -> list[Tensor]:
    chosen = [parameters] if isinstance(parameters, Tensor) else parameters
    return [each.grad for each in chosen if each.grad is not None and each.numel()]


@no_grad()
def clip_grad_value_(parameters: Tensor | Iterable[Tensor], clip_value: float, foreach: bool | None = None) -> None:
    """Limit each element of each gradient to the range from `-clip_value` to `clip_value`."""
    limit = float(clip_value)
    grads = _gradients(parameters)
    update_each(_CLAMP, [grads], grads, -limit, limit)


@no_grad()
def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Shrink the gradients so that their norm, as one vector, is at most `max_norm`. Return the norm it had.

    The norm of 16-bit gradients is found and applied in float32, and rounded only to be returned.
    Only `error_if_nonfinite` waits for the GPU.
    """
    grads = _gradients(parameters)
    if not grads:
        return zeros(())
    norm = _checked_norm("clip_grad_norm_", grads, norm_type, error_if_nonfinite)
    update_each(_SHRINK, [grads], grads, norm, float(max_norm))
    return norm.to(common_dtype(grads).to_real())


@no_grad()
def get_total_norm(
    tensors: Tensor | Iterable[Tensor],
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Return the norm of the tensors, taken as one vector."""
    chosen = [each for each in ([tensors] if isinstance(tensors, Tensor) else tensors) if each.numel()]
    if not chosen:
        return zeros(())
    if not common_dtype(chosen)._inexact:
        raise RuntimeError(f"get_total_norm: expected floating point or complex tensors, got {common_dtype(chosen)}")
    return _checked_norm("get_total_norm", chosen, norm_type, error_if_nonfinite).to(common_dtype(chosen).to_real())


@no_grad()
def clip_grads_with_norm_(
    parameters: Tensor | Iterable[Tensor], max_norm: float, total_norm: Tensor, foreach: bool | None = None
) -> None:
    """Shrink the gradients as `clip_grad_norm_` would if their norm were `total_norm`."""
    grads = _gradients(parameters)
    update_each(_SHRINK, [grads], grads, total_norm.reshape(()), float(max_norm))


def _checked_norm(name: str, tensors: list[Tensor], norm_type: float | str, error_if_nonfinite: bool) -> Tensor:
    norm = _norm([each.abs() if each.is_complex() else each for each in tensors], float(norm_type))
    if error_if_nonfinite and not math.isfinite(norm.item()):
        raise RuntimeError(
            f"{name}: the total norm of order {norm_type} is non-finite, so the gradients cannot be "
            "clipped. Pass error_if_nonfinite=False to scale them by it anyway."
        )
    return norm


def _norm(grads: list[Tensor], order: float) -> Tensor:
    if order == 0:  # the norm of each gradient's norm, as in PyTorch: how many are not all zeros
        return stack([grad.any() for grad in grads]).sum(dtype=accumulator(common_dtype(grads)))
    combine = {math.inf: Tensor.amax, -math.inf: Tensor.amin}.get(order, Tensor.sum)
    power = order if math.isfinite(order) else 1.0
    aligned_first = sorted(grads, key=lambda grad: grad.numel() % 8 > 0)  # so that their stores can be wide
    parts = [combine(_powers(batch, power)) for batch in batches(aligned_first, Tensor.numel, _SCRATCH)]
    total = parts[0] if len(parts) == 1 else combine(stack(parts))
    return total if power == 1 else total ** (1 / power)


def _powers(grads: list[Tensor], power: float) -> Tensor:
    """`abs(grad) ** power` of all the gradients side by side, so that one reduction serves them all."""
    sizes = [grad.numel() for grad in grads]
    scratch = max(grads, key=Tensor.element_size).new_empty(sum(sizes), dtype=accumulator(common_dtype(grads)))
    parts = [part.view(grad.shape) for grad, part in zip(grads, scratch.split(sizes))]
    update_each(_POWERS.get(power, _POWER), [parts], grads, power)
    return scratch
