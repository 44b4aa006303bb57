"""A linear layer and the cross-entropy of its logits, as one loss."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy.autograd import Function, grad
from gradpy.core import dtypes
from gradpy.engine.grad_mode import enable_grad, is_grad_enabled
from gradpy.engine.transforms import current
from gradpy.nn.functional.composite import composite
from gradpy.nn.functional.linear import linear
from gradpy.nn.functional.loss.classification import cross_entropy
from gradpy.nn.functional.loss.reduction import reduced
from gradpy.ops.joining import cat
from gradpy.ops.precision import widened

__all__ = ["linear_cross_entropy"]


@dataclasses.dataclass(frozen=True)
class LinearCrossEntropyOptions:
    """Makes `linear_cross_entropy` work on `batch_chunk_size` samples at a time, and again for the gradient.

    By default a chunk's logits are as large as the weight. The other options are PyTorch's trade-offs of memory, which
    change nothing here.
    """

    allow_retain_graph: bool = False
    batch_chunk_size: int | None = None
    chunking_method: str | None = "auto"
    acc_policy: str = "auto"
    acc_dtype: dtypes.dtype | None = None

    def __post_init__(self) -> None:
        if self.batch_chunk_size is not None and self.batch_chunk_size < 1:
            raise ValueError(f"batch_chunk_size must be positive, got {self.batch_chunk_size}")


class _Recomputed(Function):
    """Saves only the arguments of `function`, and calls it again for the gradient."""

    @staticmethod
    def forward(ctx: Any, function: Callable[..., Tensor], *tensors: Tensor) -> Tensor:
        ctx.function = function
        ctx.save_for_backward(*tensors)
        return function(*tensors)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        differentiable = is_grad_enabled()
        with enable_grad():
            # Views of their own, since one argument may have been made from another.
            tensors = [each.view_as(each) for each in ctx.saved_tensors]
            result = ctx.function(*tensors)
        wanted = [each for each, needed in zip(tensors, ctx.needs_input_grad[1:]) if needed]
        found = iter(grad(result, wanted, upstream, create_graph=differentiable))
        return tuple(next(found) if needed else None for needed in ctx.needs_input_grad)


@overridable  # which turns autocast off, as it will be when the chunks are computed again
def _in_chunks(losses: Callable[..., Tensor], size: int, input: Tensor, target: Tensor, *layer: Tensor) -> Tensor:
    chunks = zip(input.to(layer[0].dtype).split(size), target.split(size))
    if current.followers:  # forward mode has to see the ops
        return cat([losses(*chunk, *layer) for chunk in chunks])
    return cat([_Recomputed.apply(losses, *chunk, *layer) for chunk in chunks])


@composite
def linear_cross_entropy(
    input: Tensor,
    linear_weight: Tensor,
    target: Tensor,
    *,
    linear_bias: Tensor | None = None,
    weight: Tensor | None = None,
    reduction: str = "mean",
    ignore_index: int | None = None,
    label_smoothing: float = 0.0,
    options: LinearCrossEntropyOptions | None = None,
) -> Tensor:
    """Return the `cross_entropy` of `linear(input, linear_weight, linear_bias)`. A weight of shape
    (classes, ..., features) gives each sample several predictions. With `options`, it works in chunks."""
    outputs = linear_weight.shape[:-1]
    if input.ndim not in (1, 2) or not outputs or (len(outputs) > 1 and input.ndim == 1):
        raise RuntimeError(
            "linear_cross_entropy: expected an input of ([batch,] features) and a weight of (classes, ..., features), "
            f"got shapes {list(input.shape)} and {list(linear_weight.shape)}"
        )
    if linear_bias is not None and linear_bias.shape != outputs:
        raise RuntimeError(f"linear_cross_entropy: bias must have shape {list(outputs)}, got {list(linear_bias.shape)}")
    if ignore_index is not None and target.is_floating_point():
        raise RuntimeError("linear_cross_entropy: ignore_index is not supported for class probabilities")
    ignored = -100 if ignore_index is None else ignore_index
    layer = [linear_weight.flatten(0, -2), *([] if linear_bias is None else [linear_bias.flatten()])]

    def loss(input: Tensor, target: Tensor, *layer: Tensor, reduction: str = "none") -> Tensor:
        logits = linear(input, *layer).unflatten(-1, outputs)
        return cross_entropy(logits, target, weight, None, ignored, None, reduction, label_smoothing)

    if options is None or input.ndim == 1 or input.shape[:1] != target.shape[:1]:
        return loss(input, target, *layer, reduction=reduction)
    losses = _in_chunks(loss, options.batch_chunk_size or max(input.shape[1], 1), input, target, *layer)
    if target.is_floating_point():
        return reduced(widened(losses), reduction).to(losses.dtype)
    counted = target != ignored
    shares = counted if weight is None else widened(weight)[target.long().where(counted, 0)].where(counted, 0)
    return reduced(widened(losses), reduction, shares).to(losses.dtype)
