"""Layers that are linear in their input, or in each of two."""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy._tensor.dispatch import overridable
from gradpy.core import shapes
from gradpy.core.errors import RankError
from gradpy.ops.matmul import multiplied, rows_times
from gradpy.primitives import placement

__all__ = ["bilinear", "linear"]


@overridable
def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Return `input @ weight.T + bias`."""
    shape, size = input._array.layout.shape, weight._array.layout.shape
    if not shape or len(size) not in (1, 2) or shape[-1] != size[-1]:
        raise RuntimeError(
            f"linear: input of shape {list(shape)} cannot be multiplied by a weight of shape {list(size)}"
        )
    input, weight, bias = placement.together("linear", input, weight, bias)
    if len(size) == 2 and (bias is None or bias._array.layout.shape == size[:1]):
        return rows_times(input, weight, True, bias)
    result = multiplied("linear", input, weight.t())
    if bias is not None and not shapes.expands_to(bias.shape, result.shape):
        raise RuntimeError(
            f"linear: a bias of shape {list(bias.shape)} does not fit a result of shape {list(result.shape)}"
        )
    return result if bias is None else result + bias


@overridable
def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Return `input1 @ weight[i] @ input2 + bias[i]` for each output `i`, over the last dimension."""
    features = input1.shape[-1:] + input2.shape[-1:]
    if input1.shape[:-1] != input2.shape[:-1] or len(features) != 2 or weight.shape[1:] != features:
        raise RankError(
            f"bilinear: inputs of shape {list(input1.shape)} and {list(input2.shape)} do not match each other "
            f"and a weight of shape {list(weight.shape)}"
        )
    if bias is not None and bias.shape != weight.shape[:1]:
        raise RankError(f"bilinear: bias of shape {list(bias.shape)} does not match weight {list(weight.shape)}")
    input1, input2, weight, bias = placement.together("bilinear", input1, input2, weight, bias)
    # One large product first, then a small one for each sample.
    halfway = linear(input2, weight.flatten(0, 1)).unflatten(-1, weight.shape[:2])
    result = (halfway * input1.unsqueeze(-2)).sum(-1)
    return result if bias is None else result + bias
