"""A linear layer and the cross-entropy of its logits, as one loss."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy.nn.functional.linear import linear
from gradpy.nn.functional.loss.classification import cross_entropy

__all__ = ["linear_cross_entropy"]


# Not `overridable`, so that autocast treats the product and the loss each in its own way.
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
    options: None = None,
) -> Tensor:
    """Return the `cross_entropy` of `linear(input, linear_weight, linear_bias)`. A weight of shape
    (classes, ..., features) gives each sample several predictions. The logits are never cut into chunks."""
    if options is not None:
        raise NotImplementedError("linear_cross_entropy: options for chunking are not supported")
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
    logits = linear(input, linear_weight.flatten(0, -2), None if linear_bias is None else linear_bias.flatten())
    ignored = -100 if ignore_index is None else ignore_index
    return cross_entropy(logits.unflatten(-1, outputs), target, weight, None, ignored, None, reduction, label_smoothing)
